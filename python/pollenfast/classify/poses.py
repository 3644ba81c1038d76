"""Training poses: the same grain as it might have lain, or looked under another microscope."""

import zlib

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from ..io.squares import Squares, turn

# The widest change of each kind. Factors are drawn evenly on a log scale, between 1/f and f.
_ZOOM = 1.12
_BRIGHTNESS = 1.2
_TINT = 1.15
_GAMMA = 1.35
_SATURATION = 1.6
_BLUR = 0.01  # The Gaussian's width, as a share of the square's side.
# Fine and coarse noise: the range of its cells a side, and its deviation as a share of white.
_NOISES = ((24, 128, 0.02), (4, 24, 0.03))
_LIGHT_CHANCE, _OPTICS_CHANCE = 1 / 2, 2 / 3


def is_exact(pose: ArrayLike, n_poses: int) -> NDArray[np.bool_]:
    """Say whether poses, by their numbers, have the grain's own pixels."""
    return np.less(pose, n_poses / 2)


def draw_poses(square: Squares, n_poses: int, seed: int) -> Squares:
    """Return (n_poses, size, size, 3), beginning with the grain as it is.

    The first half are exact quarter turns and mirror images. The rest are also given
    random colour, gamma, blur, scale and noise. They depend on the pixels and the seed
    alone, so a grain has the same poses in any training set.
    """
    rng = np.random.default_rng([seed, zlib.crc32(square.tobytes())])
    poses = [square]
    for pose in range(1, n_poses):
        flipped = pose % 2 == 1
        if is_exact(pose, n_poses):
            poses.append(turn(square, 90 * int(rng.integers(1, 4)), flipped))
        else:
            # A free angle or a smaller scale would add blank corners, which no real crop has.
            turned = turn(square, 90 * int(rng.integers(4)), flipped, _ZOOM ** rng.random())
            poses.append(_jitter(turned, rng))
    return np.stack(poses)


def _jitter(square: Squares, rng: np.random.Generator) -> Squares:
    """Apply each change or not, by chance, so that training also sees it apart from the others."""
    side, pixels = len(square), square / np.float32(255)
    if rng.random() < _LIGHT_CHANCE:
        pixels = pixels**_GAMMA ** rng.uniform(-1, 1) * _BRIGHTNESS ** rng.uniform(-1, 1)
    if rng.random() < _LIGHT_CHANCE:
        grey = pixels.mean(axis=2, keepdims=True)
        pixels = grey + (pixels - grey) * _SATURATION ** rng.uniform(-1, 1)
        pixels *= _TINT ** rng.uniform(-1, 1, size=3)
    if rng.random() < _OPTICS_CHANCE:
        pixels = ndimage.gaussian_filter(pixels, rng.uniform(0, _BLUR) * side, axes=(0, 1))
    for fewest, most, strength in _NOISES:
        if rng.random() < _OPTICS_CHANCE:
            cells = round(fewest * (most / fewest) ** rng.random())
            noise = Image.fromarray(rng.standard_normal((cells, cells), dtype=np.float32))
            noise = noise.resize((side, side), Image.Resampling.BICUBIC)
            pixels += rng.uniform(0, strength) * np.asarray(noise)[..., None]
    return np.rint(255 * pixels.clip(0, 1)).astype(np.uint8)
