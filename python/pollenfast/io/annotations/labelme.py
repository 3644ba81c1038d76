"""LabelMe's format: a JSON file of shapes for each image."""

import logging
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np

from .documents import Finder, Record, records
from .fields import Mark, MarkedImage, mark

_log = logging.getLogger(__name__)

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def is_labelme(document: object) -> bool:
    return isinstance(document, dict) and {"shapes", "imagePath"} <= document.keys()


def read_labelme(source: Path, document: Record, finder: Finder) -> Iterator[MarkedImage]:
    """Yield the one image. Shapes that share a label and a `group_id` are parts of one grain."""
    typed = PureWindowsPath(str(document["imagePath"]))
    # Files get moved, and renamed in pairs, after the path was written.
    image = finder.first([source.parent], str(typed), source.stem + typed.suffix, typed.name)
    if image is None:
        raise ValueError(
            f"{source}: cannot find the image '{document['imagePath']}'; put it beside this file"
        )
    grains: dict[tuple[str, str], Mark] = {}
    for place, shape in records(source, document["shapes"], "shape", "points"):
        kind = shape.get("shape_type")
        if kind in _WITHOUT_AREA:
            _log.warning("warning: %s, %s: not using a %s, which has no area", source, place, kind)
            continue
        _, label, points = mark(source, place, shape.get("label"), shape["points"])
        if kind == "circle":  # Its centre, then a point on its rim.
            points = points[0] + np.hypot(*(points[1] - points[0])) * np.array([[-1], [1]])
        key = label, place if shape.get("group_id") is None else str(shape["group_id"])
        if key in grains:
            points = np.concatenate([grains[key].points, points])
        grains[key] = Mark(place, label, points)
    size = document.get("imageWidth"), document.get("imageHeight")
    yield MarkedImage(source, image, list(grains.values()), size)
