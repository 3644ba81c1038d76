"""The pictures of a report that are made of pixels, and what they are drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..classify.explanation import Explanation
from ..io.squares import Squares
from .scores import JudgedImage

MOSAIC_COLUMNS = 12
# A multiple of 16, so that no block of a JPEG spans two grains.
_TILE = 64
# The style sheet's two colours, brightened to stand out on a grain.
_FOR, _AGAINST = (0, 168, 160), (240, 105, 10)
# The strongest evidence still lets this much of the grain show through.
_LEAST_CLEAR = 0.3


class View(NamedTuple):
    """A canonical view, the share of grains nearest to it, and some of them turned to match."""

    thumbnail: NDArray[np.float32]
    share: float
    grains: Squares


class Exemplar(NamedTuple):
    """An atom's place in the greedy order, and its (x, y) in the unit square of its grain."""

    pick: int
    label: str
    square: Squares
    position: tuple[float, float]


class Decision(NamedTuple):
    """A held-out image, and why it got its label."""

    image: JudgedImage
    explanation: Explanation


class Pictures(NamedTuple):
    """What is shown of the models. The views and exemplars are of the one tested on `fold`."""

    fold: str
    views: list[View]
    exemplars: list[Exemplar]
    decisions: list[Decision]


def spread(n: int, at_most: int) -> NDArray[np.intp]:
    """Return up to `at_most` evenly spaced indices below n, with the first and the last."""
    return np.linspace(0, n - 1, min(n, at_most)).round().astype(np.intp)


def mosaic(images: Sequence[JudgedImage], n_rows: int) -> NDArray[np.uint8]:
    """Tile an even sample, from the surest right answer to the surest mistake; frame mistakes."""
    ranked = sorted(images, key=lambda image: image.confidence * (-1 if image.correct else 1))
    shown = spread(len(ranked), n_rows * MOSAIC_COLUMNS)
    n_used = -(-len(shown) // MOSAIC_COLUMNS)
    sheet = Image.new("RGB", (MOSAIC_COLUMNS * _TILE, n_used * _TILE), "white")
    for place, index in enumerate(shown):
        tile = Image.fromarray(ranked[index].pixels).resize((_TILE, _TILE))
        if not ranked[index].correct:
            ImageDraw.Draw(tile).rectangle((0, 0, _TILE - 1, _TILE - 1), outline=_AGAINST, width=4)
        row, column = divmod(place, MOSAIC_COLUMNS)
        sheet.paste(tile, (column * _TILE, row * _TILE))
    return np.asarray(sheet)


def grey(values: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Stretch values from black to white."""
    return np.rint(255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)


def overlay(explanation: Explanation) -> NDArray[np.uint8]:
    """Tint a grey copy of the grain: teal where it speaks for the label, orange for the rival."""
    grain = Image.fromarray(explanation.square).convert("L")
    evidence = explanation.evidence / (np.abs(explanation.evidence).max() or 1)
    smooth = Image.fromarray(evidence.astype(np.float32)).resize(grain.size)
    strength = np.asarray(smooth).clip(-1, 1)[..., None]
    cover = (1 - _LEAST_CLEAR) * np.abs(strength)
    # Paled, so that a dark grain takes the tint as well as a light one.
    pale = 90 + 0.65 * grey(np.asarray(grain, dtype=np.float32))[..., None]
    tinted = (1 - cover) * pale + cover * np.where(strength > 0, _FOR, _AGAINST)
    return tinted.astype(np.uint8)
