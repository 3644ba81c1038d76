"""Handing SciPy's sparse matrices to the kernels."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._arrays import as_array


class SparseRows(NamedTuple):
    shape: tuple[int, int]
    indptr: NDArray[Any]
    indices: NDArray[Any]
    data: NDArray[Any]


def sparse_rows(matrix: Any, name: str) -> SparseRows:
    """The arrays of a sparse matrix in CSR form; those of a CSR matrix are not copied."""
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, but has shape {matrix.shape}")
    rows = matrix.tocsr()
    return SparseRows(rows.shape, rows.indptr, rows.indices, as_array(rows.data, name))
