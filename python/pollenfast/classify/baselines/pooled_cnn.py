"""A network's pooled output with a linear SVM."""

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from ...features.backbones import find_backbone
from ...features.patches import PatchExtractor
from ...features.weights import WeightsPath
from .svm_baseline import SVMBaseline


class PooledCNNClassifier(SVMBaseline):
    """Average a layer's patches over the image, standardise each channel, and fit a linear SVM.

    Parameters
    ----------
    backbone, size, weights, n_threads : as in `PatchExtractor`
    layer : None is the backbone's deepest
    C : as in `LinearSVM`

    Attributes
    ----------
    classes_, scaler_, svm_

    Examples
    --------
    >>> images, labels = [np.eye(40), np.tri(40)], ["line", "wedge"]
    >>> PooledCNNClassifier("resnet18", size=32).fit(images, labels).predict(images).tolist()
    ['line', 'wedge']
    """

    def __init__(
        self,
        backbone: str = "convnext_tiny",
        layer: str | None = None,
        *,
        size: int = 128,
        C: float = 0.01,
        weights: WeightsPath | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.backbone = backbone
        self.layer = layer
        self.size = size
        self.C = C
        self.weights = weights
        self.n_threads = n_threads

    def _extractor(self) -> PatchExtractor:
        layer = self.layer or list(find_backbone(self.backbone).layers)[-1]
        return PatchExtractor(self.backbone, layer, self.size, None, self.weights, self.n_threads)

    def _fit_pooling(self, patches: NDArray[np.float32]) -> None:
        self.scaler_ = StandardScaler().fit(patches.mean(axis=1))

    def _pool(self, patches: NDArray[np.float32]) -> NDArray[np.floating]:
        return self.scaler_.transform(patches.mean(axis=1))
