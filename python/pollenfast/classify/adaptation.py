"""Self-training: guessing labels for rows of a new domain, so that they can be trained on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .hyperplanes import Choices, margins_of, solve
from .novelty import strangeness

# Each round keeps this share of each class's guesses, the surest first, and trains on them.
_KEPT_SHARES = (0.3, 0.5, 0.7, 0.8)
# Strong shrinkage leans least on what is particular to the old domain.
_CHOICES = Choices(Cs=(1.0,), shrinkages=(0.6,), class_weight="balanced")
_OFFSET_STEPS = 5
# A row this many times as far from its class as the median row is debris or another taxon.
_FURTHEST = 1.7


class Guesses(NamedTuple):
    """Which unlabelled rows to train on, and as which class."""

    rows: NDArray[np.intp]
    classes: NDArray[np.intp]


def guess_classes(X: NDArray, y: NDArray[np.intp], unlabelled: NDArray) -> Guesses:
    """Label the surest of the `unlabelled` rows with the classes `y`, numbered from 0, of X.

    The new domain's offset is taken from each row to its guessed class, never from one domain's
    mean to the other's, so the classes may be there in other proportions, or not at all.
    """
    margins, kin = _first_look(X, y, unlabelled)
    for share in _KEPT_SHARES[:-1]:
        rows, classes = _surest(margins, share)
        svm = next(solve(np.vstack([X, unlabelled[kin[rows]]]), np.append(y, classes), _CHOICES))
        margins = margins_of(unlabelled[kin], svm.coef, svm.intercept)
    rows, classes = _surest(margins, _KEPT_SHARES[-1])
    return Guesses(kin[rows], classes)


def complete(
    unlabelled: NDArray, guesses: Guesses, known: NDArray, y: NDArray[np.intp], columns: NDArray
) -> NDArray:
    """Return the guessed rows with the run of `columns` that they lack, as their class's mean."""
    rows, means = unlabelled[guesses.rows], _centres(known, y)[guesses.classes]
    at = columns[0] if len(columns) else 0
    return np.hstack([rows[:, :at], means, rows[:, at:]])


def _first_look(
    X: NDArray, y: NDArray[np.intp], unlabelled: NDArray
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Take the offset away; return the margins and indices of the rows then near their class."""
    svm, centres, moved = next(solve(X, y, _CHOICES)), _centres(X, y), unlabelled
    for _ in range(_OFFSET_STEPS):
        best = margins_of(moved, svm.coef, svm.intercept).argmax(axis=1)
        moved = unlabelled - (unlabelled - centres[best]).mean(axis=0)
    margins = margins_of(moved, svm.coef, svm.intercept)
    assert svm.whitening is not None
    scores = strangeness(svm.whitening, svm.whitening.distances(moved, margins.argmax(axis=1)))
    kin = np.flatnonzero(scores <= _FURTHEST * np.median(scores))
    return margins[kin], kin


def _centres(X: NDArray, y: NDArray[np.intp]) -> NDArray:
    return np.stack([X[y == c].mean(axis=0) for c in range(y.max() + 1)])


def _surest(margins: NDArray[np.float64], share: float) -> Guesses:
    best = margins.argmax(axis=1)
    second, first = np.sort(margins, axis=1)[:, -2:].T
    order = np.argsort(second - first, kind="stable")
    by_class = (order[best[order] == c] for c in range(margins.shape[1]))
    rows = np.concatenate([rows[: round(share * len(rows))] for rows in by_class])
    return Guesses(rows, best[rows])
