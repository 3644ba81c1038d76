"""From labelled images to a model file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..classify.classifier import PollenClassifier
from ..io.labels import read_labelled
from .outputs import prepare_output
from .reading import find_inputs, read_training, read_unlabelled
from .sizing import PixelSize


class Training(NamedTuple):
    """What a model was trained on and adapted to, and a message for each image left out."""

    n_images: int
    n_classes: int
    skipped: list[str]
    uses_size: bool
    n_adapted: int


def train(
    model: PollenClassifier,
    labelled: Path,
    output: Path,
    *,
    pixel_size: PixelSize = "metadata",
    adapt: Sequence[Path] = (),
) -> Training:
    """Fit `model` on a folder of class folders or a label table, and save it to `output`.

    `adapt` lists unlabelled images, or folders of them, like those that the model will be used on.
    """
    rows, adapt_files = read_labelled(labelled), find_inputs(adapt)
    prepare_output(output, [labelled, model.weights, *rows.files, *adapt_files])
    grains = read_training(rows, model, pixel_size)
    skipped = list(grains.skipped)
    adapt_to = read_unlabelled(adapt_files, model, skipped)
    model.fit(grains.crops, grains.rows.labels, groups=grains.rows.groups, adapt_to=adapt_to)
    model.save(output)
    n_adapted = len(adapt_to or ())
    return Training(len(grains.crops), len(model.classes_), skipped, model.uses_size_, n_adapted)
