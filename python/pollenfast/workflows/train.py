"""From labelled images to a model file."""

from pathlib import Path
from typing import NamedTuple

from ..classify.classifier import PollenClassifier
from ..io.labels import read_labelled
from .outputs import prepare_output
from .reading import read_grains


class Training(NamedTuple):
    """What a model was trained on, and a message for each image left out."""

    n_images: int
    n_classes: int
    skipped: list[str]


def train(model: PollenClassifier, labelled: Path, output: Path) -> Training:
    """Fit `model` on a folder of class folders or a label table, and save it to `output`."""
    rows = read_labelled(labelled)
    prepare_output(output, [labelled, model.weights, *rows.files])
    grains = read_grains(rows, model)
    model.fit(grains.images, grains.rows.labels, groups=grains.rows.groups)
    model.save(output)
    return Training(len(grains.images), len(model.classes_), grains.skipped)
