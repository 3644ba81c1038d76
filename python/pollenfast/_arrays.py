"""Turning what callers pass into arrays that the kernels can view."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def as_array(value: ArrayLike, name: str) -> NDArray[Any]:
    """View an array, a CPU torch tensor or nested lists as real numbers, without copying arrays."""
    if is_sparse(value):
        raise ValueError(f"{name} must be dense, but is a sparse matrix; call .toarray() on it")
    tensor: Any = value
    if (torch := sys.modules.get("torch")) and isinstance(tensor, torch.Tensor):
        value = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().numpy()
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, but has dtype {array.dtype}")
    return array


def is_sparse(value: object) -> bool:
    """Whether this is a SciPy sparse matrix, found without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def index_dtype(largest: int) -> type[np.int32] | type[np.int64]:
    """The index type of a sparse result: 32-bit where it fits, as scikit-learn's SVMs require."""
    return np.int32 if largest <= np.iinfo(np.int32).max else np.int64
