"""The weighted lasso on a block of rows: in float32, and again in double where that fails."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .block_coder import Block, Coding, Fit
from .gpu import WARP, Array, Gpu, ceil_div, struct
from .kernel import Kernel

_SMALL, _SHARED, _GLOBAL, _DOUBLE = (
    Kernel("lasso.cu", f"lasso_{name}") for name in ("small", "shared", "global", "double")
)
# The violation that the kernels give to a row that needs more room.
_OUTGROWN = 2
# Room for active atoms, in the order tried; after these it doubles. Less room lets more rows run
# at once, and odd multiples of 4 avoid conflicts between the banks of shared memory.
_CAPACITIES = (28, 60, 92, 140)
# With fewer rows than this on a multiprocessor, global memory is the faster workspace.
_FEWEST_SHARED_ROWS = 2
_GLOBAL_ROWS_A_MULTIPROCESSOR = 12
_GLOBAL_ROWS_A_WARP = 8


@dataclass(frozen=True)
class _UnitAtoms:
    """The atoms at unit length on the device, with zero ones up to a multiple of 4."""

    atoms: Array
    gram: Array
    norms: Array
    inverse_norms: Array
    longest: np.float32


def _unit_atoms(gpu: Gpu, dictionary: _core.Dictionary, dtype: type[np.floating]) -> _UnitAtoms:
    n_atoms, n_features = dictionary.atoms.shape
    width = 4 * ceil_div(n_atoms, 4)
    norms, inverses = (lengths[:width] for lengths in _core.atom_lengths(dictionary))
    inverse_norms = gpu.upload(inverses)
    atoms = gpu.xp.zeros((width, n_features), dtype)
    atoms[:n_atoms] = gpu.upload(dictionary.atoms)
    atoms *= inverse_norms[:, None]
    gram = gpu.product(atoms, atoms)
    if dtype is np.float32:
        gram.reshape(-1)[:: width + 1] = inverse_norms > 0
    return _UnitAtoms(atoms, gram, gpu.upload(norms), inverse_norms, norms.max())


def _capacities() -> Iterator[int]:
    yield from _CAPACITIES
    capacity = _CAPACITIES[-1]
    while True:
        yield (capacity := 2 * capacity)


class LassoCoder:
    """A row's path through the kernels depends on that row alone."""

    def __init__(self, gpu: Gpu, coding: Coding) -> None:
        self._gpu, self._dictionary, self._options = gpu, coding.dictionary, coding.options
        self._n_atoms = coding.dictionary.n_atoms
        self._single = self._unit(np.float32)
        self._width = len(self._single.atoms)
        # Codes take the place of the correlations, unless those are padded.
        self._in_place = self._width == self._n_atoms
        self.row_bytes = 4 * self._width * (1 if self._in_place else 2) + 32

    def code(self, block: Block) -> Fit:
        xp, n_rows = self._gpu.xp, len(block.samples)
        with np.errstate(over="ignore", invalid="ignore"):  # The driver names such a row.
            correlations = self._gpu.product(block.samples, self._single.atoms)
        codes = correlations if self._in_place else xp.empty((n_rows, self._n_atoms), np.float32)
        fit = Fit(codes, xp.empty(n_rows, np.float32))
        problem, rows = self._problem(self._single), None
        for capacity in _capacities():
            self._launch(problem, block, fit, rows, correlations, capacity)
            if not len(rows := xp.flatnonzero(fit.violation == _OUTGROWN)):
                break
        doubtful = xp.flatnonzero(fit.violation > _core.LASSO_TRUSTED_FLOAT_VIOLATION)
        row_bytes = 12 * block.samples.shape[1] + 8 * self._width
        for part in self._gpu.blocks(len(doubtful), row_bytes, self._gpu.budget // 4):
            self._solve_in_double(block, fit, doubtful[part])
        return fit

    def _solve_in_double(self, block: Block, fit: Fit, rows: Array) -> None:
        unit = self._unit(np.float64)
        for least_penalty in _core.LASSO_LEAST_PENALTIES:
            problem, waiting = self._problem(unit, least_penalty), rows
            for capacity in _capacities():
                samples = block.samples[waiting].astype(np.float64)
                correlations = self._gpu.product(samples, unit.atoms)
                self._launch(problem, block, fit, waiting, correlations, capacity)
                if not len(waiting := waiting[fit.violation[waiting] == _OUTGROWN]):
                    break
            if not len(rows := rows[fit.violation[rows] > _core.LASSO_TOLERANCE]):
                return
        _core.lasso_give_up_on(block.first_row + int(rows[0]))

    def _launch(
        self,
        problem: NDArray[np.void],
        block: Block,
        fit: Fit,
        rows: Array,
        correlations: Array,
        capacity: int,
    ) -> None:
        """Solve some rows of the block, or all for None, in the precision of `correlations`."""
        gpu, dtype, room = self._gpu, correlations.dtype, np.int32(capacity)
        count = len(correlations if rows is None else rows)

        def arguments(first: int, end: int) -> tuple[NDArray[np.void], ...]:
            work = struct(
                chosen=self._gpu.pointer(rows),
                samples=self._gpu.pointer(block.samples),
                correlations=self._gpu.pointer(correlations),
                codes=self._gpu.pointer(fit.values),
                violation=self._gpu.pointer(fit.violation),
                first=np.int32(first),
                end=np.int32(min(end, count)),
            )
            return problem, work, block.weights.struct

        # The active set of cuda/lasso_active_set.cuh, and a bound for each atom.
        values = capacity * (capacity + WARP + 6) + self._width
        size = values * dtype.itemsize
        if dtype == np.float32 and size * _FEWEST_SHARED_ROWS <= gpu.max_shared:
            if capacity == _CAPACITIES[0]:
                gpu.launch(_SMALL, count, WARP, *arguments(0, count), shared=size)
            else:
                gpu.launch(_SHARED, count, WARP, *arguments(0, count), room, shared=size)
            return
        most = gpu.multiprocessors * _GLOBAL_ROWS_A_MULTIPROCESSOR
        warps = max(1, min(count, most, gpu.budget // 4 // size))
        workspace, stride = gpu.xp.empty((warps, values), dtype), np.int64(values)
        kernel, step = _GLOBAL if dtype == np.float32 else _DOUBLE, warps * _GLOBAL_ROWS_A_WARP
        for first in range(0, count, step):
            gpu.launch(
                kernel, warps, WARP, *arguments(first, first + step), room, workspace, stride
            )
            gpu.download(fit.violation[:1])  # These rows can be slow: wait here, for Ctrl-C.

    def _unit(self, dtype: type[np.floating]) -> _UnitAtoms:
        gpu, dictionary = self._gpu, self._dictionary
        return dictionary.cached(
            gpu, ("lasso", np.dtype(dtype)), lambda: _unit_atoms(gpu, dictionary.core, dtype)
        )

    def _problem(self, unit: _UnitAtoms, least_penalty: float = 0) -> NDArray[np.void]:
        return struct(
            gram=self._gpu.pointer(unit.gram),
            norms=self._gpu.pointer(unit.norms),
            inverse_norms=self._gpu.pointer(unit.inverse_norms),
            atoms=np.int32(self._n_atoms),
            width=np.int32(self._width),
            features=np.int32(self._dictionary.n_features),
            positive=np.int32(self._options.positive),
            alpha=np.float32(self._options.alpha),
            longest_atom=unit.longest,
            least_penalty=np.float32(least_penalty),
            slack=np.float32(_core.LASSO_SLACK),
            longest_code=np.float32(_core.LASSO_LONGEST_FLOAT_CODE),
            longest_row=np.float32(_core.LASSO_LONGEST_FLOAT_ROW),
            smallest_pivot=np.float32(_core.LASSO_SMALLEST_FLOAT_PIVOT),
            ridge=np.float32(_core.LASSO_DOUBLE_RIDGE),
        )
