"""Bringing rows of a dense or sparse similarity to the device."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .gpu import WARP, Array, Gpu, ceil_div, struct
from .kernel import Kernel

_INSPECT = Kernel("facility.cu", "inspect_rows")
_INSPECT_WARPS = 8
# Rows are converted to float32 in pieces of this size, so the matrix is never copied whole.
_PIECE_BYTES = 1 << 26
# Putting a sparse entry in order takes its value and column, and 64-bit keys and ranks.
_SPARSE_ENTRY_BYTES = 64

RowNumbers = NDArray[np.int64]


@dataclass
class DeviceRows:
    """The `Rows` of cuda/facility.cu."""

    n_rows: int
    n_columns: int
    values: Array
    offsets: Array = None
    columns: Array = None

    def argument(self, gpu: Gpu) -> NDArray[np.void]:
        return struct(
            values=gpu.pointer(self.values),
            offsets=gpu.pointer(self.offsets),
            columns=gpu.pointer(self.columns),
            n_columns=np.int64(self.n_columns),
        )


class DenseSource:
    """A matrix of any type and layout, on either side."""

    def __init__(self, gpu: Gpu, matrix: Array) -> None:
        self._gpu, self._matrix = gpu, matrix
        self.shape: tuple[int, int] = matrix.shape
        self.row_length: int = matrix.shape[1]
        self._in_place = not gpu.to_host and matrix.dtype == "f4" and matrix.flags.c_contiguous
        self.fits: bool = self._in_place or 4 * matrix.size <= gpu.budget // 2

    def row_bytes(self) -> NDArray[np.int64]:
        return np.full(self.shape[0], 4 * self.row_length)

    def load(self, rows: RowNumbers | None) -> DeviceRows:
        """These rows, or all."""
        if self._in_place:
            return DeviceRows(*self.shape, self._matrix)
        shape = (self.shape[0] if rows is None else len(rows), self.row_length)
        values = self._gpu.xp.empty(shape, np.float32)
        piece_bytes = min(_PIECE_BYTES, self._gpu.budget // 8)
        for piece in self._gpu.blocks(shape[0], 4 * self.row_length, piece_bytes):
            values[piece] = self._gpu.upload(self._matrix[piece if rows is None else rows[piece]])
        return DeviceRows(*shape, values)


class SparseSource:
    """The arrays of a CSR matrix, on either side. Those on the device are loaded all at once."""

    def __init__(
        self, gpu: Gpu, shape: tuple[int, int], offsets: Array, columns: Array, values: Array
    ) -> None:
        self._gpu, self._arrays = gpu, (offsets, columns, values)
        self.shape = shape
        n_entries = min(len(columns), len(values))
        self.row_length = ceil_div(n_entries, max(shape[0], 1))
        self.fits = not gpu.to_host or _SPARSE_ENTRY_BYTES * n_entries <= gpu.budget // 2
        if not self.fits or len(offsets) != shape[0] + 1:
            self._check()

    def row_bytes(self) -> NDArray[np.int64]:
        return _SPARSE_ENTRY_BYTES * np.diff(self._arrays[0]).astype(np.int64)

    def load(self, rows: RowNumbers | None) -> DeviceRows:
        """These rows, or all."""
        gpu, n_columns = self._gpu, self.shape[1]
        offsets, columns, given = self._arrays if rows is None else _take(*self._arrays, rows)
        offsets, columns = gpu.upload(offsets, np.int64), gpu.upload(columns, np.int64)
        values, n_rows = gpu.upload(given), len(offsets) - 1
        flags = gpu.xp.zeros(2, np.int32)
        sizes = np.array([n_rows, n_columns, min(len(columns), len(values))], np.int64)
        grid, block = ceil_div(n_rows, _INSPECT_WARPS), _INSPECT_WARPS * WARP
        gpu.launch(_INSPECT, grid, block, offsets, columns, values, *sizes, flags)
        damaged, unordered = gpu.download(flags)
        if damaged:
            self._check()
        if unordered:
            exact = gpu.upload(given, np.float64)
            offsets, columns, sums = _add_repeats(gpu.xp, offsets, columns, exact, n_columns)
            values = gpu.upload(sums)
        return DeviceRows(n_rows, n_columns, values, offsets, gpu.upload(columns, np.int32))

    def _check(self) -> None:
        _core.check_sparse_similarity(self.shape, *map(self._gpu.download, self._arrays))


def _take(offsets: Array, columns: Array, values: Array, rows: RowNumbers) -> tuple[Array, ...]:
    lengths = offsets[rows + 1] - offsets[rows]
    taken = np.concatenate([[0], np.cumsum(lengths)])
    entries = np.repeat(offsets[rows] - taken[:-1], lengths) + np.arange(taken[-1])
    return taken, columns[entries], values[entries]


def _add_repeats(
    xp: Any, offsets: Array, columns: Array, values: Array, n_columns: int
) -> tuple[Array, Array, Array]:
    """The same matrix with rising columns."""
    entries = xp.arange(int(offsets[0]), int(offsets[-1]))
    rows = xp.searchsorted(offsets, entries, side="right") - 1
    places, which = xp.unique(rows * n_columns + columns[entries], return_inverse=True)
    offsets = xp.searchsorted(places, xp.arange(len(offsets)) * n_columns)
    return offsets, places % n_columns, xp.bincount(which, weights=values[entries])
