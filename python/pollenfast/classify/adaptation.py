"""Self-training: guessing labels for rows of a new domain, so that they can be trained on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .hyperplanes import Choices, margins_of, solve

# Each round keeps this share of each class's guesses, the surest first, and trains on them.
_KEPT_SHARES = (0.3, 0.5, 0.7, 0.8)
# Strong shrinkage leans least on what is particular to the old domain.
_CHOICES = Choices(Cs=(1.0,), shrinkages=(0.6,), class_weight="balanced")
_OFFSET_STEPS = 5


class Guesses(NamedTuple):
    """Which unlabelled rows to train on, and as which class."""

    rows: NDArray[np.intp]
    classes: NDArray[np.intp]


def guess_classes(X: NDArray, y: NDArray[np.intp], unlabelled: NDArray) -> Guesses:
    """Label the surest of the `unlabelled` rows with the classes `y`, numbered from 0, of X.

    The new domain's offset is taken from each row to its guessed class, never from one domain's
    mean to the other's, so the classes may be there in other proportions, or not at all.
    """
    centres = _centres(X, y)
    guesses = Guesses(*np.empty((2, 0), dtype=np.intp))
    for share in _KEPT_SHARES:
        rows, classes = np.vstack([X, unlabelled[guesses.rows]]), np.append(y, guesses.classes)
        svm = next(solve(rows, classes, _CHOICES))
        margins = margins_of(unlabelled, svm.coef, svm.intercept)
        for _ in range(0 if len(guesses.rows) else _OFFSET_STEPS):
            offset = (unlabelled - centres[margins.argmax(axis=1)]).mean(axis=0)
            margins = margins_of(unlabelled - offset, svm.coef, svm.intercept)
        guesses = _surest(margins, share)
    return guesses


def complete(
    unlabelled: NDArray, guesses: Guesses, known: NDArray, y: NDArray[np.intp], columns: NDArray
) -> NDArray:
    """Return the guessed rows with the run of `columns` that they lack, as their class's mean."""
    rows, means = unlabelled[guesses.rows], _centres(known, y)[guesses.classes]
    at = columns[0] if len(columns) else 0
    return np.hstack([rows[:, :at], means, rows[:, at:]])


def _centres(X: NDArray, y: NDArray[np.intp]) -> NDArray:
    return np.stack([X[y == c].mean(axis=0) for c in range(y.max() + 1)])


def _surest(margins: NDArray[np.float64], share: float) -> Guesses:
    best = margins.argmax(axis=1)
    second, first = np.sort(margins, axis=1)[:, -2:].T
    order = np.argsort(second - first, kind="stable")
    by_class = (order[best[order] == c] for c in range(margins.shape[1]))
    rows = np.concatenate([rows[: round(share * len(rows))] for rows in by_class])
    return Guesses(rows, best[rows])
