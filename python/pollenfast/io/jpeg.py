"""Small pictures for reports."""

from io import BytesIO

import numpy as np
from numpy.typing import NDArray

from .._extras import requires

with requires("lab"):
    from PIL import Image


def to_jpeg(pixels: NDArray[np.uint8], longest: float | None = None) -> bytes:
    """Encode grey or RGB pixels, reduced if their longest side is over `longest`."""
    image, encoded = Image.fromarray(pixels), BytesIO()
    if longest is not None:
        image.thumbnail((max(round(longest), 1),) * 2)
    image.save(encoded, format="JPEG", quality=80, optimize=True)
    return encoded.getvalue()
