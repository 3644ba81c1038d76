"""How well held-out images were labelled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest


@dataclass(frozen=True)
class JudgedImage:
    """An image with its true class, and the answer of a model that was not trained on it."""

    file: Path
    pixels: NDArray[np.uint8]
    true_label: str
    best_label: str
    confidence: float
    fold: str

    @property
    def correct(self) -> bool:
        return self.best_label == self.true_label


@dataclass(frozen=True)
class ClassScores:
    """One class's figures. Recall is None if it has no image, precision if it is never chosen."""

    n_images: int
    recall: float | None
    precision: float | None
    f1: float


@dataclass(frozen=True)
class Scores:
    """Figures for the likeliest class of each image, whatever its probability.

    `confusion[i][j]` counts the images of `classes[i]` that were given `classes[j]`.
    `balanced_accuracy` and `macro_f1` are means over the classes that have images.
    `confident_accuracy` leaves out the `n_unknown` images whose probability is below `threshold`.
    """

    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    macro_f1: float
    n_images: int
    n_correct: int
    threshold: float
    n_unknown: int
    confident_accuracy: float | None
    fold_accuracy: dict[str, float]
    classes: list[str]
    per_class: dict[str, ClassScores]
    confusion: list[list[int]]


def score(images: Sequence[JudgedImage], threshold: float) -> Scores:
    """Score the answers; the interval is Wilson's, at 95%."""
    classes = sorted({name for image in images for name in (image.true_label, image.best_label)})
    position = {name: row for row, name in enumerate(classes)}
    confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
    for image in images:
        confusion[position[image.true_label], position[image.best_label]] += 1
    per_class = {name: _class_scores(confusion, row) for row, name in enumerate(classes)}
    n_correct = int(confusion.trace())
    interval = binomtest(n_correct, len(images)).proportion_ci(method="wilson")
    confident = [image.correct for image in images if image.confidence >= threshold]
    by_fold = defaultdict(list)
    for image in images:
        by_fold[image.fold].append(image.correct)
    return Scores(
        accuracy=n_correct / len(images),
        accuracy_interval=(float(interval.low), float(interval.high)),
        balanced_accuracy=fmean(row.recall for row in per_class.values() if row.recall is not None),
        macro_f1=fmean(row.f1 for row in per_class.values() if row.n_images),
        n_images=len(images),
        n_correct=n_correct,
        threshold=threshold,
        n_unknown=len(images) - len(confident),
        confident_accuracy=fmean(confident) if confident else None,
        fold_accuracy={fold: fmean(by_fold[fold]) for fold in sorted(by_fold)},
        classes=classes,
        per_class=per_class,
        confusion=confusion.tolist(),
    )


def _class_scores(confusion: NDArray[np.int64], row: int) -> ClassScores:
    hits = int(confusion[row, row])
    present, chosen = int(confusion[row].sum()), int(confusion[:, row].sum())
    return ClassScores(
        n_images=present,
        recall=hits / present if present else None,
        precision=hits / chosen if chosen else None,
        f1=2 * hits / (present + chosen),
    )
