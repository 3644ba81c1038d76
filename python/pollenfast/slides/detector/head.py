"""The small network that turns the backbone's patches into a map of grain centres.

The map has a cell every 8 pixels. A cell holds the logit of lying near a grain's centre, and that
grain's box.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...features.backbones import find_backbone
from ...features.convnext import NAME as BACKBONE
from ...features.network import Network
from ..boxes import Boxes, Detections, iou, suppress

LAYERS = ("stage1", "stage2", "stage3")
CELL = 8
GRAIN_SIDE = 36
"""Fields are resized until the median training grain is this many pixels across."""
WINDOW = 8
"""Cells on a side of the smallest map, and of the windows that the head learns from."""
RIM = 2
"""Cells that the head's two 3 × 3 convolutions lose on each side."""
LEVELS = 32
"""Patches are kept as bytes, with this many levels to a standard deviation."""
CENTRE, BOX = 0, slice(1, 5)
"""The channels of the map."""

_WIDTH = 64
_CHANNELS = [find_backbone(BACKBONE).layers[layer].channels for layer in LAYERS]
# Below this, a cell's box is too rarely a grain to be worth classifying.
_FAINTEST = 0.06
# Neighbours in a clump overlap less than this, and the cells of one grain agree better.
_SAME_GRAIN = 0.35
AGREEING = 0.55

Parameters = Mapping[str, NDArray[np.float32]]


class Patches(NamedTuple):
    """The head's input: (rows, columns, channels) at every cell, and at every second cell."""

    fine: NDArray
    coarse: NDArray


def parameter_shapes() -> dict[str, tuple[int, ...]]:
    """Kernels are (height, width, inputs, outputs)."""
    kernels = {
        "fine": (1, 1, _CHANNELS[0] + _CHANNELS[1], _WIDTH),
        "coarse": (1, 1, _CHANNELS[2], 4 * _WIDTH),
        "first": (3, 3, _WIDTH, _WIDTH),
        "second": (3, 3, _WIDTH, _WIDTH),
        "last": (1, 1, _WIDTH, BOX.stop),
    }
    return kernels | {f"{name}_bias": shape[-1:] for name, shape in kernels.items()}


def scale_shapes() -> dict[str, tuple[int, ...]]:
    """Each channel's mean, and the gain that turns its deviation into levels."""
    kernels = parameter_shapes()
    return {f"{grid}_scale": (2, kernels[grid][2]) for grid in Patches._fields}


def describe(pixels: NDArray[np.uint8], network: Network) -> Patches:
    """Run the backbone on an (h, w, 3) image, which is first filled out to whole patches."""
    height, width = (max(-side % (2 * CELL), WINDOW * CELL - side) for side in pixels.shape[:2])
    grids = network(np.pad(pixels, ((0, height), (0, width), (0, 0)), "edge")[None])
    finest, fine, coarse = (grids[layer][0] for layer in LAYERS)
    finest = finest[::2] + finest[1::2]
    return Patches(np.concatenate([(finest[:, ::2] + finest[:, 1::2]) / 4, fine], axis=2), coarse)


def quantise(patches: Patches, scales: Parameters) -> Patches:
    """Standardise each channel, and round it to a byte."""
    grids = []
    for name, grid in patches._asdict().items():
        mean, gain = scales[f"{name}_scale"]
        levels = grid - mean
        levels *= gain
        grids.append(np.rint(levels, out=levels).clip(-127, 127, out=levels).astype(np.int8))
    return Patches(*grids)


def with_rim(patches: Patches) -> Patches:
    """Repeat the outermost patches, so that the map covers the whole image."""
    fine, coarse = (
        np.pad(grid, ((rim, rim), (rim, rim), (0, 0)), "edge")
        for grid, rim in zip(patches, (RIM, RIM // 2), strict=True)
    )
    return Patches(fine, coarse)


def forward(layer: Callable[[str, Any], Any], fine: Any, coarse: Any) -> Any:
    """Return the maps of a batch, for NumPy and torch alike: `layer` convolves, unpadded."""
    n, rows, columns, _ = coarse.shape
    # Each coarse patch says something different to each of its four cells.
    spread = layer("coarse", coarse).reshape(n, rows, columns, 2, 2, _WIDTH).swapaxes(2, 3)
    hidden = (layer("fine", fine) + spread.reshape(n, 2 * rows, 2 * columns, _WIDTH)).clip(min=0)
    for name in ("first", "second"):
        hidden = hidden[:, 1:-1, 1:-1] + layer(name, hidden).clip(min=0)
    return layer("last", hidden)


def centre_map(parameters: Parameters, patches: Patches) -> NDArray[np.float32]:
    """Return (rows, columns, 5) for quantised patches that have their rim."""

    def layer(name: str, grid: NDArray[np.float32]) -> NDArray[np.float32]:
        kernel = parameters[name]
        side = len(kernel)
        rows, columns = (length - side + 1 for length in grid.shape[1:3])
        total = parameters[f"{name}_bias"]
        for down, right in np.ndindex(side, side):
            shifted = grid[0, down : down + rows, right : right + columns]
            total = total + shifted.reshape(rows * columns, -1) @ kernel[down, right]
        return total.reshape(1, rows, columns, -1)

    return forward(layer, *(grid[None] * np.float32(1 / LEVELS) for grid in patches))[0]


def encode(boxes: Boxes, rows: int, columns: int) -> NDArray[np.float32]:
    """Return the map to learn: each cell's nearness to a centre, and that grain's box."""
    target = np.zeros((rows, columns, BOX.stop), dtype=np.float32)
    places = (np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=2) + 0.5) * CELL
    for box in boxes:
        offsets = box[:2] + box[2:] / 2 - places
        # Flat on top, so that a grain's score does not depend on where it lies in its cell.
        squares = ((offsets / np.maximum(0.28 * box[2:], CELL)) ** 2).sum(axis=2)
        nearness = np.exp(-np.minimum(squares**2, 20))
        own = nearness > np.maximum(target[..., CENTRE], 0.01)
        target[own, CENTRE] = nearness[own]
        target[own, 1:3] = offsets[own] / GRAIN_SIDE
        target[own, 3:] = np.log(box[2:] / GRAIN_SIDE)
    return target


def decode(cells: NDArray[np.float32]) -> Detections:
    """Return a map's grains. The cells that agree on a box vote on its edges."""
    rows, columns = np.nonzero(expit(cells[..., CENTRE]) > _FAINTEST)
    votes = cells[rows, columns].astype(np.float64)
    shifts, log_sides = np.split(votes[:, BOX], 2, axis=1)
    sides = GRAIN_SIDE * np.exp(log_sides.clip(-3, 3))
    middles = (np.stack([columns, rows], axis=1) + 0.5) * CELL + GRAIN_SIDE * shifts
    boxes, scores = np.hstack([middles - sides / 2, sides]), expit(votes[:, CENTRE])
    kept = suppress(Detections(boxes, scores), _SAME_GRAIN)
    weights = (iou(boxes[kept], boxes) > AGREEING) * scores**2
    weights /= weights.sum(axis=1, keepdims=True)
    return Detections(weights @ boxes, scores[kept])
