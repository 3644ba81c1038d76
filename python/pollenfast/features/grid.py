"""The geometry of a grid of patches: positions, rings about the centre, and the foreground.

Products here use einsum, not BLAS, whose idle threads would spin on the network's cores. Grids may
be NumPy or CuPy arrays.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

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
    contrast = np.abs(square - np.array(background(square), dtype=np.float32)).sum(axis=2)
    contrast = _resample(contrast, _MASK_SIDE)
    grain = ndimage.binary_fill_holes(contrast >= _MASK_LEVEL * np.quantile(contrast, 0.98))
    distance = _resample(ndimage.distance_transform_edt(~grain), side).ravel()
    y, x = np.divmod(np.arange(side * side), side)
    spread = (x / _PLASTIC + y / _PLASTIC**2) % 1
    return np.sort(np.lexsort((spread, np.rint(distance)))[:n_cells])


def _resample(values: NDArray[np.floating], side: int) -> NDArray[np.floating]:
    """Average a square array over the cells of a grid of any size."""
    cell = np.arange(side * len(values)) // len(values)
    overlap = (cell == np.arange(side)[:, None]).reshape(side, len(values), side).mean(axis=2)
    overlap /= overlap.sum(axis=1, keepdims=True)
    return np.einsum("ix,jx->ij", np.einsum("iy,yx->ix", overlap, values), overlap)
