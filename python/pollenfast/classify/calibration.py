"""Temperature scaling: one factor that turns margins into probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

# An SVM's margins are of order 1, so the best factor lies well inside this range.
_LOG_SHARPNESS_BOUNDS = (-5.0, 5.0)


def deal_folds(y: NDArray[np.intp], groups: NDArray, n_folds: int) -> NDArray[np.intp]:
    """Return each row's fold, dealing the groups out in turn, class after class.

    Unlike scikit-learn's stratified splitters, it takes classes with fewer groups than folds.
    """
    _, first_row, group = np.unique(groups, return_index=True, return_inverse=True)
    fold = np.empty(len(first_row), dtype=np.intp)
    fold[np.lexsort((first_row, y[first_row]))] = np.arange(len(first_row)) % n_folds
    return fold[group]


def fit_sharpness(margins: NDArray[np.floating], y: NDArray[np.intp], n_trials: int) -> float:
    """Return the s under which softmax(s·margins) best predicts `y`.

    As in Platt's method, the labels are softened by the chance of an error after `n_trials`
    independent successes, so that a few rows without one do not give certainty.
    """
    doubt = 1 / (n_trials + 2)
    wrong = np.ones(margins.shape, dtype=bool)
    wrong[np.arange(len(y)), y] = False

    def loss(log_sharpness: float) -> float:
        log_p = special.log_softmax(np.exp(log_sharpness) * margins, axis=1)
        log_error = special.logsumexp(log_p, b=wrong, axis=1)
        return -float(np.mean((1 - doubt) * log_p[~wrong] + doubt * log_error))

    return float(np.exp(optimize.minimize_scalar(loss, bounds=_LOG_SHARPNESS_BOUNDS).x))
