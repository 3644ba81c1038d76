"""From margins to probabilities, and the confidence below which a row is unknown."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

# An SVM's margins are of order 1, so the best factor lies well inside this range.
_LOG_SHARPNESS_BOUNDS = (-5.0, 5.0)
_TINY = 1e-300

LEAST_THRESHOLD = 0.5
"""Below this, the other classes together are likelier than the best one."""
# With two classes no confidence is below one half: a stranger's only comes close to it.
_LEAST_THRESHOLD_OF_TWO = 0.6
# A grain this likely to be right keeps its label, however easy the training set was.
_GREATEST_THRESHOLD = 0.9

Familiarity = NDArray[np.float64] | float


def deal_folds(y: NDArray[np.intp], groups: NDArray, n_folds: int) -> NDArray[np.intp]:
    """Return each row's fold, dealing the groups out in turn, class after class.

    Unlike scikit-learn's stratified splitters, it takes classes with fewer groups than folds.
    """
    _, first_row, group = np.unique(groups, return_index=True, return_inverse=True)
    fold = np.empty(len(first_row), dtype=np.intp)
    fold[np.lexsort((first_row, y[first_row]))] = np.arange(len(first_row)) % n_folds
    return fold[group]


def probabilities(
    margins: NDArray[np.floating], sharpness: float, familiarity: Familiarity = 1.0
) -> NDArray[np.float64]:
    """Return softmax(sharpness · margins), evened out as far as each row is unfamiliar."""
    known = np.reshape(familiarity, (-1, 1))
    return known * special.softmax(sharpness * margins, axis=1) + (1 - known) / margins.shape[1]


def losses(
    margins: NDArray[np.floating],
    y: NDArray[np.intp],
    n_trials: int,
    sharpness: float,
    familiarity: Familiarity = 1.0,
) -> NDArray[np.float64]:
    """Return each row's log loss.

    As in Platt's method, the labels are softened by the chance of an error after `n_trials`
    independent successes, so that a few rows without one do not give certainty.
    """
    doubt = 1 / (n_trials + 2)
    p = probabilities(margins, sharpness, familiarity)
    right = y[:, None] == np.arange(p.shape[1])
    return -(1 - doubt) * np.log(p[right] + _TINY) - doubt * np.log(p.sum(1, where=~right) + _TINY)


def fit_sharpness(
    margins: NDArray[np.floating],
    y: NDArray[np.intp],
    n_trials: int,
    familiarity: Familiarity = 1.0,
) -> float:
    """Return the sharpness with the least mean of `losses`."""

    def loss(log_sharpness: float) -> float:
        return float(losses(margins, y, n_trials, np.exp(log_sharpness), familiarity).mean())

    return float(np.exp(optimize.minimize_scalar(loss, bounds=_LOG_SHARPNESS_BOUNDS).x))


def fit_threshold(held_out: NDArray[np.float64], share: float) -> float:
    """Return the confidence that `share` of these rows of probabilities fall short of."""
    least = _LEAST_THRESHOLD_OF_TWO if held_out.shape[1] == 2 else LEAST_THRESHOLD
    found = np.quantile(held_out.max(axis=1), share, method="lower") if share else least
    return round(float(np.clip(found, least, _GREATEST_THRESHOLD)), 2)
