"""The whole pipeline on generated grains, with no data set needed."""

from pathlib import Path

from PIL import Image

from ..classify.classifier import PollenClassifier
from ..io.atomic import atomic_write
from ..report.evaluation import Evaluation
from .drawing import DrawnGrains, draw_grains
from .evaluate import evaluate
from .outputs import prepare_output

MODEL, TRAIN, TEST = "demo.pollen", "grains/train", "grains/test"
_N_PER_KIND = 20


def demo(model: PollenClassifier, directory: Path) -> Evaluation:
    """Draw two sets of grains, train on one and test on the other.

    Leaves the images, the model and the evaluation's files in `directory`.
    """
    prepare_output(directory / MODEL, [model.weights])
    for seed, folder in enumerate((TRAIN, TEST)):
        _save(draw_grains(_N_PER_KIND, seed), directory / folder)
    evaluation = evaluate(model, directory / TRAIN, directory, test=directory / TEST)
    model.save(directory / MODEL)
    return evaluation


def _save(grains: DrawnGrains, folder: Path) -> None:
    for number, (image, kind) in enumerate(zip(*grains, strict=True)):
        with atomic_write(folder / kind / f"drawn_{number:03}.png") as file:
            Image.fromarray(image).save(file, format="PNG")
