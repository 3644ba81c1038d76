"""Whitening by the shrunk within-class covariance, as in linear discriminant analysis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

# No feature's spread counts as less than this share of the mean spread. An atom that training
# hardly used would otherwise be magnified without bound.
_MIN_SPREAD = 0.1
# A direction in which the classes' means differ less than this, against the best, is rounding.
_MIN_SEPARATION = 1e-6


@dataclass(frozen=True, eq=False)
class Whitening:
    """The map x → (x − mean) / spread @ matrix, and where the classes lie."""

    mean: NDArray[np.floating]
    spread: NDArray[np.floating]
    matrix: NDArray[np.floating]
    """(n_features, n_classes − 1)."""
    centres: NDArray[np.floating]
    """(n_classes, n_features): each class's mean of (x − mean) / spread."""

    def __call__(self, X: NDArray[np.floating]) -> NDArray[np.floating]:
        return (X - self.mean) / self.spread @ self.matrix

    def distances(self, X: NDArray[np.floating], y: NDArray[np.intp]) -> NDArray[np.floating]:
        """Return (n, 2) squared distances to the centres `y`: whitened, and in every feature."""
        offsets = (X - self.mean) / self.spread - self.centres[y]
        return np.column_stack([np.square(v).sum(axis=1) for v in (offsets @ self.matrix, offsets)])


class Scatter:
    """The spread of rows within their classes, computed once for any number of shrinkages."""

    def __init__(self, X: NDArray[np.floating], y: NDArray[np.intp]) -> None:
        self._mean, spread = X.mean(axis=0), X.std(axis=0)
        self._spread = np.maximum(spread, _MIN_SPREAD * spread.mean() or 1)
        classes, self._y = np.unique(y, return_inverse=True)
        residuals = (X - self._mean) / self._spread
        self._centres = np.stack(
            [residuals[self._y == c].mean(axis=0) for c in range(len(classes))]
        )
        residuals -= self._centres[self._y]
        self._residuals = residuals
        # With fewer rows than features, Woodbury's identity needs only the rows' Gram matrix.
        self._wide = len(X) < X.shape[1]
        self._gram = residuals @ residuals.T if self._wide else residuals.T @ residuals

    def whitening(self, shrinkage: float) -> Whitening:
        """Whiten the spread within classes, and keep the directions in which their means differ.

        With each feature scaled to unit variance, and W the covariance of the rows about their
        class's mean, the covariance used is (1 − shrinkage)·W + shrinkage·I. The result gives the
        rows a mean squared length of 1.
        """
        centres = self._centres - self._centres.mean(axis=0)
        directions = self._solve(centres.T, shrinkage)
        # Taken about their own mean, the centres span one direction fewer than they number.
        separation, basis = (v[..., 1:] for v in np.linalg.eigh(centres @ directions))
        kept = separation > max(_MIN_SEPARATION * separation[-1], 0)
        matrix = directions @ (basis * kept / np.sqrt(np.where(kept, separation, 1)))
        rows = self._residuals @ matrix + (self._centres @ matrix)[self._y]
        length = np.sqrt(np.square(rows).sum(axis=1).mean()) or 1
        return Whitening(self._mean, self._spread, matrix / length, self._centres)

    def _solve(self, columns: NDArray[np.floating], shrinkage: float) -> NDArray[np.floating]:
        """Return the shrunk covariance's inverse times `columns`."""
        weight = (1 - shrinkage) / len(self._residuals)
        system = self._gram * weight
        system[np.diag_indices_from(system)] += shrinkage
        # The transpose is the same matrix, in the order that LAPACK factors in place.
        factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        if not self._wide:
            return linalg.cho_solve(factor, columns, check_finite=False)
        shares = linalg.cho_solve(factor, self._residuals @ columns, check_finite=False)
        return (columns - weight * (self._residuals.T @ shares)) / shrinkage
