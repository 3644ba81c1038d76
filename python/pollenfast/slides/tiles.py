"""Cutting a field into overlapping tiles, each of which fits in memory with all its planes."""

import math
from typing import NamedTuple

# The pixels of one tile, over all its planes: 400 MB of RGB.
_PIXEL_BUDGET = 2**27
# A smaller core would be mostly overlap; a larger one saves little more, and resumes less often.
_LEAST_CORE, _GREATEST_CORE = 1024, 4096


class Rectangle(NamedTuple):
    """Whole pixels of a field."""

    x: int
    y: int
    width: int
    height: int


class Tile(NamedTuple):
    """`core` is the part of the field that a tile answers for, and `region` the part it reads."""

    core: Rectangle
    region: Rectangle


def plan_tiles(width: int, height: int, n_planes: int, reach: int) -> list[Tile]:
    """Return tiles whose cores cover the field once, with `reach` more pixels on every side.

    >>> [tile.region for tile in plan_tiles(6000, 900, n_planes=1, reach=100)]
    [Rectangle(x=0, y=0, width=3100, height=900), Rectangle(x=2900, y=0, width=3100, height=900)]
    """
    side = min(max(math.isqrt(_PIXEL_BUDGET // n_planes) - 2 * reach, _LEAST_CORE), _GREATEST_CORE)
    return [
        Tile(Rectangle(x, y, w, h), Rectangle(left, top, wide, high))
        for (y, h), (top, high) in _spans(height, side, reach)
        for (x, w), (left, wide) in _spans(width, side, reach)
    ]


def _spans(length: int, side: int, reach: int) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """Return the start and length of each core and of its region, along one axis."""
    n = 1 if length <= side + reach else math.ceil(length / side)
    spans = []
    for start, end in ((length * i // n, length * (i + 1) // n) for i in range(n)):
        low, high = max(start - reach, 0), min(end + reach, length)
        spans.append(((start, end - start), (low, high - low)))
    return spans
