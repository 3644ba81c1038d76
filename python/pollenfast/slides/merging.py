"""One row a grain, however many tiles and overlapping fields saw it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .boxes import Boxes, Detections, overlap, suppress
from .grains import DEBRIS, FieldView, Grain

# Two sightings are of one grain if this much of the smaller box lies in the other.
_SAME = 0.6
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
    seen, whole = (np.concatenate(boxes) for boxes in zip(*map(_place, sightings), strict=True))
    visible = seen[:, 2:].prod(axis=1) / whole[:, 2:].prod(axis=1)
    # A rejected box never displaces a grain, nor a cut grain a whole one.
    merit = [10 * (g.label != DEBRIS) + g.score * g.confidence / 100 for g in grains] + visible
    source = np.repeat(np.arange(len(sightings)), [len(s.grains) for s in sightings])
    return [grains[row] for row in suppress(Detections(whole, merit), _SAME, overlap, source)]


def _place(sighting: Sighting) -> tuple[Boxes, Boxes]:
    """Return the boxes on the common frame: as seen, and made square beyond an edge that cuts them.

    So the halves of a grain meet even if their fields only touch.
    """
    field = sighting.field
    seen = np.array([(g.x, g.y, g.width, g.height) for g in sighting.grains], dtype=np.float64)
    start, size = seen[:, :2], seen[:, 2:]
    missing = size.max(axis=1, keepdims=True) - size
    before = missing * (start <= _AT_EDGE)
    after = missing * (start + size >= np.subtract((field.width, field.height), _AT_EDGE))
    offset = (*(field.offset or (0, 0)), 0, 0)
    return seen + offset, np.hstack([start - before, size + before + after]) + offset
