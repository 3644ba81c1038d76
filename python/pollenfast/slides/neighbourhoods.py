"""Small filters over the last two axes, as whole-array steps: several times faster than SciPy's."""

import numpy as np
from numpy.typing import NDArray


def smooth(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Blur by (1, 2, 1) / 4 along both axes, repeating the border."""
    sums = _pad(pixels, 1).astype(np.uint16)
    sums = sums[..., :-1, :] + sums[..., 1:, :]
    sums = sums[..., :-1, :] + sums[..., 1:, :]
    sums = sums[..., :-1] + sums[..., 1:]
    return (sums[..., :-1] + sums[..., 1:]) * np.float32(1 / 16)


def spread(values: NDArray, radius: int) -> NDArray:
    """Return the largest value in the square of this radius round each pixel."""
    values, side = _pad(values, radius), 1
    while side <= 2 * radius:
        shift = min(side, 2 * radius + 1 - side)
        values = np.maximum(values[..., shift:, :], values[..., :-shift, :])
        values = np.maximum(values[..., shift:], values[..., :-shift])
        side += shift
    return values


def block_means(values: NDArray, side: int) -> NDArray[np.float32]:
    """Return the mean of each square of `side` pixels; the last ones may be cut short."""
    height, width = values.shape[-2:]
    tops, lefts = np.arange(0, height, side), np.arange(0, width, side)
    bands = [values[..., top : top + side, :].mean(axis=-2, dtype=np.float32) for top in tops]
    sums = np.add.reduceat(np.stack(bands, axis=-2), lefts, axis=-1)
    return np.divide(sums, np.diff(lefts, append=width), dtype=np.float32)


def enlarge(cells: NDArray[np.float32], side: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Interpolate linearly from the centres of `block_means`'s squares to (height, width)."""
    for axis in (-1, -2):
        last = cells.shape[axis] - 1
        place = ((np.arange(shape[axis]) + 0.5) / side - 0.5).clip(0, last)
        before = place.astype(np.intp)
        share = (place - before).astype(np.float32)
        rise = np.diff(cells, axis=axis, append=cells.take([last], axis)).take(before, axis)
        rise *= share if axis == -1 else share[:, None]
        cells = cells.take(before, axis)
        cells += rise
    return cells


def _pad(values: NDArray, width: int) -> NDArray:
    return np.pad(values, [(0, 0)] * (values.ndim - 2) + [(width, width)] * 2, mode="edge")
