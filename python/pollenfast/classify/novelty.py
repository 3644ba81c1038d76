"""How far a row lies from its class, against how far held-out rows of the training set lay."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from .whitening import Whitening

# The distance in every feature counts as much as this many whitened directions. It is the weaker
# sign of another taxon, but with few classes it is the only sign of debris or a blank.
_PLAIN_WEIGHT = 8
# Familiarity at the limit, and the fall of its log-odds from the median row to there.
_AT_LIMIT, _FALL = 0.9, 4.0
# A handful of held-out rows can lie close together by chance; the limit is at least this × median.
_LEAST_REACH = 1.3
# Each whitened direction earns this share of known rows, since few directions catch few strangers.
_SHARE_A_DIRECTION = 0.01
# Some trace of the margins stays, so that even a stranger has a most probable class.
_LEAST_FAMILIARITY = 1e-6
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Novelty:
    """Familiarity is 1 / (1 + (distances · weights)^steepness / 9)."""

    whitening: Whitening
    weights: NDArray[np.float64]
    """(2,), for the two distances of `Whitening.distances`."""
    steepness: float
    reaches: NDArray[np.float64]
    """(n_classes, 2): the units of each class's distances; above 1 if it had few examples."""

    def distances(self, X: NDArray[np.floating], y: NDArray[np.intp]) -> NDArray[np.floating]:
        """Return the (n, 2) distances of rows to the classes `y`."""
        return self.whitening.distances(X, y) / self.reaches[y]

    def familiarity(self, distances: NDArray[np.floating]) -> NDArray[np.float64]:
        """Return, from 0 to 1, how much each row resembles the training rows of its class."""
        beyond = np.log(np.maximum(distances @ self.weights, _TINY))
        known = expit(logit(_AT_LIMIT) - self.steepness * beyond)
        return np.maximum(known, _LEAST_FAMILIARITY)


def share_to_reject(most: float, n_classes: int) -> float:
    """Return the share of known rows that is given up in order to catch strangers."""
    return min(most, _SHARE_A_DIRECTION * (n_classes - 1))


def strangeness(whitening: Whitening, distances: NDArray[np.floating]) -> NDArray[np.float64]:
    """Join the two distances of each row, each measured against its mean over these rows."""
    return distances @ _weights(whitening, distances) + _TINY


def _weights(whitening: Whitening, distances: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.array([whitening.matrix.shape[1], _PLAIN_WEIGHT]) / (distances.mean(axis=0) + _TINY)


def fit_novelty(
    whitening: Whitening, held_out: NDArray[np.float64], share: float, reaches: NDArray[np.float64]
) -> Novelty:
    """Set the limit so that `share` of the (n, 2) held-out distances lie beyond it."""
    weights, scores = _weights(whitening, held_out), strangeness(whitening, held_out)
    median = np.median(scores)
    limit = max(np.quantile(scores, 1 - share, method="higher"), _LEAST_REACH * median)
    return Novelty(whitening, weights / limit, float(_FALL / np.log(limit / median)), reaches)
