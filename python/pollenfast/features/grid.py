"""The geometry of a grid of patches: positions, rings about the centre, and the foreground.

Products here use einsum, not BLAS, whose idle threads would spin on the network's cores. Grids may
be NumPy or CuPy arrays.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import csr_array

from ..io.squares import Squares, background

# The foreground is found at this many pixels a side, which averages noise away.
_MASK_SIDE = 32
# A pixel is foreground if it is this far from the background, as a share of the grain's contrast.
_MASK_LEVEL = 0.25
# The plastic number: steps of 1/ρ across and 1/ρ² down spread any share of a grid evenly.
_PLASTIC = 1.324717957244746


def grid_positions(side: int) -> NDArray[np.float32]:
    """Return the (x, y) centres of a grid's cells in the unit square, row by row."""
    y, x = np.divmod(np.arange(side * side), side)
    return ((np.column_stack([x, y]) + 0.5) / side).astype(np.float32)


def pool_rings(grids: NDArray[np.float32], n_rings: int) -> NDArray[np.float32]:
    """Average (n, side, side, channels) patches in rings, giving (n, n_rings × channels).

    The rings divide the inscribed disc's radius equally, and the last takes the corners too.
    """
    n, side, _, channels = grids.shape
    radius = 2 * np.linalg.norm(grid_positions(side) - 0.5, axis=1)
    ring = np.minimum((radius * n_rings).astype(int), n_rings - 1)
    members = (ring == np.arange(n_rings)[:, None]).astype(np.float32)
    members /= np.maximum(members.sum(axis=1, keepdims=True), 1)
    pooled = np.einsum(
        "rp,npc->nrc", np.asarray(members, like=grids), grids.reshape(n, side * side, channels)
    )
    return pooled.reshape(n, n_rings * channels)


def foreground_cells(square: Squares, side: int, n_cells: int) -> NDArray[np.intp]:
    """Return the indices of `n_cells` cells spread over the grain, in ascending order.

    A grain that covers fewer cells gets the nearest ones around it as well.
    """
    red, green, blue = (
        np.abs(square[..., channel] - np.int16(level))
        for channel, level in enumerate(background(square))
    )
    contrast = _resample(red + green + blue, _MASK_SIDE)
    outside = _outside(contrast >= _MASK_LEVEL * np.quantile(contrast, 0.98))
    distance = _resample(ndimage.distance_transform_edt(outside), side).ravel()
    y, x = np.divmod(np.arange(side * side), side)
    spread = (x / _PLASTIC + y / _PLASTIC**2) % 1
    return np.sort(np.lexsort((spread, np.rint(distance)))[:n_cells])


def _outside(walls: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the pixels that can be reached from beyond the border without crossing a wall."""
    free = np.ones(np.add(walls.shape, 2), dtype=bool)
    free[1:-1, 1:-1] = ~walls
    regions, _ = ndimage.label(free)
    return regions[1:-1, 1:-1] == regions[0, 0]


def _resample(values: NDArray[np.number], side: int) -> NDArray[np.float64]:
    """Average a square array over the cells of a grid of any size."""
    dense, sparse = _overlaps(len(values), side)
    return np.einsum("ix,jx->ij", sparse @ values, dense)


@lru_cache(maxsize=8)
def _overlaps(n_pixels: int, side: int) -> tuple[NDArray[np.float64], csr_array]:
    """Return (side, n_pixels), dense and sparse: each pixel's share of each cell, on one axis."""
    cell = np.arange(side * n_pixels) // n_pixels
    overlap = (cell == np.arange(side)[:, None]).reshape(side, n_pixels, side).mean(axis=2)
    overlap /= overlap.sum(axis=1, keepdims=True)
    return overlap, csr_array(overlap)
