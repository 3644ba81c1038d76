"""How training crops frame their grains, so that crops from a slide can be cut alike."""

from typing import NamedTuple

import numpy as np

from ..features.size import outline
from ..io.squares import Squares

# The median of this many crops is steady to a percent or two.
_N_SAMPLED = 200
_WIDEST_MARGIN = 2.0
# A box found on a slide is about this much longer than the outline, which rounds tips off.
_BOX = 1.04


class Framing(NamedTuple):
    """The default, a tight box, stands for a model that did not record its own."""

    margin: float = 0.03
    """The room on each side of a grain, as a share of its longest side."""
    square: bool = False
    """Whether crops are square, rather than of the grain's own shape."""


def find_framing(squares: Squares) -> Framing:
    """Return the usual framing of a stack of shrunk crops."""
    sample = squares[:: -(-len(squares) // _N_SAMPLED)]
    fill = np.median([np.ptp(outline(square), axis=1).max() for square in sample])
    # A crop that is not square has been padded, on two opposite sides, with one flat colour.
    rows, columns = (
        (edges == sample[:, :1, :1]).all(axis=(1, 2, 3))
        for edges in (sample[:, [0, -1]], sample[:, :, [0, -1]])
    )
    margin = np.clip((1 / (_BOX * fill) - 1) / 2, Framing().margin, _WIDEST_MARGIN)
    return Framing(round(float(margin), 3), bool(np.mean(rows != columns) < 0.5))


def as_framing(stored: object) -> Framing:
    """Return the framing that a model file holds as a list."""
    match stored:
        case [float(margin), bool(square)] if 0 <= margin <= _WIDEST_MARGIN:
            return Framing(margin, square)
    raise ValueError(f"framing cannot be {stored!r}")
