"""One row a grain, however many tiles and overlapping fields saw it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .boxes import Boxes, Detections, overlap, side_overlap, suppress
from .grains import DEBRIS, FieldView, Grain

# Two sightings are of one grain if this much of the smaller box lies in the other.
_SAME = 0.6
# Mirrored in the edges that cut them, two pieces of a grain share over half of each side.
_SAME_SIDES = 0.5
# A box this close to its field's edge, in pixels, is cut by it.
_AT_EDGE = 2


class Sighting(NamedTuple):
    """The grains that one tile of a field found."""

    field: FieldView
    grains: list[Grain]


def merge(sightings: Sequence[Sighting]) -> list[Grain]:
    """Keep the best view of each grain, in the order of the fields, and then from top to bottom.

    Fields with offsets lie on one frame. Any other field is compared only with itself.
    """
    order = {name: i for i, name in enumerate(dict.fromkeys(s.field.file for s in sightings))}
    frames = defaultdict(list)
    for sighting in sightings:
        if sighting.grains:
            frames[None if sighting.field.offset else sighting.field.file].append(sighting)
    grains = [grain for frame in frames.values() for grain in _merge_frame(frame)]
    return sorted(grains, key=lambda grain: (order[grain.file], grain.y, grain.x))


def _merge_frame(sightings: Sequence[Sighting]) -> list[Grain]:
    grains = [grain for sighting in sightings for grain in sighting.grains]
    if len(sightings) == 1:
        return grains
    seen, cuts = (np.concatenate(parts) for parts in zip(*map(_place, sightings), strict=True))
    source = np.repeat(np.arange(len(sightings)), [len(s.grains) for s in sightings])
    size, is_cut = seen[:, 2:], np.asarray(cuts.any(axis=(1, 2)))
    area = size.prod(axis=1)
    # A grain goes before a rejected box, a whole one before a piece, a piece before a smaller.
    is_grain = np.array([grain.label != DEBRIS for grain in grains])
    sureness = np.array([grain.score * grain.confidence for grain in grains])
    merit = 4 * is_grain + np.where(is_cut, area / area.max(), 2 + sureness)

    def extended(beyond: Boxes) -> Detections:
        """Return the boxes as if they went on so far, in x and y, past each edge that cuts them."""
        before, after = cuts[:, 0] * beyond, cuts[:, 1] * beyond
        return Detections(np.hstack([seen[:, :2] - before, size + before + after]), merit)

    # A piece made square meets most other views of its grain. Where fields barely overlap, the
    # halves of a long grain and the quarters at a corner are square already, and meet if mirrored.
    kept = suppress(extended(size.max(axis=1, keepdims=True) - size), _SAME, overlap, source)
    whole, pieces = kept[~is_cut[kept]], kept[is_cut[kept]]
    best = suppress(extended(size).take(pieces), _SAME_SIDES, side_overlap, source[pieces])
    return [grains[row] for row in (*whole, *pieces[best])]


def _place(sighting: Sighting) -> tuple[Boxes, NDArray[np.bool_]]:
    """Return the boxes on the common frame, and where the field's edges cut them.

    The second is (n, 2, 2): left and top, then right and bottom.
    """
    field = sighting.field
    seen = np.array([(g.x, g.y, g.width, g.height) for g in sighting.grains], dtype=np.float64)
    start, size = seen[:, :2], seen[:, 2:]
    room = np.stack([start, (field.width, field.height) - (start + size)], axis=1)
    return np.hstack([start + (field.offset or (0, 0)), size]), room <= _AT_EDGE
