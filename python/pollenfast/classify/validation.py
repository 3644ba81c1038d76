"""Cross-validation that fits every stage inside each fold."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..io.progress import progress
from ..io.squares import ImageLike, shrink_all
from .classifier import PollenClassifier, one_per_image
from .svm import encode_labels


class OutOfFold(NamedTuple):
    """For each image, the prediction of a model that never saw its fold."""

    classes: NDArray
    """(n_classes,), sorted."""
    probabilities: NDArray[np.float64]
    """(n_images, n_classes). A class that the other folds lack has probability 0."""


def cross_predict(
    model: PollenClassifier,
    images: Iterable[ImageLike],
    labels: ArrayLike,
    folds: ArrayLike,
    groups: ArrayLike | None = None,
) -> OutOfFold:
    """Predict each fold as a copy of `model` fitted on the other folds would.

    The canonical views, the dictionary, the whitening, the SVM and its calibration are all fitted
    inside the fold. The network runs once on each pose of an image, unless the recipe turns
    pixels, which makes its input depend on the fold. `model` is left as it is.
    """
    classes, _ = encode_labels(labels)
    pipeline = model.pipeline()
    recipe = pipeline.recipe
    grains = shrink_all(images, recipe.size, model.n_threads)
    n = len(grains)
    label, fold = one_per_image(labels, "labels", n), one_per_image(folds, "folds", n)
    group = np.arange(n) if groups is None else one_per_image(groups, "groups", n)
    held_out = _held_out(fold, label, group)

    probabilities = np.zeros((n, len(classes)))
    described = None
    for is_test in progress(
        held_out, total=len(held_out), description="Folds", enabled=model.verbose
    ):
        train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
        views = pipeline.find_views(grains[train])
        if described is None or recipe.turn_pixels:
            described = pipeline.describe(grains, views, recipe.n_poses)
        trained = pipeline.train(described, views, train, label, group)
        columns = np.searchsorted(classes, trained.svm.classes_)
        unposed = test * recipe.n_poses
        probabilities[np.ix_(test, columns)] = pipeline.predict_proba(trained, described, unposed)
    return OutOfFold(classes, probabilities)


def _held_out(folds: NDArray, labels: NDArray, groups: NDArray) -> list[NDArray[np.bool_]]:
    """Return each fold's mask, refusing folds that leak or leave nothing to train on."""
    names, fold = np.unique(folds, return_inverse=True)
    if len(names) < 2:
        raise ValueError(f"folds must have at least two different values, got {names.tolist()}")
    masks = [fold == index for index in range(len(names))]
    for name, is_test in zip(names.tolist(), masks, strict=True):
        if shared := np.intersect1d(groups[is_test], groups[~is_test]).tolist():
            raise ValueError(f"group {shared[0]!r} lies both in fold {name!r} and outside it")
        if len(left := np.unique(labels[~is_test]).tolist()) < 2:
            raise ValueError(
                f"without fold {name!r}, only the class {left[0]!r} is left to train on"
            )
    return masks
