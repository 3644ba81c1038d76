"""Handing sparse matrices to the kernels: SciPy's, CuPy's and torch's."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from .._arrays import as_array, is_sparse, is_tensor


class SparseRows(NamedTuple):
    shape: tuple[int, int]
    indptr: Any
    indices: Any
    data: Any


def has_sparse_rows(matrix: Any) -> bool:
    if is_tensor(matrix):
        return matrix.layout != sys.modules["torch"].strided
    return is_sparse(matrix)


def sparse_rows(matrix: Any, name: str, view: Callable[[Any, str], Any] = as_array) -> SparseRows:
    """The arrays of a sparse matrix in CSR form; those of a CSR matrix are not copied."""
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, but has shape {tuple(matrix.shape)}")
    if is_tensor(matrix):
        rows = matrix.detach().to_sparse_csr()
        arrays = rows.crow_indices(), rows.col_indices(), rows.values()
    else:
        rows = matrix.tocsr()
        arrays = rows.indptr, rows.indices, rows.data
    return SparseRows(tuple(rows.shape), *(view(array, name) for array in arrays))
