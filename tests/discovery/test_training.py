"""The SVMs that train together, against scikit-learn's, one at a time."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from pollenfast.discovery.scanning import thread_pool
from pollenfast.discovery.training import BIAS, C, Pool, solve_dual, train


def objective(w, b, X, y):
    return (w @ w + (b / BIAS) ** 2) / 2 + C * (np.maximum(0, 1 - y * (X @ w + b)) ** 2).sum()


@pytest.mark.parametrize(
    ("options", "gap"), [({}, 0.02), ({"tolerance": 0, "most_passes": 50}, 1e-4)]
)
def test_mining_reaches_the_optimum_over_all_negatives_outside_the_group(options, gap):
    rng = np.random.default_rng(0)
    world = rng.normal(1, 0.5, (3000, 100)).astype(np.float32)
    pool = Pool.centring(world.copy(), np.arange(3000) % 3 - 1)
    positives = [world[k] + rng.normal(0, 0.5, (n, 100)).astype("f") for k, n in ((1, 5), (2, 2))]
    with thread_pool(2) as workers:
        found = train(positives, np.arange(2), pool, workers, **options)
    for group, (w, b) in enumerate(zip(*found, strict=True)):
        X = np.vstack([positives[group], world[pool.groups != group]]) - pool.mean
        y = np.where(np.arange(len(X)) < len(positives[group]), 1, -1)
        svm = LinearSVC(C=C, intercept_scaling=BIAS, dual=False, tol=1e-8).fit(X, y)
        best = objective(svm.coef_[0], svm.intercept_[0], X, y)
        assert objective(w, b + w @ pool.mean, X, y) == pytest.approx(best, rel=gap)


@pytest.mark.parametrize("most_steps", [0, 30])
@pytest.mark.parametrize("seed", range(5))
def test_the_dual_meets_its_optimality_conditions_with_or_without_newton(seed, most_steps):
    rows = np.random.default_rng(seed).normal(0.3, 1, (40, 15))
    Q = rows @ rows.T + np.eye(40)
    a = solve_dual(Q, most_steps)
    np.testing.assert_allclose(np.minimum(a, Q @ a - 1), 0, atol=1e-9)
