"""Training poses: the same grain as it might have lain, or looked under another microscope."""

import zlib

import numpy as np
from scipy import ndimage

from ..io.squares import Squares, turn

# The widest change of each kind. Factors are drawn evenly on a log scale, between 1/f and f.
_ZOOM = 1.12
_BRIGHTNESS = 1.2
_TINT = 1.15
_GAMMA = 1.35
_SATURATION = 1.6
_BLUR = 0.01  # The Gaussian's width, as a share of the square's side.
_NOISE = 0.02  # Its standard deviation, as a share of white.


def draw_poses(square: Squares, n_poses: int, seed: int) -> Squares:
    """Return (n_poses, size, size, 3), beginning with the grain as it is.

    The first half are exact quarter turns and mirror images. The rest are turned freely and
    given random colour, gamma, blur, scale and noise. They depend on the pixels and the seed
    alone, so a grain has the same poses in any training set.
    """
    rng = np.random.default_rng([seed, zlib.crc32(square.tobytes())])
    poses = [square]
    for pose in range(1, n_poses):
        flipped = pose % 2 == 1
        if 2 * pose < n_poses:
            poses.append(turn(square, 90 * int(rng.integers(1, 4)), flipped))
        else:
            turned = turn(square, rng.uniform(0, 360), flipped, _ZOOM ** rng.uniform(-1, 1))
            poses.append(_jitter(turned, rng))
    return np.stack(poses)


def _jitter(square: Squares, rng: np.random.Generator) -> Squares:
    pixels = (square / np.float32(255)) ** _GAMMA ** rng.uniform(-1, 1)
    grey = pixels.mean(axis=2, keepdims=True)
    pixels = grey + (pixels - grey) * _SATURATION ** rng.uniform(-1, 1)
    pixels *= _BRIGHTNESS ** rng.uniform(-1, 1) * _TINT ** rng.uniform(-1, 1, size=3)
    pixels = ndimage.gaussian_filter(pixels, rng.uniform(0, _BLUR) * len(square), axes=(0, 1))
    pixels += rng.uniform(0, _NOISE) * rng.standard_normal(pixels.shape, dtype=np.float32)
    return np.rint(255 * pixels.clip(0, 1)).astype(np.uint8)
