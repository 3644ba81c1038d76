"""A linear support vector machine that gives probabilities."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import LinearSVC
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .calibration import deal_folds, fit_sharpness
from .whitening import whiten_within_classes

# One factor is fitted, so three folds give it rows enough, and each costs another fit.
_CALIBRATION_FOLDS = 3
_MAX_ITERATIONS = 10_000


class LinearSVM(ClassifierMixin, BaseEstimator):
    """One-against-rest linear SVMs, with probabilities softmax(sharpness_ · margins).

    The sharpness is fitted on margins of held-out rows. It is shared by all classes, so the most
    probable class is always the predicted one.

    Parameters
    ----------
    C : the weight of the squared hinge loss against ½‖w‖²
    shrinkage : if given, in (0, 1], the rows are first whitened by their within-class covariance,
        shrunk this far towards the features' variances, and reduced to the directions in which
        the classes' means differ. It needs dense rows, and memory for n_features² numbers.

    Attributes
    ----------
    classes_ : (n_classes,)
    coef_, intercept_ : (n_classes, n_features) and (n_classes,), or one row for two classes;
        they apply to the rows as given, whitened or not
    sharpness_ : the inverse of the softmax's temperature

    Examples
    --------
    >>> svm = LinearSVM().fit([[0], [1], [4], [5]], ["Pinus", "Pinus", "Picea", "Picea"])
    >>> svm.predict([[6]]).tolist()
    ['Picea']
    """

    def __init__(self, C: float = 1.0, shrinkage: float | None = None) -> None:
        self.C = C
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on rows X; those that share one of `groups` are held out together to calibrate."""
        if self.shrinkage is not None and not 0 < self.shrinkage <= 1:
            raise ValueError(f"shrinkage must be None or in (0, 1], got {self.shrinkage}")
        rows, _ = validate_data(
            self, X, y, accept_sparse=self._sparse_format(), dtype=[np.float64, np.float32]
        )
        self.classes_, classes = encode_labels(y)
        group = np.arange(len(classes)) if groups is None else column_or_1d(groups)
        check_consistent_length(classes, group)
        self.coef_, self.intercept_ = self._solve(rows, classes)
        self.sharpness_ = self._calibrate(rows, classes, group)
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return margins, (n, n_classes), or for two classes the second one's, (n,)."""
        margins = self.margins(X)
        return margins[:, 1] if len(self.classes_) == 2 else margins

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return probabilities, (n, n_classes), in the order of `classes_`."""
        return softmax(self.margins(X) * self.sharpness_, axis=1)

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the most probable class of each row."""
        best = self.margins(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.shrinkage is None
        return tags

    def _sparse_format(self) -> str | bool:
        return "csr" if self.shrinkage is None else False

    def margins(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return margins, (n, n_classes), for two classes as well."""
        check_is_fitted(self)
        rows = validate_data(self, X, accept_sparse=self._sparse_format(), reset=False)
        return _margins(rows, self.coef_, self.intercept_)

    def _solve(self, X: NDArray, y: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
        # The primal solver is Newton's method: it draws no random numbers, and large C suits it.
        svm = LinearSVC(C=self.C, dual=False, max_iter=_MAX_ITERATIONS)
        if self.shrinkage is None:
            svm.fit(X, y)
            return svm.coef_, svm.intercept_
        whiten = whiten_within_classes(X, y, self.shrinkage)
        svm.fit(whiten(X), y)
        coef = svm.coef_ @ whiten.matrix.T
        return coef, svm.intercept_ - coef @ whiten.mean

    def _calibrate(self, X: NDArray, y: NDArray[np.intp], groups: NDArray) -> float:
        folds = deal_folds(y, groups, _CALIBRATION_FOLDS)
        margins = np.full((len(y), len(self.classes_)), -np.inf)
        for fold in range(_CALIBRATION_FOLDS):
            train = np.flatnonzero(folds != fold)
            seen = np.unique(y[train])
            test = np.flatnonzero((folds == fold) & np.isin(y, seen))
            if len(seen) > 1 and len(test) > 0:
                margins[np.ix_(test, seen)] = _margins(X[test], *self._solve(X[train], y[train]))
        scored = np.isfinite(margins).any(axis=1)
        if not scored.any():
            # No class has a second group to hold out, so the softened labels alone set the limit.
            margins, scored = _margins(X, self.coef_, self.intercept_), ~scored
        trials = set(zip(groups[scored].tolist(), y[scored].tolist(), strict=True))
        return fit_sharpness(margins[scored], y[scored], len(trials))


def encode_labels(labels: ArrayLike) -> tuple[NDArray, NDArray[np.intp]]:
    """Return the sorted classes, of which there must be two, and each label's index among them."""
    column = column_or_1d(labels)
    # As objects, since NumPy turns a NaN among names into the name "nan".
    for i, label in enumerate(np.asarray(labels, dtype=object).ravel()):
        if label is None or (not isinstance(label, str) and str(label) in ("nan", "<NA>")):
            raise ValueError(f"every label must name a class, but labels[{i}] is {label}")
    if column.dtype.kind != "U":  # Names are classes, however few examples each has.
        check_classification_targets(column)
    classes, indices = np.unique(column, return_inverse=True)
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "none"
        raise ValueError(f"training needs at least two classes, but the labels have {found}")
    return classes, indices


def _margins(X: NDArray, coef: NDArray, intercept: NDArray) -> NDArray[np.float64]:
    """Return one column a class, although two classes share one hyperplane."""
    margins = X @ coef.T + intercept
    return np.hstack([-margins, margins]) if len(coef) == 1 else margins
