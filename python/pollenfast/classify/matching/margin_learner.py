"""The classifier of new classes, on what the source classifiers say of each image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from .machines import Machines, one_against_rest

# The kernel is exp(this · (cosine − 1)); chosen on transfer among the source classes.
_SHARPNESS = 1.0

Descriptions = NDArray[np.float64]
"""(n_images, n_kinds, n_sources); the kinds are margins and, perhaps, match scores."""


class MarginLearner(NamedTuple):
    """Gaussian-kernel SVMs on the directions of descriptions from the examples' mean."""

    centre: NDArray[np.float64]
    examples: NDArray[np.float64]
    machines: Machines

    def margins(self, descriptions: Descriptions) -> NDArray[np.float64]:
        """Return (n_images, n_classes)."""
        return self.machines.margins(_kernel(_directions(descriptions, self.centre), self.examples))


def fit_learner(
    descriptions: Descriptions, y: NDArray, C: float, n_threads: int | None = None
) -> MarginLearner:
    """Train on one or more examples of each class."""
    centre = descriptions.mean(axis=0)
    examples = _directions(descriptions, centre)
    machines = one_against_rest(_kernel(examples, examples), y, C, n_threads)
    return MarginLearner(centre, examples, machines)


def _directions(descriptions: Descriptions, centre: NDArray[np.float64]) -> NDArray[np.float64]:
    """Unit rows, in which each kind has an equal share."""
    n_images, n_kinds, n_sources = descriptions.shape
    kinds = normalize((descriptions - centre).reshape(-1, n_sources))
    return kinds.reshape(n_images, -1) / np.sqrt(n_kinds)


def _kernel(rows: NDArray[np.float64], examples: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(_SHARPNESS * (rows @ examples.T - 1))
