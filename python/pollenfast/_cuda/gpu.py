"""What launch code may ask of a GPU."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .._arrays import as_array
from .kernel import Kernel

Array = Any
"""A CuPy or a NumPy array."""
Extent = int | tuple[int, ...]
WARP = 32


class Gpu(ABC):
    """One call's use of one device. Work inside `with gpu:`, which ends when the device has.

    Attributes:
        xp: the array library of this device. Use only what CuPy and NumPy have in common.
        to_host: whether the caller's input, and so the result, is in host memory.
        multiprocessors: for sizing grids.
        max_shared: the most shared memory, in bytes, that a block may ask for.
        budget: the bytes of device memory that this call may fill, results included.
    """

    xp: ModuleType
    to_host: bool
    multiprocessors: int
    max_shared: int
    budget: int

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *error: Any) -> None: ...

    @abstractmethod
    def launch(
        self, kernel: Kernel, grid: Extent, block: Extent, *args: Any, shared: int = 0
    ) -> None:
        """Queue a kernel on this call's stream, with `shared` bytes of dynamic shared memory.

        An array is passed as the address of its first entry, None as a null pointer, a NumPy
        scalar as its own type, and `struct(...)` by value. Python numbers are not allowed.
        """

    @abstractmethod
    def address(self, array: Array) -> int:
        """Where a device array starts."""

    @abstractmethod
    def download(self, array: Array) -> NDArray[Any]:
        """An array in host memory; this waits for the stream."""

    @abstractmethod
    def csr(self, data: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> Any:
        """A sparse array on this device."""

    def pointer(self, array: Array | None) -> np.uintp:
        """A pointer for a struct; the caller keeps the array alive."""
        return np.uintp(0 if array is None else self.address(array))

    def view(self, value: Any, name: str) -> Array:
        """An argument as an array of real numbers, wherever it lies, without a copy."""
        return as_array(value, name)

    def upload(self, array: Array, dtype: DTypeLike = np.float32) -> Array:
        """A C-ordered device array of this type: the array itself, if it already is one."""
        with np.errstate(over="ignore"):  # Checks name the infinities that this makes.
            return self.xp.asarray(array, dtype=dtype, order="C")

    def deliver(self, array: Array) -> Array:
        """A result, where the caller's input was."""
        return self.download(array) if self.to_host else array

    def product(self, a: Array, b: Array, out: Array = None) -> Array:
        """a·bᵀ for C-ordered matrices, in their full precision."""
        return self.xp.matmul(a, b.T, out=out)

    def blocks(self, n_rows: int, row_bytes: int, most_bytes: int | None = None) -> Iterator[slice]:
        """Runs of rows that fit half of the budget, and `most_bytes`; at least one row each."""
        room = min(self.budget // 2, most_bytes or self.budget)
        step = max(1, room // max(1, row_bytes))
        return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))

    def require_finite(
        self, name: str, block: Array, first_row: int = 0, *, non_negative: bool = False
    ) -> None:
        """Refuse a float32 device matrix as the CPU would. This waits for the stream."""
        good = self.xp.isfinite(block)
        if non_negative:
            good &= block >= 0
        if not good.all():
            row = int(good.all(axis=1).argmin())
            _core.require_finite(
                name, self.download(block[row : row + 1]), first_row + row, non_negative
            )


def stand_in(array: Array) -> NDArray[Any]:
    """Host zeros of this shape that take no memory, for `_core`'s checks of shapes."""
    return np.broadcast_to(np.float32(0), array.shape)


def struct(**fields: np.generic) -> NDArray[np.void]:
    """A C struct of these NumPy scalars, in order. A pointer is `gpu.pointer(array)`."""
    layout = np.dtype([(name, value.dtype) for name, value in fields.items()], align=True)
    return np.array([tuple(fields.values())], layout)


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)
