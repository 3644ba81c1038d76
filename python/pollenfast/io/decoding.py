"""From an image file's bytes to upright planes. The content picks the decoder, never the name."""

import logging
import re
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from .._extras import requires
from .pixel_size import stated_pixel_size
from .pixels import TOO_LARGE, Planes, check_size

with requires("lab"):
    import tifffile
    from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Where a PNG file states its bits a sample.
_PNG_DEPTH_OFFSET = 24
# Pillow modes whose samples are grey or RGB as they stand.
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F")
_GREY = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE)
# Focusing moves light about but keeps its sum, so planes agree in mean about this closely.
_PLANE_BRIGHTNESS_SPREAD = 0.02
# It moves light only a short way, so regions agree too, within this share of the peak.
_REGION_BRIGHTNESS_SPREAD = 0.02

# What tifffile logs about a broken file reaches the caller as an error; don't print it as well.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Header:
    """The shape and depth of the planes that `decode` would return."""

    n_planes: int
    height: int
    width: int
    is_16_bit: bool


def decode(file: BinaryIO) -> Planes:
    """Decode a JPEG, PNG, TIFF, BMP, GIF or WebP file at its full depth."""
    start = _first_bytes(file)
    if start.startswith(TIFF_SIGNATURES):
        return _decode_tiff(file)
    with _open(file) as image:
        if not _is_16_bit(image, start) or image.mode == "I;16":
            return from_pillow(image)
        # Pillow keeps only the high byte of 16-bit colour, which is near black for 12-bit data.
        check_size(1, image.height, image.width)
        orientation = _orientation(image)
        file.seek(0)
        with requires("lab"):
            import imagecodecs
        return Planes(_upright(imagecodecs.png_decode(file.read())[np.newaxis], orientation))


def decode_header(file: BinaryIO) -> Header:
    """Describe a JPEG, PNG, BMP, GIF or WebP file without decoding its pixels."""
    start = _first_bytes(file)
    with _open(file) as image:
        # PNG's own `getexif` decodes the picture, in case that EXIF data follow it.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        outline = np.empty((_count_frames(image), image.height, image.width, 0))
        n_planes, height, width, _ = _upright(outline, orientation).shape
        return Header(n_planes, height, width, _is_16_bit(image, start))


def decode_pixel_size(file: BinaryIO) -> float | None:
    """Return the `pixel_size` that `decode` would, from the header alone."""
    if not file.read(4).startswith(TIFF_SIGNATURES):
        return None
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        return stated_pixel_size(tiff)


def from_pillow(image: Image.Image) -> Planes:
    """Return the frames of a Pillow image as planes."""
    n_frames = _count_frames(image)
    check_size(n_frames, image.height, image.width)
    if n_frames == 1:
        samples = _frame_samples(image)[np.newaxis]
    else:
        size = image.size
        frames = (frame for frame in ImageSequence.Iterator(image) if frame.size == size)
        samples = np.stack([np.asarray(frame.convert("RGBA")) for frame in frames])
    return Planes(_upright(samples, _orientation(image)))


def _first_bytes(file: BinaryIO) -> bytes:
    start = file.read(_PNG_DEPTH_OFFSET + 1)
    if not start:
        raise ValueError("the file is empty")
    file.seek(0)
    return start


def _is_16_bit(image: Image.Image, start: bytes) -> bool:
    return image.format == "PNG" and start[_PNG_DEPTH_OFFSET] == 16


