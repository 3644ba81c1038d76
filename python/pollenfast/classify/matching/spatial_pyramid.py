"""Spatial pyramid matching (Lazebnik, Schmid and Ponce, 2006), and its class-summed form."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state, check_scalar

from ...coding.transformers.vector_quantisation import VectorQuantisationCoder
from ..pyramid_features import PyramidFeatures
from .base import HistogramMatcher
from .histograms import Vocabulary, class_means
from .intersection import intersection_kernel
from .machines import check_cost, one_against_rest
from .pictures import pictures

# The words are learnt from this many images, at most, which are held in memory together.
_VOCABULARY_IMAGES = 512


class _PyramidMatcher(HistogramMatcher):
    def __init__(
        self,
        n_words: int = 200,
        *,
        n_levels: int = 3,
        power: float = 0.5,
        side: int = 300,
        step: int = 4,
        patch: int = 24,
        contrast: float = 0.025,
        random_state: int | np.random.RandomState | None = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_words = n_words
        self.n_levels = n_levels
        self.power = power
        self.side = side
        self.step = step
        self.patch = patch
        self.contrast = contrast
        self.random_state = random_state
        self.n_threads = n_threads

    def learn_vocabulary(self, images: list[Any]) -> Vocabulary:
        """Return the words that `fit` would learn from these images, to share between trials."""
        check_scalar(self.n_words, "n_words", Integral, min_val=1)
        if not (isinstance(self.power, Real) and 0 < float(self.power) <= 1):
            raise ValueError(f"power must be above 0 and at most 1, but is {self.power!r}")
        rng = check_random_state(self.random_state)
        counts = PyramidFeatures(
            VectorQuantisationCoder(self.n_words, random_state=rng, n_threads=self.n_threads),
            step=self.step,
            patch=self.patch,
            contrast=self.contrast,
            pooling="sum",
            n_levels=self.n_levels,
            norm=None,
            random_state=rng,
            n_threads=self.n_threads,
        )
        drawn = sorted(rng.permutation(len(images))[:_VOCABULARY_IMAGES].tolist())
        batches = pictures(images, self.side, self.n_threads, drawn)
        counts.fit(picture for batch in batches for picture in batch)
        return Vocabulary(counts, self.side, self.power)


class SpatialPyramidClassifier(_PyramidMatcher):
    """One-against-rest SVMs on the intersection of pyramids of visual-word histograms.

    Parameters
    ----------
    n_words : the size of the vocabulary, which k-means learns from dense SIFT
    C : the weight of the hinge loss; an image's kernel with itself is 1
    n_levels : 3 gives grids of 1 × 1, 2 × 2 and 4 × 4 cells, weighted ¼, ¼ and ½
    power : in (0, 1]; each weighted bin is raised to it, and 1 is the paper's kernel
    side : each image is shrunk or enlarged until its longer side has this many pixels, up to 2,048
    step, patch, contrast : as for `dense_sift`, on the resized image
    random_state : seeds the vocabulary
    n_threads : None uses every CPU that this process may

    Attributes
    ----------
    classes_ : (n_classes,)
    vocabulary_ : `vocabulary_.histograms(images)` gives rows for `intersection_kernel`
    histograms_, y_ : the training images' rows, and their classes as indices into `classes_`
    machines_ : the SVMs' `dual_coef` and `intercept`

    Examples
    --------
    >>> bars = np.tile([0, 0, 1, 1], (40, 10))
    >>> model = SpatialPyramidClassifier(8).fit([bars, bars.T], ["upright", "level"])
    >>> model.predict([bars[:30]]).tolist()
    ['upright']
    """

    def __init__(
        self,
        n_words: int = 200,
        *,
        C: float = 10.0,
        n_levels: int = 3,
        power: float = 0.5,
        side: int = 300,
        step: int = 4,
        patch: int = 24,
        contrast: float = 0.025,
        random_state: int | np.random.RandomState | None = 0,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(
            n_words,
            n_levels=n_levels,
            power=power,
            side=side,
            step=step,
            patch=patch,
            contrast=contrast,
            random_state=random_state,
            n_threads=n_threads,
        )
        self.C = C

    def _fit(self, images: list[Any], y: NDArray[np.intp], classes: NDArray) -> None:
        check_cost(self.C)
        vocabulary = self.learn_vocabulary(images)
        histograms = vocabulary.histograms(images, n_threads=self.n_threads)
        gram = intersection_kernel(histograms, n_threads=self.n_threads)
        self.machines_ = one_against_rest(gram, y, self.C, self.n_threads)
        self.vocabulary_, self.histograms_, self.y_ = vocabulary, histograms, y

    def match(self, rows: NDArray[np.float32]) -> NDArray[np.floating]:
        """Return `class_scores` for histograms from `vocabulary_`."""
        kernel = intersection_kernel(rows, self.histograms_, n_threads=self.n_threads)
        return self.machines_.margins(kernel)


class ClassSummedClassifier(_PyramidMatcher):
    """Score each class by the intersection of an image's pyramid with the class's mean pyramid.

    There is no SVM, and the model does not grow with the training images. The parameters are those
    of `SpatialPyramidClassifier`, less `C`.

    Attributes
    ----------
    classes_, vocabulary_ : as for `SpatialPyramidClassifier`
    means_ : (n_classes, n_bins)
    """

    def _fit(self, images: list[Any], y: NDArray[np.intp], classes: NDArray) -> None:
        vocabulary = self.learn_vocabulary(images)
        histograms = vocabulary.histograms(images, n_threads=self.n_threads)
        self.vocabulary_, self.means_ = vocabulary, class_means(histograms, y)

    def match(self, rows: NDArray[np.float32]) -> NDArray[np.floating]:
        """Return `class_scores` for histograms from `vocabulary_`."""
        return intersection_kernel(rows, self.means_, n_threads=self.n_threads)
