"""Grain images as small 8-bit squares, the form in which the pipeline holds them."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._extras import requires
from .images import as_rgb, read_image

with requires("lab"):
    from PIL import Image

ImageLike = str | os.PathLike[str] | ArrayLike | Image.Image
Squares = NDArray[np.uint8]
"""One RGB square, (size, size, 3), or a stack of them."""


def background(pixels: NDArray[np.uint8]) -> tuple[int, ...]:
    """Return the median colour of the border of an (h, w, 3) image."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return tuple(round(channel) for channel in np.median(border, axis=0))


def shrink(image: ImageLike, size: int) -> Squares:
    """Fit an image, or the file that holds it, into a square padded with its background.

    The grain keeps its shape. Shrinking the result again changes nothing.
    """
    rgb = read_image(image) if isinstance(image, str | os.PathLike) else as_rgb(image)
    pixels = np.rint(rgb * 255).astype(np.uint8)
    longest = max(pixels.shape[:2])
    height, width = (max(1, round(side * size / longest)) for side in pixels.shape[:2])
    small = np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))
    square = np.full((size, size, 3), background(small), dtype=np.uint8)
    top, left = (size - height) // 2, (size - width) // 2
    square[top : top + height, left : left + width] = small
    return square


def square_batches(
    images: Iterable[ImageLike], size: int, batch_size: int, n_threads: int | None = None
) -> Iterator[Squares]:
    """Yield stacks of shrunk images, holding one full-size image a thread."""
    if isinstance(images, str | os.PathLike):
        raise TypeError(f"images must be a list of images or paths, got the one path {images!r}")
    if isinstance(images, Image.Image):
        raise TypeError("images must be a list of images or paths, got one image: pass [image]")
    if isinstance(images, np.ndarray) and (
        images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)
    ):
        raise ValueError(f"images has shape {images.shape}, which is one image: pass [image]")

    if size < 1:
        raise ValueError(f"size must be at least 1, got {size}")

    def shrink_numbered(index: int, image: ImageLike) -> Squares:
        try:
            return shrink(image, size)
        except ValueError as error:
            if isinstance(image, str | os.PathLike):
                raise
            raise ValueError(f"images[{index}]: {error}") from error

    def read(workers: ThreadPoolExecutor, n_workers: int) -> Iterator[Squares]:
        # A lazy iterable of arrays is drawn no further ahead than the workers can take.
        numbered = enumerate(images)
        while chunk := list(islice(numbered, 2 * n_workers)):
            yield from workers.map(shrink_numbered, *zip(*chunk, strict=True))

    n_workers = n_threads or min(os.cpu_count() or 1, 8)
    with ThreadPoolExecutor(n_workers) as workers:
        squares = read(workers, n_workers)
        while batch := list(islice(squares, batch_size)):
            yield np.stack(batch)


def shrink_all(images: Iterable[ImageLike], size: int, n_threads: int | None = None) -> Squares:
    """Return every image shrunk, as one (n, size, size, 3) array."""
    empty = np.empty((0, size, size, 3), dtype=np.uint8)
    return np.concatenate([empty, *square_batches(images, size, 256, n_threads)])


def turn(square: Squares, degrees: float, flipped: bool, zoom: float = 1.0) -> Squares:
    """Mirror a square left to right if `flipped`, then turn it anticlockwise about its centre.

    Corners that come into view take the background colour. Quarter turns are exact.
    """
    source = Image.fromarray(square[:, ::-1] if flipped else square)
    cos, sin = np.round([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 12) / zoom
    centre = len(square) / 2
    to_source = (cos, -sin, centre * (1 - cos + sin), sin, cos, centre * (1 - sin - cos))
    turned = source.transform(
        source.size,
        Image.Transform.AFFINE,
        to_source,
        Image.Resampling.BICUBIC,
        fillcolor=background(square),
    )
    return np.asarray(turned)


def grey_thumbnails(squares: Squares, side: int) -> NDArray[np.float32]:
    """Return (n, side, side) grey copies of a stack of squares, in 8-bit levels."""
    small = np.empty((len(squares), side, side), dtype=np.float32)
    for i, square in enumerate(squares):
        grey = Image.fromarray(square).convert("F")
        small[i] = np.asarray(grey.resize((side, side), Image.Resampling.BILINEAR))
    return small
