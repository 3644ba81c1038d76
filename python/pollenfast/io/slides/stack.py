"""What each format's reader returns: where a field's samples lie, and what they mean."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..pixels import MAX_PIXELS

Colour = tuple[float, float, float]
_PRIMARIES: tuple[Colour, ...] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))

PAST_LIMIT = (
    f"past the limit of {MAX_PIXELS:,} pixels for an image that cannot be read in parts; "
    "save it as a tiled TIFF"
)


class Region(NamedTuple):
    """A rectangle of pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and its columns."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


class Layer(Protocol):
    """One picture in a file: a focal plane, or one channel of it. Holds no pixels and no handle."""

    @property
    def file(self) -> Path: ...

    def read(self, region: Region) -> np.ndarray:
        """Return (height, width, samples) as stored: grey or RGB, then alpha if there is one."""


@dataclass(frozen=True)
class Depth:
    """How samples stand for light."""

    dtype: np.dtype
    white: int | None = None
    """The value of full brightness, where the file states it."""
    inverted: bool = False
    """Whether zero stands for white."""


class PixelSize(NamedTuple):
    """The side of a pixel in µm, or why the one that a file states cannot be used."""

    side: float | None = None
    fault: str | None = None

    @classmethod
    def of(cls, measure: Callable[[], float | None]) -> "PixelSize":
        try:
            return cls(measure())
        except ValueError as fault:  # The picture is still good for all that needs no size.
            return cls(fault=str(fault))


@dataclass(frozen=True)
class Stack:
    """The focal planes of one field."""

    planes: tuple[tuple[Layer, ...], ...]
    """For each plane its one layer, or a layer for each channel."""
    height: int
    width: int
    depth: Depth
    pixel_size: PixelSize = field(default_factory=PixelSize)
    colours: tuple[Colour, ...] = ()
    """The colour of each channel, if there are several."""
    stage: tuple[float, float] | None = None
    """Where its centre lies on the slide, in µm to the right and down."""
    corner: tuple[int, int] | None = None
    """Where its top left corner lies among the other fields of its file, in pixels."""
    part: int | None = None
    """Its number, from 1, in a file that holds several fields."""
    n_times: int = 1
    """How many time points the file has. They show the same grains, so the first is read."""

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that holds a layer, in the order of the planes."""
        return tuple(dict.fromkeys(layer.file for plane in self.planes for layer in plane))


class Fault(NamedTuple):
    """A field that cannot be read."""

    files: tuple[Path, ...]
    message: str
    """The file at fault and the cause."""


def channel_colours(stated: list[Colour | None]) -> tuple[Colour, ...]:
    """Choose a colour for each channel: the stated ones, or else red, green and blue in turn."""
    if len(stated) == 1:
        return ()
    colours = tuple(colour for colour in stated if colour and any(colour))
    if len(colours) == len(stated) and len(set(colours)) > 1:
        return colours
    if len(stated) > len(_PRIMARIES):
        raise ValueError(
            f"it has {len(stated)} channels and no colours for them; "
            "save one channel or RGB, or if they are focal planes, save them as Z"
        )
    return _PRIMARIES[: len(stated)]


def check_times(n_times: int, n_planes: int) -> None:
    """Refuse a TIFF with time points and no planes: converters often mistake one for the other."""
    if n_times > 1 and n_planes == 1:
        raise ValueError(
            f"it has {n_times} time points, which may be focal planes; "
            "save them as Z if they are, and otherwise save one of them"
        )


def check_decodable(n_planes: int, height: int, width: int) -> None:
    """Refuse a block that has to be decoded at once and is empty or too large."""
    if n_planes * height * width == 0:
        raise ValueError("the image has no pixels")
    if n_planes * height * width > MAX_PIXELS:
        planes = f" in {n_planes} planes" if n_planes > 1 else ""
        raise ValueError(f"{width} × {height} pixels{planes} is {PAST_LIMIT}")
