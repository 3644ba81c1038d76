"""What every format is read into, and the checks that they share."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..labels import composed
from ..slides.formats import open_file
from ..slides.stack import Stack

# Roboflow names each augmented copy of an image <name>.rf.<hash>.
_ROBOFLOW_COPY = re.compile(r"\.rf\.\w+$")


class AnnotatedField(NamedTuple):
    """An image in which every grain is marked."""

    file: Path
    boxes: NDArray[np.float64]
    """(n, 4): x, y, width and height in pixels, within the image."""
    labels: list[str]
    group: str
    """Shared by fields that show the same grains, and so stay on one side of a split."""


class Mark(NamedTuple):
    """One marked grain."""

    place: str
    """For messages: "line 3"."""
    label: str
    points: NDArray[np.float64]
    """(n, 2): x and y of points whose bounds are the box."""


class MarkedImage(NamedTuple):
    """What one annotation file says of one image."""

    source: Path
    image: Path
    marks: list[Mark]
    stated_size: tuple[object, object] = (None, None)
    """The width and height that the points were drawn on, where the format gives them."""
    relative: bool = False
    """Whether the points are shares of the width and height."""


def mark(source: Path, place: str, label: object, points: object) -> Mark:
    """Check a class name and a list of [x, y] as a file has them. A third coordinate is dropped."""
    if not isinstance(label, str | int) or not (name := composed(str(label)).strip()):
        raise ValueError(f"{source}, {place}: the class name is missing")
    try:
        array = np.array(points, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if array.ndim != 2 or min(array.shape) < 2 or not np.isfinite(array).all():
        raise ValueError(
            f"{source}, {place}: expected two or more points of x and y, not {str(points)[:60]}"
        )
    return Mark(place, name, array[:, :2])


def to_field(marked: MarkedImage) -> AnnotatedField:
    """Box each mark within the image. A mark that repeats another counts once.

    An image whose header is unreadable gets no boxes; whoever opens it will name the cause.
    """
    group = str(marked.image.with_name(_ROBOFLOW_COPY.sub("", marked.image.stem)))
    header = next((entry for entry in open_file(marked.image) if marked.image in entry.files), None)
    if not isinstance(header, Stack):
        return AnnotatedField(marked.image, np.empty((0, 4)), [], group)
    size = header.width, header.height
    if all(marked.stated_size) and marked.stated_size != size:
        width, height = marked.stated_size
        raise ValueError(
            f"{marked.source}: drawn on {width!r} x {height!r} pixels, but {marked.image} has "
            f"{size[0]} x {size[1]}; use the image as it was annotated"
        )
    grains = dict.fromkeys(_boxes(marked, size))
    return AnnotatedField(
        file=marked.image,
        boxes=np.array([box for _, box in grains], dtype=np.float64).reshape(-1, 4),
        labels=[label for label, _ in grains],
        group=group,
    )


def join_stack(planes: Sequence[AnnotatedField]) -> AnnotatedField:
    """Make one field of a stack's planes, since any of their files opens the whole stack.

    Apart, each plane would teach that the grains marked on the others are background.
    """
    first, *others = [plane for plane in planes if plane.labels] or planes
    boxes, labels = first.boxes, list(first.labels)
    for plane in others:
        earlier, middles = boxes, boxes[:, :2] + boxes[:, 2:] / 2
        for box, label in zip(plane.boxes, plane.labels, strict=True):
            # Two marks are of one grain if each holds the other's centre.
            apart = np.abs(middles - (box[:2] + box[2:] / 2))
            twins = np.flatnonzero((2 * apart < np.minimum(earlier[:, 2:], box[2:])).all(axis=1))
            if not len(twins):
                boxes = np.vstack([boxes, box])
                labels.append(label)
            elif label not in (labels[twin] for twin in twins):
                raise ValueError(
                    f"{plane.file}: the grain at x={box[0]:.0f}, y={box[1]:.0f} is {label!r} here, "
                    f"but {labels[twins[0]]!r} on an earlier plane; keep one of the marks"
                )
    return first._replace(boxes=boxes, labels=labels)


def _boxes(marked: MarkedImage, size: tuple[int, int]) -> Iterable[tuple[str, tuple[float, ...]]]:
    for place, label, points in marked.marks:
        inside = (points * (size if marked.relative else 1)).clip(0, size)
        box = (*inside.min(axis=0), *np.ptp(inside, axis=0))
        if min(box[2:]) <= 0:
            raise ValueError(
                f"{marked.source}, {place}: the shape covers none of the {size[0]} x {size[1]} "
                f"pixels of {marked.image.name}; redraw or remove it"
            )
        yield label, box
