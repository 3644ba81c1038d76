"""Exemplar selection on the GPU, from the plan that the C++ core draws up."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .gpu import WARP, Array, Gpu, ceil_div, struct
from .greedy import Rounds
from .kernel import Kernel
from .knn import nearest

_FIRST_CEILINGS = Kernel("exemplars.cu", "first_ceilings")
_SPATIAL_GAINS = Kernel("exemplars.cu", "spatial_gains")
_CHALLENGE = Kernel("exemplars.cu", "challenge_patches")
_PICK = Kernel("exemplars.cu", "pick_patch")
# Most patches have a few dozen edges, and the hubs that greedy favours a few hundred.
_THREADS = 128
_BLOCKS_A_MULTIPROCESSOR = 4


def neighbour_graph(
    gpu: Gpu, features: Array, n_neighbours: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]:
    """The offsets, columns and distances of each patch's nearest, in host memory."""
    n = len(features)
    if 4 * features.size <= gpu.budget // 4:
        features = gpu.upload(features)
    for block in gpu.blocks(n, 8 * features.shape[1]):
        gpu.require_finite("features", gpu.upload(features[block]), block.start)
    width = min(n_neighbours, n - 1)
    if width < 1:
        return np.zeros(n + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
    columns, distances = map(gpu.download, nearest(gpu, features, width))
    return np.arange(n + 1) * width, columns.ravel(), distances.ravel()


def select_exemplars(gpu: Gpu, plan: _core.ExemplarPlan, k: int) -> tuple[Array, Array]:
    """The picks and their gains, on the device."""
    if k == 0:
        return gpu.xp.empty(0, np.int64), gpu.xp.empty(0, np.float64)
    problem = _Problem(gpu, plan, k)
    rounds = Rounds(gpu, k, len(plan.classes), problem.n_blocks)
    spatial_blocks = ceil_div(problem.n_places, _THREADS // WARP)
    gpu.launch(_FIRST_CEILINGS, problem.n_blocks, _THREADS, rounds.argument, problem.argument)

    def queue_round(number: np.int32) -> None:
        arguments = rounds.argument, number, problem.argument
        gpu.launch(_SPATIAL_GAINS, spatial_blocks, _THREADS, problem.argument)
        gpu.launch(_CHALLENGE, problem.n_blocks, _THREADS, *arguments)
        gpu.launch(_PICK, 1, _THREADS, *arguments)

    return rounds.play(queue_round)


class _Problem:
    """The `Problem` of cuda/exemplars.cu, and the memory that it points to."""

    def __init__(self, gpu: Gpu, plan: _core.ExemplarPlan, k: int) -> None:
        self._gpu = gpu
        self._arrays: list[Array] = []
        n, n_classes, weights = len(plan.classes), plan.n_classes, plan.weights
        # A pick opens a tally for each class among its neighbours.
        n_tallies = int(np.sort(np.minimum(np.diff(plan.offsets), n_classes))[-k:].sum())
        counters = n_classes + k + n_tallies
        affordable = max(1, gpu.budget // 2 // (4 * counters))
        self.n_blocks = min(_BLOCKS_A_MULTIPROCESSOR * gpu.multiprocessors, affordable, n)
        population = np.bincount(plan.nodes)
        occupied = np.flatnonzero(population)
        self.n_places = len(occupied)

        graph = struct(
            offsets=self._copy(plan.offsets, np.int64),
            neighbours=self._copy(plan.neighbours, np.int32),
            similarities=self._copy(plan.similarities, np.float32),
            classes=self._copy(plan.classes, np.int32),
        )
        clusters = struct(
            cover=self._zeros(n, np.float32),
            tally=self._copy(np.full(n, -1), np.int32),
            count=self._zeros(n_tallies, np.int32),
            cluster=self._zeros(n_tallies, np.int32),
            size=self._zeros(k, np.int32),
            first_tally=self._zeros(k + 1, np.int32),
            entropy=self._copy(plan.entropy, np.int64),
            entropy_ceiling=self._copy(plan.entropy_ceiling, np.int64),
            scratch=self._zeros(self.n_blocks * counters, np.int32),
            entropy_unit=np.float64(plan.entropy_unit),
            n_classes=np.int64(n_classes),
            n_clusters=np.int64(k),
            n_tallies=np.int64(n_tallies),
        )
        space = struct(
            place=self._copy((np.cumsum(population > 0) - 1)[plan.nodes], np.int32),
            node=self._copy(occupied, np.int32),
            population=self._copy(population[occupied], np.int32),
            cover=self._zeros(self.n_places, np.int32),
            gain=self._zeros(self.n_places, np.float64),
            kernel=self._copy(plan.spatial_kernel, np.int32),
            unit=np.float64(plan.spatial_unit),
            side=np.int32(plan.grid_side),
            n_places=np.int32(self.n_places),
        )
        objective = struct(
            ceilings=self._zeros(3 * n, np.float64),
            rested=self._zeros(n, np.int32),
            picked=self._zeros(n_classes, np.int32),
            balance=self._copy(np.full(n_classes, np.log(2)), np.float64),
            representative=np.float64(weights.representative),
            spatial=np.float64(weights.spatial),
            discriminative=np.float64(weights.discriminative),
            balanced=np.float64(weights.balanced),
            compact=np.float64(weights.compact),
        )
        self.argument = struct(
            graph=graph[0], clusters=clusters[0], space=space[0], objective=objective[0]
        )

    def _copy(self, array: Array, dtype: DTypeLike) -> np.uintp:
        self._arrays.append(self._gpu.upload(array, dtype))
        return self._gpu.pointer(self._arrays[-1])

    def _zeros(self, size: int, dtype: DTypeLike) -> np.uintp:
        return self._copy(self._gpu.xp.zeros(size, dtype), dtype)
