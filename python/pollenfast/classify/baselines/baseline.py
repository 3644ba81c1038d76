"""What the baselines share: the way from images to patches, and from scores to labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from ...features.patches import Patches, PatchExtractor
from ...graphs.alignment import thumbnails
from ...io.squares import ImageLike, Squares, square_batches
from ..svm import encode_labels
from ..training import one_per_image

# Grains handled together: enough to keep every thread busy, few enough to keep memory flat.
BLOCK = 256


@dataclass(frozen=True, eq=False)
class GrainPatches:
    """All that a baseline takes from images. It is indexed by grain, as an array would be."""

    features: NDArray[np.float32]
    """(n_grains, n_patches, channels)."""
    positions: NDArray[np.float32]
    """(n_grains, n_patches, 2), in the square as the network saw it."""
    thumbnails: NDArray[np.float32]
    """(n_grains, 40, 40), from which the alignment is found."""

    @classmethod
    def of(cls, squares: Squares, patches: Patches) -> Self:
        """Sort the patches of these squares by grain."""
        n, channels = len(squares), patches.features.shape[1]
        features = patches.features.reshape(n, -1, channels)
        return cls(features, patches.positions.reshape(n, -1, 2), thumbnails(squares))

    @classmethod
    def join(cls, blocks: Iterable[Self]) -> Self:
        """Put blocks of grains one after another."""
        parts = [vars(block).values() for block in blocks]
        if not parts:
            raise ValueError("images is empty")
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `features`. With it, scikit-learn's cross-validation can split the grains."""
        return self.features.shape

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, grains: Any) -> Self:
        return type(self)(*(array[grains] for array in vars(self).values()))

    def blocks(self) -> Iterator[Self]:
        """Yield a few grains at a time."""
        return (self[start : start + BLOCK] for start in range(0, len(self), BLOCK))


Grains = Iterable[ImageLike] | GrainPatches


class Baseline(ClassifierMixin, BaseEstimator, ABC):
    """Classifies arrays or paths, each of one roughly centred grain, by one layer's patches."""

    n_threads: int | None

    def describe(self, images: Iterable[ImageLike]) -> GrainPatches:
        """Run the network, and return what every other method takes in place of the images.

        It needs no labels and no fitting, so one call serves all folds of a cross-validation.
        """
        return GrainPatches.join(self._blocks(images))

    def fit(self, images: Grains, labels: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train; where there are probabilities, `groups` are held out whole to calibrate them."""
        self._check_parameters()
        classes, indices = encode_labels(labels)
        grains = images if isinstance(images, GrainPatches) else self.describe(images)
        n = len(grains)
        group = np.arange(n) if groups is None else one_per_image(groups, "groups", n)
        with threadpool_limits(self.n_threads):
            self._fit(grains, one_per_image(indices, "labels", n), group)
        self.classes_ = classes
        return self

    def decision_function(self, images: Grains) -> NDArray[np.float64]:
        """Return scores, (n_images, n_classes), or for two classes the second one's lead."""
        scores = self._all_scores(images)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, images: Grains) -> NDArray:
        """Return the class of each image."""
        best = self._all_scores(images).argmax(axis=1)
        return self.classes_[best]

    def _all_scores(self, images: Grains) -> NDArray[np.float64]:
        check_is_fitted(self, "classes_")
        scores = [np.empty((0, len(self.classes_)))]
        for grains in self._blocks(images):
            with threadpool_limits(self.n_threads):
                scores.append(self._scores(grains))
        return np.concatenate(scores)

    def _blocks(self, images: Grains) -> Iterator[GrainPatches]:
        if isinstance(images, GrainPatches):
            yield from images.blocks()
            return
        extractor = self._extractor()
        for squares in square_batches(images, extractor.size, BLOCK, self.n_threads):
            yield GrainPatches.of(squares, extractor.transform(squares))

    @abstractmethod
    def _check_parameters(self) -> None:
        """Refuse a bad value of the method's own parameters, before the network runs."""

    @abstractmethod
    def _extractor(self) -> PatchExtractor: ...

    @abstractmethod
    def _fit(self, grains: GrainPatches, classes: NDArray[np.intp], groups: NDArray) -> None:
        """Train on classes numbered from 0."""

    @abstractmethod
    def _scores(self, grains: GrainPatches) -> NDArray[np.float64]:
        """Return (n_grains, n_classes), highest for the predicted class."""
