"""The host's side of cuda/greedy.cuh: queueing rounds of greedy selection."""

from collections.abc import Callable

import numpy as np

from .gpu import Array, Gpu, struct

# The host waits for the device after this many rounds, to answer Ctrl-C and to see a halt.
_ROUNDS_A_LOOK = 128


class Rounds:
    """Up to k rounds among `n_candidates`, in each of which `n_blocks` blocks challenge."""

    def __init__(self, gpu: Gpu, k: int, n_candidates: int, n_blocks: int) -> None:
        xp = gpu.xp
        self._gpu = gpu
        self._leaders = xp.empty((n_blocks, 2), np.int64)
        self._records = xp.zeros(k, np.uint64)
        self._picks = xp.full(k, -1, np.int64)
        self._gains = xp.empty(k, np.float64)
        self.argument = struct(
            leaders=gpu.pointer(self._leaders),
            records=gpu.pointer(self._records),
            picks=gpu.pointer(self._picks),
            gains=gpu.pointer(self._gains),
            n_candidates=np.int64(n_candidates),
            n_leaders=np.int32(n_blocks),
        )

    def play(self, queue_round: Callable[[np.int32], None]) -> tuple[Array, Array]:
        """The picks and their gains, up to the first round that picks nothing."""
        k, made = len(self._picks), 0
        for start in range(0, k, _ROUNDS_A_LOOK):
            stop = min(start + _ROUNDS_A_LOOK, k)
            for number in range(start, stop):
                queue_round(np.int32(number))
            made += int((self._gpu.download(self._picks[start:stop]) >= 0).sum())
            if made < stop:
                break
        return self._picks[:made], self._gains[:made]
