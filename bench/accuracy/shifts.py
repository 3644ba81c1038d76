"""Simulated changes to test images. Each takes and returns (h, w, 3) 8-bit pixels."""

from io import BytesIO

import numpy as np
from PIL import Image
from scipy import ndimage


def _levels(pixels):
    return np.rint(np.clip(pixels, 0, 255)).astype(np.uint8)


def _coordinates(image):
    """Each pixel's y and x, from −1 to 1."""
    return np.meshgrid(*(np.linspace(-1, 1, n) for n in image.shape[:2]), indexing="ij")


def vignette(image, rng):
    """Light falls with the square of the radius, to one half in the corners."""
    y, x = _coordinates(image)
    return _levels(image * (1 - (x**2 + y**2) / 4)[..., None])


def jpeg(image, rng):
    Image.fromarray(image).save(file := BytesIO(), "JPEG", quality=30)
    return np.asarray(Image.open(file))


def hide(image, rng):
    """A tenth of the image, anywhere, is covered by a box of its mean colour."""
    size = np.rint(np.array(image.shape[:2]) * 0.1**0.5).astype(int)
    top, left = rng.integers(image.shape[:2] - size + 1)
    hidden = image.copy()
    hidden[top : top + size[0], left : left + size[1]] = image.mean(axis=(0, 1))
    return hidden


def all_three(image, rng):
    return jpeg(vignette(hide(image, rng), rng), rng)


def fossilise(image, rng):
    """Pits worn into the wall, a fold across it, a brown stain and a softer focus."""
    side = max(image.shape[:2])
    y, x = _coordinates(image)
    angle, offset = rng.uniform(0, np.pi), rng.uniform(-0.4, 0.4)
    across = x * np.cos(angle) + y * np.sin(angle) - offset
    pits = ndimage.gaussian_filter(rng.standard_normal(image.shape[:2]), 0.02 * side)
    worn = (pits > np.quantile(pits, 0.85))[..., None]
    smooth = ndimage.gaussian_filter(image.astype(float), 0.04 * side, axes=(0, 1))
    pixels = np.where(worn, smooth, image)
    fold = np.exp(-((across / 0.06) ** 2)) * (np.hypot(x, y) < 0.7)
    pixels *= (1 - 0.35 * fold)[..., None]
    grey = pixels.mean(axis=2, keepdims=True) / 255
    stained = 255 * grey ** np.array([0.7, 1.1, 1.9])
    return _levels(ndimage.gaussian_filter(stained, 0.008 * side, axes=(0, 1)))


SINGLE = (vignette, jpeg, hide)


def shifted(images, shift):
    """`shift` applied to every image; a tuple of shifts is dealt out over them in turn."""
    shifts = shift if isinstance(shift, tuple) else (shift,)
    return [
        shifts[i % len(shifts)](image, np.random.default_rng(i)) for i, image in enumerate(images)
    ]
