"""From a focal stack to one picture, and to the plane in which a grain is sharpest."""

import numpy as np
from numpy.typing import NDArray

from ..io.pixels import sharpest_plane
from .boxes import Boxes, cut_out
from .neighbourhoods import block_means, smooth, spread

# A plane is chosen for each square of this many pixels: less than a grain, more than its wall.
_CELL = 8
# A cell counts the detail within this many cells, so that a sharp edge wins over its own blur.
_NEARBY = 2


def fuse(stack: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return (h, w, 3), each part from the plane of (planes, h, w, 3) that is sharpest there.

    A pixel depends on those within 32 of it. A single plane comes back as a view.
    """
    _check(stack)
    if len(stack) == 1:
        return stack[0]
    best = np.argmax([spread(_detail(plane), _NEARBY) for plane in stack], axis=0)
    fused = np.empty_like(stack[0], order="C")
    columns = np.arange(stack.shape[2])
    for row, planes in enumerate(best):
        band = slice(row * _CELL, (row + 1) * _CELL)
        fused[band] = stack[planes[columns // _CELL], band, columns].swapaxes(0, 1)
    return fused


def sharpest(stack: NDArray[np.uint8], box: Boxes) -> int:
    """Return the index of the plane of (planes, h, w, 3) that is best in focus within a box."""
    _check(stack)
    return sharpest_plane(cut_out(stack, box))


def _detail(plane: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return each cell's energy in what a slight blur takes from the green channel."""
    green = np.ascontiguousarray(plane[..., 1])
    fine = smooth(green)
    fine -= green
    return block_means(np.square(fine, out=fine), _CELL)


def _check(stack: NDArray[np.uint8]) -> None:
    if stack.dtype != np.uint8 or stack.ndim != 4 or stack.shape[3] != 3 or not stack.size:
        raise ValueError(
            "stack must be uint8 of shape (planes, height, width, 3), "
            f"got {stack.dtype} {stack.shape}"
        )
