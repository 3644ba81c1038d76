"""Cut a clump of touching particles at its necks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# Two bulges are one particle unless the neck is narrower than this share of the smaller. Equal
# discs part until they overlap by a third of their diameter; the sacs of a pine grain do not.
_NECK = 0.75
# Blur fills more of the neck of a small grain beside a large one: up to this much is added for it.
_UNEQUAL = 0.2


class Particle(NamedTuple):
    """The pixels of one particle."""

    points: NDArray[np.intp]
    """(2, n): x and y."""
    depths: NDArray[np.float64]
    """(n,): each pixel's distance from the ground."""


def split(clump: NDArray[np.bool_], thinnest: float) -> Iterator[Particle]:
    """Yield the particles of a mask that hold a disc of radius `thinnest`.

    A watershed of the distance from the ground, whose basins are joined across wide necks. What
    reaches the mask's border is taken to go on beyond it.
    """
    if clump.all():
        return
    depth = np.pad(ndimage.distance_transform_edt(clump), 1)
    if depth.max() < thinnest:
        return
    width, depth = depth.shape[1], depth.ravel()
    inside = np.flatnonzero(depth)
    summits, basins = np.unique(_climb(depth, inside, width), return_inverse=True)
    basin_of = np.full(len(depth), -1)
    basin_of[inside] = basins
    owners = _join(depth[summits], *_necks(depth, basin_of, inside, width))[basins]
    order = np.argsort(owners, kind="stable")
    for pixels in np.split(inside[order], np.flatnonzero(np.diff(owners[order])) + 1):
        if depth[pixels].max() >= thinnest:
            yield Particle(np.stack(np.divmod(pixels, width)[::-1]) - 1, depth[pixels])


def roundness(points: NDArray[np.intp]) -> float:
    """Return the area over that of the ellipse with the same second moments.

    It is 1 for any ellipse, 0.95 for a rectangle, 0.83 for a triangle, and less for hollow sides.
    """
    x, y = points - points.mean(axis=1, keepdims=True)
    xx, yy, xy = (x * x).mean() + 1 / 12, (y * y).mean() + 1 / 12, (x * y).mean()
    return min(1.0, len(x) / (4 * np.pi * np.sqrt(xx * yy - xy * xy)))


def _climb(depth: NDArray[np.float64], inside: NDArray[np.intp], width: int) -> NDArray[np.intp]:
    """Return the summit that the steepest path from each pixel ends at."""
    steps = np.array([0, 1, -1, width, -width, width + 1, width - 1, 1 - width, -1 - width])
    rises = depth[inside[:, None] + steps] - depth[inside, None]
    rises[:, 5:] *= np.sqrt(0.5)
    above = np.empty(len(depth), dtype=np.intp)
    above[inside] = reached = inside + steps[rises.argmax(axis=1)]
    while not np.array_equal(further := above[reached], reached):
        above[inside] = reached = further
    return reached


def _necks(
    depth: NDArray[np.float64], basin_of: NDArray[np.intp], inside: NDArray[np.intp], width: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return pairs of neighbouring basins and the depth of the pass between them, deepest first."""
    beside = inside + np.array([[1], [width], [width + 1], [width - 1]])
    step, pixel = np.nonzero((basin_of[beside] != basin_of[inside]) & (basin_of[beside] >= 0))
    ends = np.stack([inside[pixel], beside[step, pixel]])
    passes = depth[ends].min(axis=0)
    order = np.argsort(-passes, kind="stable")
    pairs = np.sort(basin_of[ends[:, order]], axis=0)
    deepest = np.sort(np.unique(pairs[0] * len(depth) + pairs[1], return_index=True)[1])
    return pairs[:, deepest].T, passes[order[deepest]]


def _join(
    heights: NDArray[np.float64], pairs: NDArray[np.intp], passes: NDArray[np.float64]
) -> NDArray[np.intp]:
    """Return the highest basin of each basin's particle."""
    parents, height = list(range(len(heights))), heights.tolist()

    def root(basin: int) -> int:
        while parents[basin] != basin:
            parents[basin] = parents[parents[basin]]
            basin = parents[basin]
        return basin

    for pair, neck in zip(pairs.tolist(), passes.tolist(), strict=True):
        low, high = sorted(map(root, pair), key=height.__getitem__)
        if neck >= (_NECK + _UNEQUAL * (1 - height[low] / height[high])) * height[low]:
            parents[low] = high
    return np.array([root(basin) for basin in range(len(heights))])
