"""Whitening by the shrunk within-class covariance, as in linear discriminant analysis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

# No feature's spread counts as less than this share of the mean spread. An atom that training
# hardly used would otherwise be magnified without bound.
_MIN_SPREAD = 0.1


@dataclass(frozen=True, eq=False)
class Projection:
    """The map x → (x − mean) @ matrix."""

    mean: NDArray[np.floating]
    matrix: NDArray[np.floating]

    def __call__(self, X: NDArray[np.floating]) -> NDArray[np.floating]:
        return (X - self.mean) @ self.matrix


def whiten_within_classes(
    X: NDArray[np.floating], y: NDArray[np.intp], shrinkage: float
) -> Projection:
    """Whiten the spread within classes, and keep the directions in which their means differ.

    With each feature scaled to unit variance, and W the covariance of the rows about their
    class's mean, the covariance used is (1 − shrinkage)·W + shrinkage·I. The result has one column
    a class at most, and gives the rows a mean squared length of 1.
    """
    mean, spread = X.mean(axis=0), X.std(axis=0)
    spread = np.maximum(spread, _MIN_SPREAD * spread.mean() or 1)
    classes, y = np.unique(y, return_inverse=True)
    scaled = (X - mean) / spread
    centres = np.stack([scaled[y == c].mean(axis=0) for c in range(len(classes))])
    residuals = scaled - centres[y]
    covariance = (residuals.T @ residuals) * ((1 - shrinkage) / len(X))
    covariance[np.diag_indices_from(covariance)] += shrinkage

    factor = linalg.cholesky(covariance, lower=True, overwrite_a=True)
    basis, _ = np.linalg.qr(linalg.solve_triangular(factor, centres.T, lower=True))
    # The centres are taken about their own mean, so they span one direction fewer than they number.
    matrix = linalg.solve_triangular(factor, basis[:, : len(classes) - 1], lower=True, trans="T")
    length = np.sqrt(np.square(scaled @ matrix).sum(axis=1).mean()) or 1
    return Projection(mean, matrix / (spread[:, None] * length))
