"""Facility location on the GPU."""

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .facility_rows import DenseSource, DeviceRows, RowNumbers, SparseSource
from .gpu import WARP, Array, Gpu, ceil_div, struct
from .greedy import Rounds
from .kernel import Kernel

_FIRST_GAINS = Kernel("facility.cu", "first_gains")
_CHALLENGE = Kernel("facility.cu", "challenge_rows")
_PICK = Kernel("facility.cu", "pick_row")
_MOST_THREADS = 1024
# With fewer entries to a thread, a row's time would go into adding up the threads' sums.
_ENTRIES_A_THREAD = 16
# Each block reads at least one row a round, so there are no more than keep the memory busy.
_THREADS_A_MULTIPROCESSOR = 1024
_MOST_BLOCKS_A_MULTIPROCESSOR = 8
_PICK_THREADS = 256


def facility_location(gpu: Gpu, source: DenseSource | SparseSource, k: int) -> tuple[Array, Array]:
    """The picks and their gains, on the device."""
    if source.shape[0] == 0:
        return gpu.xp.empty(0, np.int64), gpu.xp.empty(0, np.float64)
    greedy = _Greedy(gpu, source)
    if not source.fits:
        return _in_blocks(gpu, greedy, source, k)
    rows = source.load(None)
    bounds = greedy.first_gains(rows, 0)
    _core.check_coverage(float(gpu.download(bounds).max()), k)
    return greedy.pick(rows, bounds, k)


class _Greedy:
    """The cover, and the kernels that read and raise it."""

    def __init__(self, gpu: Gpu, source: DenseSource | SparseSource) -> None:
        self._gpu = gpu
        self._cover = gpu.xp.zeros(source.shape[1], np.float32)
        # One size for the whole call, because it sets the order of the sums.
        warps = ceil_div(source.row_length, _ENTRIES_A_THREAD * WARP)
        self._threads = min(max(warps, 1) * WARP, _MOST_THREADS)
        pick_blocks = ceil_div(source.row_length, _PICK_THREADS)
        self._pick_blocks = min(max(pick_blocks, 1), gpu.multiprocessors)

    def first_gains(self, rows: DeviceRows, first_row: int) -> Array:
        gpu = self._gpu
        gains = gpu.xp.empty(rows.n_rows, np.float64)
        gpu.launch(_FIRST_GAINS, rows.n_rows, self._threads, rows.argument(gpu), self._cover, gains)
        spoilt = np.isnan(gpu.download(gains))
        if rows.offsets is None and spoilt.any():
            row = int(spoilt.argmax())
            gpu.require_finite("similarity", rows.values[row : row + 1], first_row + row)
        return gains

    def pick(
        self, rows: DeviceRows, bounds: Array, k: int, rival: tuple[float, int] = (-np.inf, 0)
    ) -> tuple[Array, Array]:
        """Up to k of the rows, while they beat `rival`: a bound, and its place among them."""
        gpu = self._gpu
        sharing = min(_THREADS_A_MULTIPROCESSOR // self._threads, _MOST_BLOCKS_A_MULTIPROCESSOR)
        n_blocks = min(gpu.multiprocessors * sharing, rows.n_rows)
        rounds = Rounds(gpu, k, rows.n_rows, n_blocks)
        state = rows.argument(gpu), self._cover, bounds
        outside = struct(bound=np.float64(rival[0]), index=np.int64(rival[1]))

        def queue_round(number: np.int32) -> None:
            arguments = rounds.argument, number, *state
            gpu.launch(_CHALLENGE, n_blocks, self._threads, *arguments)
            gpu.launch(_PICK, self._pick_blocks, _PICK_THREADS, *arguments, outside)

        return rounds.play(queue_round)


def _in_blocks(
    gpu: Gpu, greedy: _Greedy, source: DenseSource | SparseSource, k: int
) -> tuple[Array, Array]:
    """Keep the rows of highest bound on the device, and pick among them until another may win.

    By then all their bounds have fallen below that row's, so the next load brings other rows.
    """
    n, row_bytes = source.shape[0], source.row_bytes()

    def leading(rows: RowNumbers) -> RowNumbers:
        return rows[: max(1, np.searchsorted(row_bytes[rows].cumsum(), gpu.budget // 2, "right"))]

    bounds: NDArray[np.float64] = np.empty(n)
    start = 0
    while start < n:
        rows = leading(np.arange(start, n))
        bounds[rows] = gpu.download(greedy.first_gains(source.load(rows), start))
        start += len(rows)
    _core.check_coverage(bounds.max(), k)

    picks, gains = np.empty(k, np.int64), np.empty(k)
    made = 0
    while made < k:
        order = np.argsort(-bounds, kind="stable")
        rows = np.sort(leading(order))
        rival = (-np.inf, 0)
        if len(rows) < n:
            rival = bounds[order[len(rows)]], int(np.searchsorted(rows, order[len(rows)]))
        loaded = gpu.upload(bounds[rows], np.float64)
        places, added = greedy.pick(source.load(rows), loaded, min(k - made, len(rows)), rival)
        bounds[rows] = gpu.download(loaded)
        new = slice(made, made + len(places))
        picks[new], gains[new] = rows[gpu.download(places)], gpu.download(added)
        made = new.stop
    return gpu.upload(picks, np.int64), gpu.upload(gains, np.float64)
