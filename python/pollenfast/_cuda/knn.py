"""Exact nearest neighbours on a GPU: one product for each unordered pair of stripes."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .gpu import WARP, Array, Gpu, ceil_div, stand_in, struct
from .kernel import Kernel

SCREEN = Kernel("knn.cu", "knn_screen")
WARPS_A_BLOCK = 8
# A tile of this side fills the card, and little is lost on the diagonal, where half is not needed.
LONGEST_STRIPE = 4096
# An index, a square in double precision, and the distance that is returned.
BYTES_A_NEIGHBOUR = 8 + 8 + 4


@dataclass(frozen=True)
class Stripe:
    """A run of rows on the device: as given, and centred, scaled and rounded to float32."""

    rows: slice
    points: Array
    centred: Array
    norms: Array


def nearest(gpu: Gpu, X: Array, k: int) -> tuple[Array, Array]:
    """Each row's k nearest other rows: (n, k) int64 indices and float32 distances, on the device.

    X is a host or a device array. Only a few stripes of it need to fit the device at once.
    """
    _core.check_knn_graph(stand_in(X), k)
    xp, n, k = gpu.xp, len(X), int(k)
    if n == 0:
        return xp.empty((0, k), np.int64), xp.empty((0, k), np.float32)
    points = _Points(gpu, X, room=max(0, gpu.budget - n * k * BYTES_A_NEIGHBOUR))
    search = _Search(gpu, points, k)
    if k > 0:
        load = lru_cache(None if points.all_fit else 2)(points.stripe)
        # The diagonal comes first: in sorted data it holds the neighbours, which close the screen.
        for first in points.firsts:
            search.compare(load(first), load(first))
        for first, second in combinations(points.firsts, 2):
            search.compare(load(first), load(second))
    return search.neighbours, xp.sqrt(search.squares, out=search.squares).astype(np.float32)


class _Points:
    """X in stripes, centred and scaled to at most unit length. It refuses what is not finite."""

    def __init__(self, gpu: Gpu, X: Array, room: int) -> None:
        self._gpu, self._X = gpu, X
        self.count, self.depth = X.shape
        self.dtype = np.dtype(np.float32 if np.can_cast(X.dtype, np.float32) else np.float64)

        # Half of the room is for stripes, and a quarter for a tile of products.
        held = room // 2 // (self.depth * (self.dtype.itemsize + 4) + 16)
        self.all_fit = self.count <= held
        self.side = min(self.count, max(WARP, min(LONGEST_STRIPE, isqrt(room // 16), held // 3)))
        self.firsts = range(0, self.count, self.side)

        sample = gpu.download(X[:: ceil_div(self.count, _core.CENTRE_SAMPLE)])
        self._centre = gpu.upload(np.sort(sample, axis=0)[len(sample) // 2], np.float64)
        self.scale = 1 / max(_core.LEAST_SPREAD, self._spread())

    def stripe(self, first: int) -> Stripe:
        points = self._read(first)
        centred = self._gpu.xp.empty(points.shape, np.float32)
        squares = self._recentre(points, self.scale, centred)
        norms = squares * (1 - _core.rounding_share(self.depth)) - _core.UNDERFLOW
        return Stripe(slice(first, first + len(points)), points, centred, norms.astype(np.float32))

    def _read(self, first: int) -> Array:
        return self._gpu.upload(self._X[first : first + self.side], self.dtype)

    def _spread(self) -> float:
        """The distance from the centre to the farthest point."""
        gpu = self._gpu
        squares = [gpu.download(self._recentre(self._read(f), 1, None)) for f in self.firsts]
        spread = float(np.sqrt(np.concatenate(squares).max()))
        if not np.isfinite(spread):
            for first in self.firsts:
                gpu.require_finite("X", gpu.upload(self._read(first)), first)
        return spread

    def _recentre(self, points: Array, scale: float, centred: Array) -> Array:
        squares = self._gpu.xp.empty(len(points), np.float64)
        kernel = Kernel("knn.cu", f"knn_recentre_{self.dtype}")
        shape = np.int32(len(points)), np.int64(self.depth)
        arguments = points, *shape, self._centre, np.float64(scale), centred, squares
        _launch_warps(self._gpu, kernel, len(points), *arguments)
        return squares


class _Search:
    """Every point's k nearest among the stripes that it has been compared with."""

    def __init__(self, gpu: Gpu, points: _Points, k: int) -> None:
        xp, self._gpu = gpu.xp, gpu
        self.squares = xp.full((points.count, k), np.inf, np.float64)
        self.neighbours = xp.zeros((points.count, k), np.int64)
        self._limits = xp.full(points.count, np.inf, np.float32)
        self._products = xp.empty(points.side**2, np.float32)
        self._passed = xp.empty((2, points.side * ceil_div(points.side, WARP)), np.uint32)
        self._refine = Kernel("knn.cu", f"knn_refine_{points.dtype}")
        self._options = np.int64(points.depth), np.int32(k), np.float64(points.scale)

    def compare(self, rows: Stripe, columns: Stripe) -> None:
        gpu, height, width = self._gpu, len(rows.points), len(columns.points)
        products = self._products[: height * width].reshape(height, width)
        gpu.product(rows.centred, columns.centred, out=products)
        a, b = self._describe(rows, self._passed[0]), self._describe(columns, self._passed[1])
        _launch_warps(gpu, SCREEN, ceil_div(width, WARP), products, a, b, y=ceil_div(height, WARP))
        down, across = np.int64(width), np.int64(1)
        _launch_warps(gpu, self._refine, height, products, down, across, a, b, *self._options)
        if rows is not columns:
            _launch_warps(gpu, self._refine, width, products, across, down, b, a, *self._options)

    def _describe(self, stripe: Stripe, passed: Array) -> NDArray[np.void]:
        arrays = {
            "points": stripe.points,
            "norms": stripe.norms,
            "limits": self._limits[stripe.rows],
            "squares": self.squares[stripe.rows],
            "neighbours": self.neighbours[stripe.rows],
            "passed": passed,
        }
        return struct(
            **{name: self._gpu.pointer(array) for name, array in arrays.items()},
            first=np.int64(stripe.rows.start),
            count=np.int32(len(stripe.points)),
        )


def _launch_warps(gpu: Gpu, kernel: Kernel, count: int, *args: Any, y: int = 1) -> None:
    gpu.launch(kernel, (ceil_div(count, WARPS_A_BLOCK), y), WARPS_A_BLOCK * WARP, *args)
