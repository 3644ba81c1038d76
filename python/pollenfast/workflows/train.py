"""From labelled images to a model file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..classify.classifier import PollenClassifier
from ..io.annotations.reading import is_annotated, read_annotated
from ..io.labels import read_labelled
from ..io.model_file import write_model
from .fields import fit_on_fields, store_both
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
    n_fields: int = 0
    """The annotated fields, if any, on which `n_images` grains were marked."""


def train(
    model: PollenClassifier,
    labelled: Path,
    output: Path,
    *,
    pixel_size: PixelSize = "metadata",
    adapt: Sequence[Path] = (),
) -> Training:
    """Fit `model` on class folders, a label table or annotated fields, and save it to `output`.

    Annotated fields also train a detector, which is saved with it.
    `adapt` lists unlabelled images, or folders of them, like those that the model will be used on.
    """
    if is_annotated(labelled):
        return _train_on_fields(model, labelled, output, pixel_size, find_inputs(adapt))
    rows, adapt_files = read_labelled(labelled), find_inputs(adapt)
    prepare_output(output, [labelled, model.weights, *rows.files, *adapt_files])
    grains = read_training(rows, model, pixel_size)
    skipped = list(grains.skipped)
    adapt_to = read_unlabelled(adapt_files, model, skipped)
    model.fit(grains.crops, grains.rows.labels, groups=grains.rows.groups, adapt_to=adapt_to)
    model.save(output)
    n_adapted = len(adapt_to or ())
    return Training(len(grains.crops), len(model.classes_), skipped, model.uses_size_, n_adapted)


def _train_on_fields(
    model: PollenClassifier, source: Path, output: Path, pixel_size: PixelSize, adapt: list[Path]
) -> Training:
    fields = read_annotated(source, "train")
    prepare_output(output, [source, model.weights, *(field.file for field in fields), *adapt])
    skipped: list[str] = []
    adapt_to = read_unlabelled(adapt, model, skipped)
    done = fit_on_fields(model, fields, pixel_size, adapt_to)
    write_model(output, store_both(model, done.detector))
    return Training(
        done.n_grains,
        len(done.detector.classes),
        skipped + done.skipped,
        model.uses_size_,
        len(adapt_to or ()),
        done.n_fields,
    )
