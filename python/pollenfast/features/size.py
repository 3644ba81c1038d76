"""A grain's own dimensions in micrometres, whatever the margin of its crop."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from ..io.squares import Squares, background

DIMENSIONS = ("equivalent diameter", "long axis", "short axis")

# The outline is found at this many pixels a side, which averages noise away.
_SIDE = 64
# A pixel belongs to an object if it differs from the ground by this share of the grain's contrast,
_LEVEL = 0.25
# which is this quantile of the differences over the central half of the square,
_CONTRAST_QUANTILE = 0.98
# and by this many 8-bit levels, summed over the channels, so that a blank image holds no object.
_FAINTEST = 6
# Rays from the grain's centre; the outline is within 1% of a circle's.
_N_RAYS = 48
# A neighbour or a gap in the wall that spans fewer than half of this many rays is passed over.
_SMOOTHED_RAYS = 11
# Each pass spreads the rays over the ellipse that the last found, so that tips are not cut off.
_N_PASSES = 3

_ANGLES = np.arange(_N_RAYS) * (2 * np.pi / _N_RAYS)
_DIRECTIONS = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)])
_AT_EDGE = 2
_STEP = 0.5
_RADII = np.arange(0, 0.75 * _SIDE, _STEP)
_WINDOWS = (np.arange(_N_RAYS)[:, None] + np.arange(_SMOOTHED_RAYS) - _SMOOTHED_RAYS // 2) % _N_RAYS
_PIXELS = np.indices((_SIDE, _SIDE)).reshape(2, -1)
_CENTRALITY = np.exp(-np.square((_PIXELS + 0.5) / _SIDE - 0.5).sum(axis=0) / (2 * 0.2**2))


def grain_sizes(squares: Squares, widths: ArrayLike) -> NDArray[np.float32]:
    """Return the natural logarithms of each grain's `DIMENSIONS` in µm, as (n, 3).

    `squares` is (n, size, size, 3), and `widths` (n,) holds their sides in µm. The axes are those
    of the ellipse with the outline's second moments. A blank square counts as one grain that
    fills it.
    """
    width = np.asarray(widths, dtype=np.float64)
    if width.shape != (len(squares),):
        raise ValueError(f"widths must have shape ({len(squares)},), got {width.shape}")
    if len(bad := np.flatnonzero(~(np.isfinite(width) & (width > 0)))):
        raise ValueError(f"widths[{bad[0]}] must be a positive number of µm, got {width[bad[0]]}")
    shares = np.array([_dimensions(outline(square)) for square in squares]).reshape(-1, 3)
    return np.log(shares * width[:, None]).astype(np.float32)


def outline(square: Squares) -> NDArray[np.float64]:
    """Return points round the central grain, as (2, n): y and x in the unit square."""
    grain = _central_object(square)
    if grain is None:
        return 0.5 + 0.5 * _DIRECTIONS
    framed = np.zeros((_SIDE + 2, _SIDE + 2), dtype=np.uint8)
    framed[1:-1, 1:-1] = grain * _AT_EDGE
    framed[2:-2, 2:-2] = grain[1:-1, 1:-1]
    points = _PIXELS[:, grain.ravel()].mean(axis=1)[:, None] + 0.5 + _DIRECTIONS
    for _ in range(_N_PASSES):
        _, centre, moments = _polygon(points)
        rays = np.einsum("ij,jr->ir", np.linalg.cholesky(moments), _DIRECTIONS)
        lengths = np.hypot(*rays)
        samples = centre[:, None, None] + 1 + (rays / lengths)[..., None] * _RADII
        y, x = samples.astype(np.intp).clip(0, _SIDE + 1)
        met = framed[y, x]
        # The far end of the object along each ray: a pale interior does not matter.
        reach = (((met > 0) * _RADII).max(axis=1) + _STEP / 2) / lengths
        # What runs on to the edge of the square, further than is usual, is a touching neighbour.
        usual = np.sort(reach)[_N_RAYS // 2]
        reach[(met.max(axis=1) == _AT_EDGE) & (reach > usual)] = usual
        points = centre[:, None] + rays * np.sort(reach[_WINDOWS])[:, _SMOOTHED_RAYS // 2]
    return points / _SIDE


def _central_object(square: Squares) -> NDArray[np.bool_] | None:
    """Return the mask of the connected object that weighs most near the centre, if there is one."""
    small = np.asarray(Image.fromarray(square).resize((_SIDE, _SIDE), Image.Resampling.BOX))
    red, green, blue = (
        np.abs(small[..., channel].astype(np.int16) - ground)
        for channel, ground in enumerate(background(small))
    )
    contrast = red + green + blue
    central = np.sort(contrast[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4], axis=None)
    level = max(_LEVEL * central[int(_CONTRAST_QUANTILE * len(central))], _FAINTEST)
    objects, n_objects = ndimage.label(contrast >= level, structure=np.ones((3, 3)))
    if not n_objects:
        return None
    return objects == 1 + np.bincount(objects.ravel(), _CENTRALITY)[1:].argmax()


def _dimensions(points: NDArray[np.float64]) -> NDArray[np.float64]:
    area, _, moments = _polygon(points)
    return 2 * np.sqrt([area / np.pi, *(4 * np.linalg.eigvalsh(moments)[::-1])])


def _polygon(points: NDArray[np.float64]) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]:
    """Return a polygon's area, centroid and second moments, summing the triangles of its fan."""
    hub = points.mean(axis=1)
    start = points - hub[:, None]
    end = np.roll(start, -1, axis=1)
    areas = np.abs(start[1] * end[0] - start[0] * end[1]) / 2
    share, corners = areas / areas.sum(), np.stack([start, end, start + end])
    centroid = (corners[2] * share).sum(axis=1) / 3
    moments = np.einsum("cit,cjt,t->ij", corners, corners, share) / 12
    return areas.sum(), hub + centroid, moments - np.outer(centroid, centroid)