def _count_frames(image: Image.Image) -> int:
    # A camera's JPEG may carry previews and gain maps as further frames.
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def _open(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise ValueError(
            "not a JPEG, PNG, TIFF, BMP, GIF or WebP image, or its header is damaged"
        ) from None
    except Image.DecompressionBombError:
        raise ValueError(TOO_LARGE) from None


def _frame_samples(image: Image.Image) -> np.ndarray:
    if "transparency" in image.info and image.mode != "I;16":
        image = image.convert("RGBA")
    elif image.mode not in _PLAIN_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.atleast_3d(np.asarray(image))


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright(samples: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF or TIFF orientation, on a view of (planes, height, width, channels)."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(1, 2)
    if orientation in (2, 3, 6, 7):
        samples = samples[:, :, ::-1]
    if orientation in (3, 4, 7, 8):
        samples = samples[:, ::-1]
    return samples


def _decode_tiff(file: BinaryIO) -> Planes:
    with tifffile.TiffFile(file) as tiff:
        planes = _tiff_planes(tiff, file)
        try:
            return replace(planes, pixel_size=stated_pixel_size(tiff))
        except ValueError as fault:  # The picture is still good for all that needs no size.
            return replace(planes, pixel_size_fault=str(fault))


def _tiff_planes(tiff: tifffile.TiffFile, file: BinaryIO) -> Planes:
    pages = _full_size_pages(tiff)
    first = pages[0]
    if first.photometric not in (*_GREY, tifffile.PHOTOMETRIC.RGB) and not _deep_palette(first):
        with _open(file) as image:  # Pillow converts 8-bit palettes, CMYK, YCbCr and Lab.
            return from_pillow(image)
    samples = np.concatenate([_page_samples(page) for page in pages])
    imagej = tiff.imagej_metadata or {}
    if imagej.get("images", 1) > len(tiff.pages):
        raise ValueError("the stack lists only its first plane; save it again as a plain TIFF")
    if _is_stack_tagged_as_colour(tiff, samples):
        samples = np.moveaxis(samples[0], -1, 0)[..., np.newaxis]
    elif imagej.get("mode") == "composite" and imagej.get("channels") == 3:
        # ImageJ saves colour deeper than 8 bits as a page for each of red, green and blue.
        samples = np.moveaxis(samples.reshape(-1, 3, *samples.shape[1:3]), 1, -1)
    return Planes(
        _upright(samples, first.tags.valueof("Orientation", 1)),
        white=_stated_white(first, tiff.ome_metadata or ""),
        inverted=first.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
    )


def _full_size_pages(tiff: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    """Return the pages that are no thumbnails, having checked that they are whole and not huge."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages or is_cut_off(tiff, pages):
        raise ValueError("the file is truncated")
    largest = max(pages, key=lambda page: page.imagelength * page.imagewidth)
    pages = [page for page in pages if (page.shape, page.dtype) == (largest.shape, largest.dtype)]
    n_planes = len(pages) * largest.imagedepth
    if samples_are_planes(largest):
        n_planes *= largest.samplesperpixel
    check_size(n_planes, largest.imagelength, largest.imagewidth)
    return pages


def is_cut_off(tiff: tifffile.TiffFile, pages: list[tifffile.TiffPage]) -> bool:
    """Whether the file ends before its list of pages does, or before their pixels do."""
    # tifffile reads what it can of such a file. In a whole one the last page links to zero.
    handle, link_size = tiff.filehandle, tiff.tiff.offsetsize
    handle.seek(tiff.pages.next_page_offset or 0)
    return handle.read(link_size) != bytes(link_size) or any(
        offset + count > handle.size
        for page in pages
        for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True)
    )


def may_tag_planes_as_colour(tiff: tifffile.TiffFile) -> bool:
    """Whether the header leaves open if the first page's samples are colours or focal planes."""
    return tiff.pages.first.axes == "SYX" and bool(tiff.shaped_metadata)


def _is_stack_tagged_as_colour(tiff: tifffile.TiffFile, samples: np.ndarray) -> bool:
    """Spot three or four planes that ``tifffile.imwrite`` has, by default, called RGB or RGBA."""
    if len(samples) > 1 or not may_tag_planes_as_colour(tiff):
        return False
    if axes := (tiff.shaped_metadata or [{}])[0].get("axes"):
        return axes.endswith("ZYX")
    means = samples.mean(axis=(0, 1, 2), dtype=np.float64)
    regional_spreads = [
        np.ptp(region.mean(axis=(0, 1), dtype=np.float64))
        for band in np.array_split(samples[0], 3)
        for region in np.array_split(band, 3, axis=1)
        if region.size
    ]
    return (
        np.ptp(means) <= _PLANE_BRIGHTNESS_SPREAD * means.max()
        and np.mean(regional_spreads) <= _REGION_BRIGHTNESS_SPREAD * samples.max()
    )


def _deep_palette(page: tifffile.TiffPage) -> bool:
    return page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.dtype == np.uint16


def has_alpha(page: tifffile.TiffPage) -> bool:
    return len(page.extrasamples) == 1 and page.extrasamples[0] != tifffile.EXTRASAMPLE.UNSPECIFIED


def samples_are_planes(page: tifffile.TiffPage) -> bool:
    return page.photometric in _GREY and not has_alpha(page)


def _page_samples(page: tifffile.TiffPage) -> np.ndarray:
    # Unsqueezed, a page is (separate samples, depth, height, width, interleaved samples).
    samples = np.moveaxis(page.asarray(squeeze=False, maxworkers=1), 0, -1)
    samples = samples.reshape(*samples.shape[:3], -1)
    if _deep_palette(page):
        return np.transpose(page.tags["ColorMap"].value)[samples[..., 0]]
    if samples_are_planes(page):
        return np.moveaxis(samples, -1, 1).reshape(-1, *samples.shape[1:3], 1)
    return samples if has_alpha(page) else samples[..., :3]


def _stated_white(page: tifffile.TiffPage, ome_xml: str) -> int | None:
    """Return the white level, where the file says that samples do not fill whole bytes."""
    significant = re.search(r'SignificantBits="(\d\d?)"', ome_xml)
    return white_of_depth(int(significant[1]) if significant else page.bitspersample)


def white_of_depth(bits: object) -> int | None:
    """Return the white level that a stated number of bits gives, if it tells anything."""
    # A stated 16 tells nothing: converters write it whatever the camera's depth was.
    return 2**bits - 1 if isinstance(bits, int) and bits % 8 else None
