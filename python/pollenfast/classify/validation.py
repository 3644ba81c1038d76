"""Predictions for grains that training never saw: by folds, or on a separate test set."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..io.progress import progress
from ..io.squares import ImageLike, Squares, shrink_all, square_batches
from .classifier import PollenClassifier, one_per_image
from .description import Description
from .learning import nested_subsets
from .pipeline import Pipeline, Trained
from .svm import encode_labels

# Test grains described at a time, so that memory does not grow with the test set.
_BLOCK = 256


class OutOfFold(NamedTuple):
    """For each image, the prediction of a model that never saw its fold."""

    classes: NDArray
    """(n_classes,), sorted."""
    probabilities: NDArray[np.float64]
    """(n_images, n_classes). A class that the other folds lack has probability 0."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A model beside what it was made from. It saw only the grains indexed by `training`."""

    pipeline: Pipeline
    grains: Squares
    labels: NDArray
    groups: NDArray
    described: Description
    training: NDArray[np.intp]
    trained: Trained

    def ladder(self) -> dict[int, Trained]:
        """Train on ever larger parts of the training grains, ending with this model itself.

        The keys count the grains. The network does not run, and the views are kept.
        """
        views = self.trained.codebook.views
        smaller = {
            len(part): self.pipeline.train(
                self.described, views, self.training[part], self.labels, self.groups
            )
            for part in nested_subsets(self.labels[self.training], self.pipeline.seed)
        }
        return smaller | {len(self.training): self.trained}

    def predict_proba(self, trained: Trained, grains: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return a model's probabilities for the described grains with these indices."""
        unposed = grains * self.pipeline.recipe.n_poses
        return self.pipeline.predict_proba(trained, self.described, unposed)


def cross_predict(
    model: PollenClassifier,
    images: Iterable[ImageLike],
    labels: ArrayLike,
    folds: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    on_fold: Callable[[Fit, NDArray[np.intp]], None] | None = None,
) -> OutOfFold:
    """Predict each fold as a copy of `model` fitted on the other folds would.

    The canonical views, the dictionary, the whitening, the SVM and its calibration are all fitted
    inside the fold. The network runs once on each pose of an image, unless the recipe turns
    pixels, which makes its input depend on the fold. `model` is left as it is. `on_fold` is
    called with each fold's model and the indices of the images that it is tested on.
    """
    classes, _ = encode_labels(labels)
    pipeline = model.pipeline()
    recipe = pipeline.recipe
    grains, label, group = _gather(pipeline, images, labels, groups)
    held_out = _held_out(one_per_image(folds, "folds", len(grains)), label, group)

    probabilities = np.zeros((len(grains), len(classes)))
    described = None
    for is_test in progress(
        held_out, total=len(held_out), description="Folds", enabled=model.verbose
    ):
        train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
        fit = _fit(pipeline, grains, label, group, train, described)
        described = None if recipe.turn_pixels else fit.described
        columns = np.searchsorted(classes, fit.trained.svm.classes_)
        probabilities[np.ix_(test, columns)] = fit.predict_proba(fit.trained, test)
        if on_fold is not None:
            on_fold(fit, test)
    return OutOfFold(classes, probabilities)


def fit_all(
    model: PollenClassifier,
    images: Iterable[ImageLike],
    labels: ArrayLike,
    groups: ArrayLike | None = None,
) -> Fit:
    """Fit `model` as its `fit` does, but keep the network's output for further models."""
    classes, _ = encode_labels(labels)
    pipeline = model.pipeline()
    grains, label, group = _gather(pipeline, images, labels, groups)
    fit = _fit(pipeline, grains, label, group, np.arange(len(grains)), described=None)
    model.trained_, model.classes_ = fit.trained, classes
    return fit


def predict_each(
    pipeline: Pipeline, models: Sequence[Trained], images: Sequence[ImageLike]
) -> list[NDArray[np.float64]]:
    """Return the probabilities of models that share their views, running the network once."""
    quiet, blocks = replace(pipeline, verbose=False), []
    with progress(total=len(images), description="Predicting", enabled=pipeline.verbose) as bar:
        for grains in square_batches(images, pipeline.recipe.size, _BLOCK, pipeline.n_threads):
            described = quiet.describe(grains, models[0].codebook.views, n_poses=1)
            rows = np.arange(len(grains))
            blocks.append([quiet.predict_proba(trained, described, rows) for trained in models])
            bar.update(len(grains))
    return [np.concatenate(of_model) for of_model in zip(*blocks, strict=True)]


def _gather(
    pipeline: Pipeline, images: Iterable[ImageLike], labels: ArrayLike, groups: ArrayLike | None
) -> tuple[Squares, NDArray, NDArray]:
    grains = shrink_all(images, pipeline.recipe.size, pipeline.n_threads)
    n = len(grains)
    label = one_per_image(labels, "labels", n)
    return grains, label, np.arange(n) if groups is None else one_per_image(groups, "groups", n)


def _fit(
    pipeline: Pipeline,
    grains: Squares,
    labels: NDArray,
    groups: NDArray,
    training: NDArray[np.intp],
    described: Description | None,
) -> Fit:
    views = pipeline.find_views(grains[training])
    if described is None:
        described = pipeline.describe(grains, views, pipeline.recipe.n_poses)
    trained = pipeline.train(described, views, training, labels, groups)
    return Fit(pipeline, grains, labels, groups, described, training, trained)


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
