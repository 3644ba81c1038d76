"""The whole pipeline as a scikit-learn estimator."""

import os
from collections.abc import Iterable, Sized
from dataclasses import replace
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from ..features.network import Network
from ..features.placement import choose_placement
from ..features.weights import WeightsPath
from ..io.model_file import StoredModel, write_model
from ..io.progress import progress
from ..io.squares import ImageLike, Squares, shrink, shrink_all, square_batches
from .pipeline import Pipeline, Trained
from .recipe import PRESETS, Recipe, find_recipe
from .storage import restore, store
from .svm import encode_labels

# Grains predicted together: enough to keep every thread busy, few enough to keep memory flat.
_PREDICTION_BLOCK = 256


class PollenClassifier(ClassifierMixin, BaseEstimator):
    """Identify grains by spatially aware coding of a pretrained network's patches.

    Alignment, patch features, an exemplar dictionary, spatially weighted codes, pooling, and a
    linear SVM with probabilities. Images are arrays or paths, each of one roughly centred grain.

    Parameters
    ----------
    preset : "default", "paper" (Kong, Punyasena and Fowlkes, 2016), or a `Recipe`
    backbone : "convnext_tiny", "resnet18", "resnet50", "vgg16" or "vgg19"; None is the preset's
    weights : a safetensors or .pth file; None takes the weights from the Hugging Face hub
    n_threads : None uses the CPUs that this process may use
    random_state : an integer that seeds the training poses and the sample of patches
    verbose : whether to show progress bars on a terminal
    device : "auto", "cpu" or "cuda". A fitted model belongs to neither, and predicts on both

    Attributes
    ----------
    classes_ : (n_classes,), sorted
    trained_ : the recipe, the hash of the weights, the exemplars and the SVM

    Examples
    --------
    >>> from pollenfast.workflows.drawing import draw_grains
    >>> drawn = draw_grains(n_per_kind=3, seed=0)
    >>> model = PollenClassifier().fit(drawn.images, drawn.labels)
    >>> model.score(drawn.images, drawn.labels)
    1.0
    """

    def __init__(
        self,
        preset: str | Recipe = "default",
        backbone: str | None = None,
        weights: WeightsPath | None = None,
        n_threads: int | None = None,
        random_state: int = 0,
        verbose: bool = False,
        device: str = "auto",
    ) -> None:
        self.preset = preset
        self.backbone = backbone
        self.weights = weights
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose
        self.device = device

    def fit(
        self, images: Iterable[ImageLike], labels: ArrayLike, groups: ArrayLike | None = None
    ) -> Self:
        """Train; images that share one of `groups` are held out together to calibrate."""
        classes, _ = encode_labels(labels)
        pipeline = self.pipeline()
        grains = shrink_all(images, pipeline.recipe.size, self.n_threads)
        label = one_per_image(labels, "labels", len(grains))
        everyone = np.arange(len(grains))
        group = everyone if groups is None else one_per_image(groups, "groups", len(grains))

        views = pipeline.find_views(grains)
        described = pipeline.describe(grains, views, pipeline.recipe.n_poses)
        self.trained_: Trained = pipeline.train(described, views, everyone, label, group)
        self.classes_ = classes
        return self

    def predict_proba(self, images: Iterable[ImageLike]) -> NDArray[np.float64]:
        """Return probabilities, (n_images, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        trained = self.trained_
        pipeline = replace(self._pipeline(trained.recipe, trained.weights_sha256), verbose=False)
        blocks = [np.empty((0, len(self.classes_)))]
        total = len(images) if isinstance(images, Sized) else None
        with progress(total=total, description="Predicting", enabled=self.verbose) as bar:
            size = trained.recipe.size
            for grains in square_batches(images, size, _PREDICTION_BLOCK, self.n_threads):
                described = pipeline.describe(grains, trained.codebook.views, n_poses=1)
                blocks.append(pipeline.predict_proba(trained, described, np.arange(len(grains))))
                bar.update(len(grains))
        return np.concatenate(blocks)

    def predict(self, images: Iterable[ImageLike]) -> NDArray:
        """Return the most probable class of each image."""
        best = self.predict_proba(images).argmax(axis=1)
        return self.classes_[best]

    def shrink(self, image: ImageLike) -> Squares:
        """Return the small 8-bit square to which the model first reduces this image.

        It gives the same results as the image itself, so it can be kept instead. The model need
        not be fitted, and any thread may call this.
        """
        fitted = hasattr(self, "trained_")
        recipe = self.trained_.recipe if fitted else find_recipe(self.preset, self.backbone)
        return shrink(image, recipe.size)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `pollenfast.load` reads."""
        check_is_fitted(self)
        write_model(path, store(self.trained_, int(self.random_state)))

    @classmethod
    def from_stored(
        cls, stored: StoredModel, weights: WeightsPath | None = None, device: str = "auto"
    ) -> Self:
        """Rebuild a model from its file's content, checking that the weights are its own."""
        trained, seed = restore(stored)
        recipe = trained.recipe
        same = (name for name in PRESETS if find_recipe(name, recipe.backbone) == recipe)
        model = cls(next(same, recipe), recipe.backbone, weights, random_state=seed, device=device)
        model._pipeline(recipe, trained.weights_sha256)
        model.trained_, model.classes_ = trained, trained.svm.classes_
        return model

    def pipeline(self) -> Pipeline:
        """Return the untrained stages that the parameters describe, with the network loaded."""
        return self._pipeline(find_recipe(self.preset, self.backbone), sha256=None)

    def _pipeline(self, recipe: Recipe, sha256: str | None) -> Pipeline:
        check_scalar(self.random_state, "random_state", Integral, min_val=0)
        if self.n_threads is not None:
            check_scalar(self.n_threads, "n_threads", Integral, min_val=1)
        placement = choose_placement(self.device)
        network = Network(
            recipe.backbone, recipe.layers, self.weights, sha256, self.n_threads, placement
        )
        return Pipeline(recipe, network, self.random_state, self.n_threads, self.verbose)


def one_per_image(values: ArrayLike, name: str, n_images: int) -> NDArray:
    """Return the values as a vector, having checked that each image has one."""
    vector = np.asarray(values)
    if vector.shape != (n_images,):
        raise ValueError(
            f"{name} must have one value for each of {n_images} images, got shape {vector.shape}"
        )
    return vector
