"""What `LinearSVM` chooses for itself, and the options that steer it."""

import numpy as np
import pytest

from pollenfast import LinearSVM
from pollenfast.classify.whitening import Scatter
from tests.classify.test_svm import blobs


def test_the_shrinkage_falls_where_the_classes_differ_across_correlated_noise():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = 10 * rng.normal(size=(200, 1)) + rng.normal(size=(200, 2)) + np.outer(y, [6, 0])
    assert LinearSVM(shrinkage=(1.0, 0.001)).fit(X, y).shrinkage_ == 0.001


def test_the_shrinkage_rises_where_few_rows_have_independent_noise():
    svm = LinearSVM(shrinkage=(1e-4, 0.9)).fit(*blobs(60, n_features=38))
    assert svm.shrinkage_ == 0.9


def test_c_rises_only_where_it_helps():
    X, y = blobs(300)
    assert LinearSVM(C=(100, 10)).fit(X, y).C_ == 10
    assert LinearSVM(C=(1e-5, 10)).fit(X + 10, y).C_ == 10


def test_the_chosen_setting_is_trained_as_if_it_had_been_given():
    X, y = blobs(90)
    chosen = LinearSVM((1, 0.1), (0.1, 0.5)).fit(X, y)
    given = LinearSVM(chosen.C_, chosen.shrinkage_).fit(X, y)
    np.testing.assert_allclose(chosen.predict_proba(X), given.predict_proba(X))


@pytest.mark.parametrize("shrinkage", [None, 0.3])
def test_balance_keeps_a_rare_class_from_being_swamped(shrinkage):
    X, y = blobs(900)
    kept = (y > 0) | (np.arange(900) < 24)
    rare = blobs(900, seed=1)[0][y == 0]
    plain, balanced = (
        np.mean(LinearSVM(1, shrinkage, weight).fit(X[kept], y[kept]).predict(rare) == 0)
        for weight in (None, "balanced")
    )
    assert balanced > plain + 0.1


def test_rejection_evens_out_a_far_row_and_keeps_its_class():
    X, y = blobs(300)
    far = 30 * np.eye(5)[:3]
    plain, wary = (LinearSVM(shrinkage=0.3, reject=reject).fit(X, y) for reject in (0, 0.05))
    assert plain.predict_proba(far).max(axis=1).min() > 0.99
    np.testing.assert_allclose(wary.predict_proba(far), 1 / 3, atol=0.01)
    assert wary.predict_proba(far).argmax(axis=1).tolist() == [0, 1, 2]


def test_about_the_stated_share_of_known_rows_is_rejected():
    def spaced(n, seed):
        X, y = blobs(n, 8, 12, seed)
        return X + 6 * np.eye(12)[y], y

    svm = LinearSVM(shrinkage=0.3, reject=0.05).fit(*spaced(800, 0))
    confidence = svm.predict_proba(spaced(4000, 1)[0]).max(axis=1)
    assert 0.01 < np.mean(confidence < svm.threshold_) < 0.07


def test_probabilities_are_calibrated_on_the_typical_rows():
    X, y = blobs(600)
    noisy = X + 2 * np.random.default_rng(2).normal(size=X.shape)
    data = np.vstack([X, noisy]), np.tile(y, 2), np.tile(np.arange(600), 2)
    new, truth = blobs(3000, seed=1)
    marked, unmarked = (
        abs(svm.predict_proba(new).max(axis=1).mean() - svm.score(new, truth))
        for svm in (LinearSVM().fit(*data, np.arange(1200) < 600), LinearSVM().fit(*data))
    )
    assert marked < 0.04 < 0.1 < unmarked


@pytest.mark.parametrize("shape", [(12, 40), (40, 12), (20, 20)])
def test_wide_and_tall_rows_are_whitened_as_by_the_inverse_covariance(shape):
    X, y = blobs(shape[0], n_features=shape[1])
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    centres = np.stack([scaled[y == c].mean(axis=0) for c in range(3)])
    residuals, centres = scaled - centres[y], centres - centres.mean(axis=0)
    covariance = 0.7 * residuals.T @ residuals / len(X) + 0.3 * np.eye(shape[1])
    directions = np.linalg.solve(covariance, centres[1:].T)
    products = scaled @ directions @ np.linalg.solve(centres[1:] @ directions, directions.T)
    expected = products @ scaled.T
    rows = Scatter(X, y).whitening(0.3)(X)
    np.testing.assert_allclose(rows @ rows.T, expected / expected.diagonal().mean(), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"C": ()}, "C"),
        ({"C": (1, -1)}, "C"),
        ({"C": np.nan}, "C"),
        ({"shrinkage": ()}, "shrinkage"),
        ({"shrinkage": (0.1, 0)}, "shrinkage"),
        ({"class_weight": "equal"}, "class_weight"),
        ({"reject": 0.1}, "reject"),
        ({"reject": 0.5, "shrinkage": 0.1}, "reject"),
        ({"reject": np.nan, "shrinkage": 0.1}, "reject"),
    ],
)
def test_a_bad_option_is_named(options, name):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        LinearSVM(**options).fit(*blobs(9))


def test_typical_needs_a_value_for_each_row():
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        LinearSVM().fit(*blobs(9), typical=[True, False])


def test_with_nothing_to_hold_out_the_threshold_is_one_half():
    assert LinearSVM(shrinkage=0.3, reject=0.07).fit(np.eye(3), list("abc")).threshold_ == 0.5
