"""A tight box round every particle of a field, with no training."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .._core import available_threads
from .._extras import requires
from .boxes import Detections
from .clumps import Particle, roundness, split
from .foreground import GROUND_CELLS, foreground

with requires("lab"):
    from PIL import Image

DIAMETERS = (20.0, 400.0)
"""In pixels: grains of 10 to 100 µm, at 0.25 to 0.5 µm a pixel."""

MARGIN = 0.03
"""For `cut_out`: what makes a candidate's crop most like the crops that models are trained on."""

# The picture is reduced until the smallest grain is about this many pixels across.
_SMALLEST_SIDE = 8
# A particle is kept up to this many times the largest diameter, as a lost grain is never seen.
_OVERSIZE = 2
# A particle holds a disc of this share of the smallest diameter, which fibres and scratches do not.
_THINNEST = 0.6
# Parts thinner than this share of the particle, such as tubes and hairs, stay out of its box.
_LIMB = 0.25
# A hole rounder than this is the inside of a grain; gaps between grains have hollow sides.
_HOLLOW = 0.88

Window = tuple[slice, slice]


def find_candidates(
    pixels: NDArray[np.uint8],
    diameters: tuple[float, float] | None = None,
    n_threads: int | None = None,
) -> Detections:
    """Box each particle of (h, w, 3) pixels, be it a grain or debris, brighter or darker.

    `diameters` is the smallest and the largest grain in pixels; None is `DIAMETERS`. A score is
    how nearly the particle is an ellipse: it ranks boxes, and is no probability. The result is
    the same whatever `n_threads`.

    >>> field = np.full((200, 300, 3), 220, dtype=np.uint8)
    >>> field[60:120, 100:180] = 90
    >>> find_candidates(field).boxes.shape
    (1, 4)
    """
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
        raise ValueError(
            f"pixels must be uint8 of shape (height, width, 3), got {pixels.dtype} {pixels.shape}"
        )
    smallest, largest = _checked(diameters)
    step, cell = _grid(smallest, largest)
    found = foreground(np.asarray(Image.fromarray(pixels).reduce(step)), cell)
    solid, gaps = _fill(found, largest / step)
    clumps, _ = ndimage.label(solid)
    thinnest = _THINNEST * smallest / step / 2

    def boxes_of(number: int, window: Window) -> list[list[float]]:
        rows, columns = window = _widen(window)
        corner = np.array([columns.start, rows.start] * 2)
        return [
            [*(_corners(particle) + corner), roundness(particle.points)]
            for particle in _particles(clumps[window] == number, gaps[window], thinnest)
        ]

    windows = {
        number: window
        for number, window in enumerate(ndimage.find_objects(clumps), start=1)
        if max(solid[window].shape) * step >= smallest
    }
    with ThreadPoolExecutor(available_threads() if n_threads is None else n_threads) as workers:
        rows = [row for rows in workers.map(boxes_of, windows, windows.values()) for row in rows]
    table = np.array(rows).reshape(-1, 5)
    boxes = np.minimum(table[:, :4] * step, pixels.shape[1::-1] * 2)
    boxes[:, 2:] -= boxes[:, :2]
    longest = boxes[:, 2:].max(axis=1)
    fits = (longest >= smallest) & (longest <= _OVERSIZE * largest)
    return Detections(boxes, table[:, 4]).take(fits)


def reach(diameters: tuple[float, float] | None = None) -> int:
    """Return how far from its centre, in pixels, the box of a grain is decided.

    That is the largest grain's radius, and the ground round it. Tiles that overlap by this much
    on each side of their cores agree on the boxes there.
    """
    smallest, largest = _checked(diameters)
    step, cell = _grid(smallest, largest)
    return math.ceil(largest / 2) + (GROUND_CELLS + 1) * cell * step


def _checked(diameters: tuple[float, float] | None) -> tuple[float, float]:
    if diameters is None:
        return DIAMETERS
    if len(diameters) != 2 or not 0 < diameters[0] <= diameters[1] < math.inf:
        raise ValueError(
            f"diameters must be the smallest and the largest, in pixels above 0, got {diameters!r}"
        )
    return diameters


def _grid(smallest: float, largest: float) -> tuple[int, int]:
    """Return the reduction, and the side of a cell of the ground in reduced pixels."""
    step = max(1, int(smallest / _SMALLEST_SIDE))
    return step, max(_SMALLEST_SIDE, int(largest / step / (2 * GROUND_CELLS)))


def _fill(found: NDArray[np.bool_], largest: float) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the mask with its holes filled, and those holes that may be gaps between grains."""
    holes, n_holes = ndimage.label(~found)
    filled, doubtful = np.ones(n_holes + 1, dtype=bool), np.zeros(n_holes + 1, dtype=bool)
    for number, window in enumerate(ndimage.find_objects(holes), start=1):
        sides = holes[window].shape
        on_frame = [
            (span.start == 0) + (span.stop == size)
            for span, size in zip(window, found.shape, strict=True)
        ]
        if max(on_frame) == 2 or max(sides) > largest * (1 if any(on_frame) else _OVERSIZE):
            filled[number] = False
        elif max(sides) > 2 and roundness(np.argwhere(holes[window] == number).T) < _HOLLOW:
            filled[number], doubtful[number] = not any(on_frame), True
    return filled[holes], doubtful[holes]


def _widen(window: Window) -> Window:
    """Take in a pixel of ground on each side, where the frame leaves room."""
    rows, columns = (slice(max(span.start - 1, 0), span.stop + 1) for span in window)
    return rows, columns


def _particles(
    clump: NDArray[np.bool_], gaps: NDArray[np.bool_], thinnest: float
) -> Iterator[Particle]:
    """Split a clump, and split again, with its gaps open, what falls into rounder parts so."""
    for whole in split(clump, thinnest):
        x, y = whole.points
        parts = []
        if gaps[y, x].any():
            corner = np.maximum(whole.points.min(axis=1) - 1, 0)[:, None]
            left, top = corner[:, 0]
            opened = np.zeros_like(clump[top : y.max() + 2, left : x.max() + 2])
            opened[y - top, x - left] = ~gaps[y, x]
            parts = [
                Particle(points + corner, depths) for points, depths in split(opened, thinnest)
            ]
        areas = [len(part.depths) for part in parts]
        shapes = [roundness(part.points) for part in parts]
        if len(parts) > 2 and np.average(shapes, weights=areas) > roundness(whole.points):
            yield from parts
        else:
            yield whole


def _corners(particle: Particle) -> NDArray[np.float64]:
    """Return left, top, right and bottom, without thin limbs."""
    points, depths = particle
    limb = _LIMB * depths.max()
    body = depths >= limb
    # Twice the limb's depth gives back the tip of a triangular grain.
    room = depths[body] + limb
    near = np.maximum((points[:, body] - room).min(axis=1), points.min(axis=1))
    far = np.minimum((points[:, body] + room).max(axis=1), points.max(axis=1))
    return np.rint([*near, *(far + 1)])
