"""The layout of a pollen percentage diagram: samples down the page, and a column for each taxon."""

import math
from typing import NamedTuple

from ..slides.counts import Counts, TaxonCount

# In pixels: what the columns share, the room between two, and the least for a slanted name.
_WIDTH, _GAP, _NARROWEST = 880, 12, 14
# Pixels for one percent. Past the upper bound, a few rare taxa would be stretched over the page.
_SCALES = (1.0, 8.0)


class Column(NamedTuple):
    """One taxon's curve."""

    taxon: str
    left: float
    top: int
    """The percentage at which its axis ends."""
    rows: list[TaxonCount]
    """One a sample."""


class Diagram(NamedTuple):
    """The columns, commonest taxon first, all on one scale so that they can be compared."""

    columns: list[Column]
    scale: float
    """Pixels for one percent."""
    width: float


def lay_out(counts: Counts) -> Diagram:
    """Place the taxa of the pollen sum that any sample holds."""
    by_taxon = zip(*(sample.rows for sample in counts.samples), strict=True)
    curves = [rows for rows in by_taxon if any(row.percent and row.count for row in rows)]
    curves.sort(key=lambda rows: -sum(row.percent.value for row in rows if row.percent))
    tops = [
        5 * math.ceil(max(row.percent.high for row in rows if row.percent and row.count) / 5)
        for rows in curves
    ]
    scale = min(max((_WIDTH - _GAP * len(tops)) / max(sum(tops), 1), _SCALES[0]), _SCALES[1])
    columns, left = [], 0.0
    for rows, top in zip(curves, tops, strict=True):
        columns.append(Column(rows[0].taxon, left, top, list(rows)))
        left += max(top * scale, _NARROWEST) + _GAP
    return Diagram(columns, scale, left)
