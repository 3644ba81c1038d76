"""GeoJSON as QuPath exports it: pixels from the top-left corner, and a class for each feature."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..slides.formats import SLIDE_SUFFIXES
from .documents import Finder, Record, records
from .fields import Mark, MarkedImage, mark

_log = logging.getLogger(__name__)

# The pieces of one grain fill most of its box; those of merged annotations lie far apart.
_LEAST_FILL = 0.25


def is_geojson(document: object) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and first.get("type") in ("FeatureCollection", "Feature")


def read_geojson(source: Path, document: Any, finder: Finder) -> Iterator[MarkedImage]:
    """Yield the image of the same name: a.tif for a.geojson or a.tif.geojson."""
    names = (
        source.stem + suffix for suffix in ("", ".ome.tif", ".ome.tiff", *sorted(SLIDE_SUFFIXES))
    )
    images = sorted(set(filter(None, (finder.first([source.parent], name) for name in names))))
    if not images:
        raise ValueError(f"{source}: cannot find an image named {source.stem!r} beside it")
    if len(images) > 1:
        raise ValueError(
            f"{source}: could belong to {images[0].name} or {images[1].name}; give it the "
            f"image's whole name, such as {images[0].name}.geojson"
        )
    if isinstance(document, dict):
        document = [document] if document["type"] == "Feature" else document.get("features")
    marks, unused = [], []
    for place, feature in records(source, document, "feature"):
        label, outlines = _class_name(feature), _outlines(feature)
        # In QuPath a final * makes a class, such as Region*, one to ignore.
        if label is None or str(label).endswith("*") or not outlines:
            unused.append(place)
        else:
            marks.append(_joined(source, [mark(source, place, label, ring) for ring in outlines]))
    if unused:
        _log.warning(
            "warning: %s: not using %d of the features, such as %s: no class, or not a polygon",
            source,
            len(unused),
            unused[0],
        )
    yield MarkedImage(source, images[0], marks)


def _class_name(feature: Record) -> object:
    match feature:
        case {"properties": {"classification": {"names": [*names]} | [*names]}}:
            return ": ".join(map(str, names))
        case {"properties": {"classification": {"name": name} | (str() as name)}}:
            return name
    return None


def _outlines(feature: Record) -> list[object]:
    """Return each polygon's outer ring."""
    match feature.get("geometry"):
        case {"type": "Polygon", "coordinates": [outer, *_]}:
            return [outer]
        case {"type": "MultiPolygon", "coordinates": [*polygons]}:
            return [rings[0] if isinstance(rings, list) and rings else rings for rings in polygons]
    return []


def _joined(source: Path, pieces: list[Mark]) -> Mark:
    whole = pieces[0]._replace(points=np.concatenate([piece.points for piece in pieces]))
    area, *areas = (np.ptp(piece.points, axis=0).prod() for piece in (whole, *pieces))
    if sum(areas) < _LEAST_FILL * area:
        raise ValueError(
            f"{source}, {whole.place}: its {len(pieces)} polygons lie too far apart to be one "
            "grain; split the annotation"
        )
    return whole
