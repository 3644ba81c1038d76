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
from ..features.size import grain_sizes
from ..features.weights import WeightsPath
from ..io.model_file import StoredModel, write_model
from ..io.progress import progress
from ..io.squares import (
    Crop,
    Crops,
    ImageLike,
    PixelSizes,
    Squares,
    crop,
    crop_all,
    crop_batches,
    shrink,
)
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
    threshold_ : a grain whose highest probability is below this should count as unknown
    uses_size_ : whether the training images had pixel sizes, which prediction then needs too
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
        self,
        images: Iterable[ImageLike],
        labels: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        pixel_size: PixelSizes = None,
        adapt_to: Iterable[ImageLike] | None = None,
    ) -> Self:
        """Train; images that share one of `groups` are held out together to calibrate.

        `pixel_size` is in µm, one number or one an image, and wins over the files' metadata.
        `adapt_to` is unlabelled images of the same taxa from the domain that will be predicted.
        If size is used, they carry their own: they are files with metadata, or come from `crop`.
        """
        encode_labels(labels)
        pipeline = self.pipeline()
        recipe = pipeline.recipe
        crops = crop_all(images, recipe.size, self.n_threads, pixel_size=pixel_size)
        grains, sizes = crops.squares, training_sizes(crops, recipe)
        label = one_per_image(labels, "labels", len(grains))
        everyone = np.arange(len(grains))
        group = everyone if groups is None else one_per_image(groups, "groups", len(grains))

        views = pipeline.find_views(grains)
        unlabelled = None
        if adapt_to is not None:
            others = crop_all(adapt_to, recipe.size, self.n_threads)
            if not len(others.squares):
                raise ValueError("adapt_to holds no image")
            their_sizes = None if sizes is None else measure(others, "adapt_to")
            unlabelled = pipeline.describe(others.squares, views, 1, their_sizes)
        described = pipeline.describe(grains, views, recipe.n_poses, sizes)
        return self.adopt(pipeline.train(described, views, everyone, label, group, unlabelled))

    def adopt(self, trained: Trained) -> Self:
        """Become the model that `Pipeline.train` has returned."""
        self.trained_ = trained
        self.classes_ = trained.svm.classes_
        self.threshold_ = trained.svm.threshold_
        self.uses_size_ = trained.uses_size
        return self

    def predict_proba(
        self, images: Iterable[ImageLike], *, pixel_size: PixelSizes = None
    ) -> NDArray[np.float64]:
        """Return probabilities, (n_images, n_classes), in the order of `classes_`.

        They are evened out for a grain that is unlike the training grains of its likeliest class.
        """
        check_is_fitted(self)
        trained = self.trained_
        pipeline = replace(self._pipeline(trained.recipe, trained.weights_sha256), verbose=False)
        blocks = [np.empty((0, len(self.classes_)))]
        total = len(images) if isinstance(images, Sized) else None
        with progress(total=total, description="Predicting", enabled=self.verbose) as bar:
            batches = crop_batches(
                images,
                trained.recipe.size,
                _PREDICTION_BLOCK,
                self.n_threads,
                pixel_size=pixel_size,
            )
            for number, crops in enumerate(batches):
                first, n = number * _PREDICTION_BLOCK, len(crops.squares)
                sizes = measure(crops, "images", first) if trained.uses_size else None
                described = pipeline.describe(crops.squares, trained.codebook.views, 1, sizes)
                blocks.append(pipeline.predict_proba(trained, described, np.arange(n)))
                bar.update(n)
        return np.concatenate(blocks)

    def predict(self, images: Iterable[ImageLike], *, pixel_size: PixelSizes = None) -> NDArray:
        """Return the most probable class of each image."""
        best = self.predict_proba(images, pixel_size=pixel_size).argmax(axis=1)
        return self.classes_[best]

    def shrink(self, image: ImageLike) -> Squares:
        """Return the small 8-bit square to which the model first reduces this image.

        Unless size is used, it gives the same results as the image itself, so it can be kept
        instead. The model need not be fitted, and any thread may call this.
        """
        return shrink(image, self._side())

    def crop(self, image: ImageLike, pixel_size: float | None = None) -> Crop:
        """Return what `shrink` does, together with its width in µm if that is known."""
        return crop(image, self._side(), pixel_size)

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
        return model.adopt(trained)

    def pipeline(self) -> Pipeline:
        """Return the untrained stages that the parameters describe, with the network loaded."""
        return self._pipeline(find_recipe(self.preset, self.backbone), sha256=None)

    def _side(self) -> int:
        fitted = hasattr(self, "trained_")
        return (self.trained_.recipe if fitted else find_recipe(self.preset, self.backbone)).size

    def _pipeline(self, recipe: Recipe, sha256: str | None) -> Pipeline:
        check_scalar(self.random_state, "random_state", Integral, min_val=0)
        if self.n_threads is not None:
            check_scalar(self.n_threads, "n_threads", Integral, min_val=1)
        placement = choose_placement(self.device)
        network = Network(
            recipe.backbone, recipe.layers, self.weights, sha256, self.n_threads, placement
        )
        return Pipeline(recipe, network, self.random_state, self.n_threads, self.verbose)


def training_sizes(crops: Crops, recipe: Recipe) -> NDArray[np.float32] | None:
    """Return the grains' sizes if the recipe takes them and any image has a pixel size."""
    used = recipe.size_weight and not np.isnan(crops.widths).all()
    return measure(crops, "images") if used else None


def measure(crops: Crops, name: str, first: int = 0) -> NDArray[np.float32]:
    """Return the grains' sizes, refusing an image that has no pixel size."""
    if len(missing := np.flatnonzero(np.isnan(crops.widths))):
        raise ValueError(
            f"{name}[{first + missing[0]}] has no pixel size, but training images have one, "
            "so size is a feature: give its pixel_size in µm"
        )
    return grain_sizes(*crops)


def one_per_image(values: ArrayLike, name: str, n_images: int) -> NDArray:
    """Return the values as a vector, having checked that each image has one."""
    vector = np.asarray(values)
    if vector.shape != (n_images,):
        raise ValueError(
            f"{name} must have one value for each of {n_images} images, got shape {vector.shape}"
        )
    return vector
