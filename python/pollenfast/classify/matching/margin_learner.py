"""The classifier of new classes, on what the source classifiers say of each image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from .machines import Machines, one_against_rest

# The kernel is exp(this · (cosine − 1)); the best of 0.3 to 4 on Caltech-101's tuning images.
_SHARPNESS = 2.0
# That kernel's weight beside match scores, which span a narrower range; the best of 0.03 to 0.3.
_WEIGHT_BESIDE_MATCHES = 0.1

Matrix = NDArray[np.floating]


class MarginLearner(NamedTuple):
    """Gaussian-kernel SVMs on the direction of an image's margins from the examples' mean."""

    centre: Matrix
    examples: Matrix
    machines: Machines

    def scores(self, margins: Matrix, matches: Matrix | None = None) -> Matrix:
        """Return (n, n_classes). `matches` is (n, n_examples), if the training had them."""
        directions = normalize(margins - self.centre)
        return self.machines.margins(_kernel(directions, self.examples, matches))


def fit_learner(
    margins: Matrix, matches: Matrix | None, y: NDArray, C: float, n_threads: int | None = None
) -> MarginLearner:
    """Train on the examples' (n, n_sources) margins and, perhaps, their (n, n) match scores."""
    centre = margins.mean(axis=0)
    examples = normalize(margins - centre)
    machines = one_against_rest(_kernel(examples, examples, matches), y, C, n_threads)
    return MarginLearner(centre, examples, machines)


def _kernel(directions: Matrix, examples: Matrix, matches: Matrix | None) -> Matrix:
    gaussian = np.exp(_SHARPNESS * (directions @ examples.T - 1))
    return gaussian if matches is None else matches + _WEIGHT_BESIDE_MATCHES * gaussian
