"""How well held-out images were labelled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..slides.statistics import wilson

_N_BINS = 15


@dataclass(frozen=True)
class JudgedImage:
    """An image with its true class, and the answer of a model that was not trained on it."""

    file: Path
    pixels: NDArray[np.uint8]
    true_label: str
    best_label: str
    confidence: float
    fold: str
    width: float | None = None
    """The side of `pixels` in µm."""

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
    n_unknown: int


@dataclass(frozen=True)
class Bin:
    """The images whose confidence is above `low` and at most `high`."""

    low: float
    high: float
    n_images: int
    confidence: float
    accuracy: float
    accuracy_interval: tuple[float, float]


@dataclass(frozen=True)
class Abstentions:
    """How many of some images were labelled unknown; the share is None if there are no images."""

    n_images: int
    n_unknown: int
    share: float | None


@dataclass(frozen=True)
class CurvePoint:
    """The accuracy, on `n_images` held-out images, after training on `n_training` others."""

    n_training: int
    n_images: int
    accuracy: float
    accuracy_interval: tuple[float, float]


@dataclass(frozen=True)
class Scores:
    """Figures for the likeliest class of each image, whatever its probability.

    `confusion[i][j]` counts the images of `classes[i]` that were given `classes[j]`.
    `balanced_accuracy` and `macro_f1` are means over the classes that have images.
    `confident_accuracy` leaves out the `n_unknown` images whose probability is below `threshold`,
    which in cross-validation is the mean over the folds' own.
    `unknown` counts those apart for the "trained" classes and for the "untrained" ones.
    `ece` is the mean gap between confidence and accuracy over the bins of `reliability`, weighted
    by their images.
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
    ece: float
    reliability: list[Bin]
    untrained_classes: list[str]
    unknown: dict[str, Abstentions]


def score(
    images: Sequence[JudgedImage], thresholds: ArrayLike, untrained: Collection[str] = ()
) -> Scores:
    """Score the answers; `untrained` names the true classes that the model does not have.

    `thresholds` is one confidence, or for each image that of the model that answered.
    """
    classes = sorted({name for image in images for name in (image.true_label, image.best_label)})
    position = {name: row for row, name in enumerate(classes)}
    confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
    for image in images:
        confusion[position[image.true_label], position[image.best_label]] += 1
    sure = np.greater_equal([image.confidence for image in images], thresholds)
    doubts = Counter(image.true_label for image in compress(images, ~sure))
    per_class = {
        name: _class_scores(confusion, row, doubts[name]) for row, name in enumerate(classes)
    }
    reliability = _reliability(images)
    n_correct = int(confusion.trace())
    confident = [image.correct for image in compress(images, sure)]
    by_fold = defaultdict(list)
    for image in images:
        by_fold[image.fold].append(image.correct)
    return Scores(
        accuracy=n_correct / len(images),
        accuracy_interval=wilson(n_correct, len(images)),
        balanced_accuracy=fmean(row.recall for row in per_class.values() if row.recall is not None),
        macro_f1=fmean(row.f1 for row in per_class.values() if row.n_images),
        n_images=len(images),
        n_correct=n_correct,
        threshold=round(float(np.asarray(thresholds).mean()), 2),
        n_unknown=len(images) - len(confident),
        confident_accuracy=fmean(confident) if confident else None,
        fold_accuracy={fold: fmean(by_fold[fold]) for fold in sorted(by_fold)},
        classes=classes,
        per_class=per_class,
        confusion=confusion.tolist(),
        ece=sum(b.n_images * abs(b.accuracy - b.confidence) for b in reliability) / len(images),
        reliability=reliability,
        untrained_classes=sorted(untrained),
        unknown={
            "trained": _abstentions([per_class[c] for c in classes if c not in untrained]),
            "untrained": _abstentions([per_class[c] for c in untrained]),
        },
    )


def curve_point(n_training: int, correct: NDArray[np.bool_]) -> CurvePoint:
    """Score one model of a learning curve, given whether each of its answers was right."""
    hits, n = int(correct.sum()), len(correct)
    return CurvePoint(n_training, n, hits / n, wilson(hits, n))


def _reliability(images: Sequence[JudgedImage]) -> list[Bin]:
    """Return those of the equal-width bins that hold an image."""
    confidence = np.array([image.confidence for image in images])
    correct = np.array([image.correct for image in images])
    edges = np.arange(_N_BINS + 1) / _N_BINS
    place = np.digitize(confidence, edges[1:-1], right=True)
    bins = []
    for i in np.unique(place):
        inside = place == i
        hits, n = int(correct[inside].sum()), int(inside.sum())
        low, high = edges[i : i + 2].tolist()
        bins.append(Bin(low, high, n, float(confidence[inside].mean()), hits / n, wilson(hits, n)))
    return bins


def _abstentions(rows: list[ClassScores]) -> Abstentions:
    n, n_unknown = sum(row.n_images for row in rows), sum(row.n_unknown for row in rows)
    return Abstentions(n, n_unknown, n_unknown / n if n else None)


def _class_scores(confusion: NDArray[np.int64], row: int, n_unknown: int) -> ClassScores:
    hits = int(confusion[row, row])
    present, chosen = int(confusion[row].sum()), int(confusion[:, row].sum())
    return ClassScores(
        n_images=present,
        recall=hits / present if present else None,
        precision=hits / chosen if chosen else None,
        f1=2 * hits / (present + chosen),
        n_unknown=n_unknown,
    )
