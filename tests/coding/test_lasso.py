import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso

import pollenfast as pf
from tests.coding.reference import spatial_weights, unit_rows, violation

everywhere = pytest.mark.usefixtures("backend")


def assert_optimal(X, atoms, alpha, weights=None, positive=False):
    codes = pf.weighted_lasso(X, atoms, alpha, weights, positive)
    measured = violation(X, atoms, alpha, codes, 1.0 if weights is None else weights, positive)
    assert measured.max() <= 1e-4
    assert codes.violation.max() <= 1e-4
    assert_allclose(codes.violation, measured, atol=3e-5)
    assert not positive or (codes.data > 0).all()
    return codes


@everywhere
def test_a_zero_weight_means_no_penalty():
    codes = pf.weighted_lasso([[3, -1, 0.2]], np.eye(3), 0.5, [1, 4, 0])
    assert_allclose(codes.toarray(), [[2.5, 0, 0.2]], rtol=1e-6)


@everywhere
def test_two_correlated_atoms_share_the_signal():
    codes = pf.weighted_lasso([[2, 1]], [[1, 0], [0.6, 0.8]], 0.1)
    assert_allclose(codes.toarray(), [[1.1875, 1.1875]], rtol=1e-6)


@pytest.mark.parametrize("positive", [False, True])
@everywhere
def test_codes_match_scikit_learn(positive):
    rng = np.random.default_rng(0)
    X, atoms, w = unit_rows(rng, 5, 40), unit_rows(rng, 70, 40), rng.uniform(0.5, 2, 70)
    peer = Lasso(0.05 / 40, fit_intercept=False, tol=1e-12, max_iter=10**5, positive=positive)
    expected = peer.fit(atoms.T / w, np.float64(X.T)).coef_ / w
    assert_allclose(pf.weighted_lasso(X, atoms, 0.05, w, positive), expected, atol=1e-4)


@everywhere
def test_spatial_weights_equal_the_matrix_that_they_stand_for():
    rng = np.random.default_rng(1)
    X, atoms = unit_rows(rng, 120, 48, shared=1), unit_rows(rng, 90, 48, shared=1)
    p, q = rng.random((120, 2)), rng.random((90, 2))
    expected = assert_optimal(X, atoms, 0.05, spatial_weights(p, q, 0.25))
    assert_allclose(
        pf.weighted_lasso(X, atoms, 0.05, pf.SpatialWeights(p, q, 0.25)), expected, atol=1e-4
    )


AWKWARD = {
    "repeated": lambda rng, a: np.vstack([a, a, -a]),
    "nearly repeated": lambda rng, a: np.vstack(
        [a + e * rng.normal(size=a.shape) for e in (0, 1e-7, 1e-6, 1e-4, 1e-3)]
    ),
    "zero": lambda rng, a: a * (rng.random((len(a), 1)) < 0.5),
    "unnormalised": lambda rng, a: a * 10 ** rng.uniform(-3, 3, (len(a), 1)),
    "overcomplete": lambda rng, a: unit_rows(rng, 400, a.shape[1]),
    "low rank": lambda rng, a: a[:, :5] @ a[:5],
    "highly correlated": lambda rng, a: unit_rows(rng, 60, a.shape[1], shared=30),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("alpha", [0.1, 1e-3, 1e-5, 0])
@pytest.mark.parametrize("positive", [False, True])
@everywhere
def test_awkward_atoms_still_reach_the_optimum(kind, alpha, positive):
    rng = np.random.default_rng(2)
    atoms = np.float32(AWKWARD[kind](rng, unit_rows(rng, 30, 24)))
    assert_optimal(unit_rows(rng, 40, 24, shared=0.5), atoms, alpha, positive=positive)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("share", [0.1, 0.5, 1])
@everywhere
def test_many_zero_weights_still_reach_the_optimum(kind, share):
    rng = np.random.default_rng(3)
    atoms = np.float32(AWKWARD[kind](rng, unit_rows(rng, 30, 24)))
    weights = rng.random((40, len(atoms))) > share
    assert_optimal(unit_rows(rng, 40, 24, shared=0.5), atoms, 0.05, weights)


@pytest.mark.parametrize(("n_atoms", "n_features"), [(400, 512), (700, 250)])
@everywhere
def test_hundreds_of_active_atoms_are_still_optimal(n_atoms, n_features):
    rng = np.random.default_rng(4)
    X, atoms = unit_rows(rng, 3, n_features, 1), unit_rows(rng, n_atoms, n_features, 1)
    assert assert_optimal(X, atoms, 1e-4).nnz > 3 * 230


@pytest.mark.parametrize("scale", [1e-20, 1e-6, 1e6, 1e20])
@everywhere
def test_tolerances_are_relative(scale):
    rng = np.random.default_rng(5)
    X, atoms = unit_rows(rng, 20, 30), unit_rows(rng, 50, 30)
    expected = pf.weighted_lasso(X, atoms, 0.05).toarray()
    assert_allclose(
        pf.weighted_lasso(X * scale, atoms, 0.05 * scale).toarray() / scale, expected, atol=1e-4
    )
    assert_allclose(
        pf.weighted_lasso(X, atoms * scale, 0.05 * scale).toarray() * scale, expected, atol=1e-4
    )


@pytest.mark.parametrize("share", [1e-2, 1e-4, 1e-6])
@everywhere
def test_rows_nearly_orthogonal_to_every_atom_are_still_optimal(share):
    rng = np.random.default_rng(6)
    X, atoms = unit_rows(rng, 20, 67), unit_rows(rng, 9, 67)
    X = np.float32(X - (1 - share) * X @ np.linalg.pinv(np.float64(atoms)) @ atoms)
    assert_optimal(X, atoms, 0.01 * share)


@everywhere
def test_a_correlation_that_float32_rounds_to_zero_is_not_lost():
    assert assert_optimal([[1, 1e-9, -1]], np.ones((1, 3)), 0).nnz == 1


@everywhere
def test_a_subnormal_row_under_an_ordinary_penalty_gets_no_code():
    assert assert_optimal([[1e-40, -3e-42, 0]], np.eye(3), 0.1).nnz == 0


@pytest.mark.usefixtures("isa")
def test_a_row_has_the_same_bits_after_rows_that_needed_more_room_or_precision():
    rng = np.random.default_rng(7)
    X, atoms = unit_rows(rng, 12, 170, shared=1), unit_rows(rng, 150, 170, shared=1)
    X[1::3] -= 0.9999 * X[1::3] @ np.linalg.pinv(atoms) @ atoms
    w = np.tile([[0], [1e-5], [1], [0.1]], (3, 150))
    alone = [pf.weighted_lasso(X[[i]], atoms, 0.05, w[[i]]).toarray()[0] for i in range(12)]
    assert_array_equal(pf.weighted_lasso(X, atoms, 0.05, w), alone)


@pytest.mark.parametrize("n_atoms", [5, 30, 100, 250])
@pytest.mark.usefixtures("isa")
def test_rows_of_mostly_zeros_have_the_same_bits_among_dense_rows(n_atoms):
    rng = np.random.default_rng(10)
    X, atoms = unit_rows(rng, 47, 77), unit_rows(rng, n_atoms, 77)
    X[1:] *= rng.random((46, 77)) < 0.1
    X[20] = 0
    assert_array_equal(
        assert_optimal(X[1:], atoms, 0.02), assert_optimal(X, atoms, 0.02).toarray()[1:]
    )


TINY = {
    "plain": lambda a: a,
    "repeated": lambda a: np.vstack([a[:-1], -a[:1]]),
    "close": lambda a: np.vstack([a[:-1], a[0] + 0.1 * a[-1]]),
    "zero": lambda a: np.vstack([a[:-1], 0 * a[:1]]),
    "unnormalised": lambda a: a * np.float32([[10], [0.01], [1], [3]])[: len(a)],
}


@pytest.mark.parametrize("kind", TINY)
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.usefixtures("isa")
def test_tiny_dictionaries_reach_the_optimum(kind, positive):
    rng = np.random.default_rng(8)
    for n_atoms, n_features in [(1, 1), (2, 3), (3, 3), (4, 2), (4, 16)]:
        atoms = TINY[kind](unit_rows(rng, n_atoms, n_features, shared=1))
        X = np.float32(unit_rows(rng, 300, n_features) * 10 ** rng.uniform(-3, 3, (300, 1)))
        X[::7] = 0
        for weights in None, rng.random(n_atoms), rng.integers(0, 3, (300, n_atoms)):
            assert_optimal(X, atoms, 0.05, weights, positive)


@pytest.mark.usefixtures("isa")
def test_a_tiny_dictionary_gives_the_same_bits_in_any_batch():
    rng = np.random.default_rng(9)
    X, atoms, w = unit_rows(rng, 5000, 5), unit_rows(rng, 3, 5, shared=2), rng.random((5000, 3))
    X[::9] -= 0.9999 * X[::9] @ np.linalg.pinv(atoms) @ atoms
    w[::9] = 0
    whole = pf.weighted_lasso(X, atoms, 0.05, w, n_threads=2).toarray()
    for rows in np.s_[:1], np.s_[4998:4999], np.s_[3:300], np.s_[::-1]:
        assert_array_equal(pf.weighted_lasso(X[rows], atoms, 0.05, w[rows]), whole[rows])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("n_atoms", [2, 20])
@pytest.mark.usefixtures("isa")
def test_a_bad_sample_among_zeros_is_named(n_atoms, bad):
    X = np.zeros((3000, 3))
    X[2500, 2] = bad
    with pytest.raises(ValueError, match=r"X\[2500, 2\]"):
        pf.weighted_lasso(X, np.eye(n_atoms, 3), 0.1)


@everywhere
def test_a_row_with_no_optimal_float32_code_is_an_error():
    # The optimum is near ±4e4, where float32's steps are forty times the tolerance.
    atoms = [[1, 0], [1, 3e-5]]
    with pytest.raises(pf.ConvergenceError, match=r"X\[1\]"):
        pf.weighted_lasso([[1, 0], [0.0123, 1.2345]], atoms, 0)


@everywhere
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    n_atoms=st.integers(1, 150),
    n_features=st.integers(1, 70),
    alpha=st.sampled_from([1e-4, 1e-2, 0.1, 2]),
    shared=st.sampled_from([0, 1, 5]),
    positive=st.booleans(),
)
def test_any_problem_is_solved_to_the_tolerance(seed, n_atoms, n_features, alpha, shared, positive):
    rng = np.random.default_rng(seed)
    X, atoms = unit_rows(rng, 7, n_features, shared), unit_rows(rng, n_atoms, n_features, shared)
    weights = rng.random((7, n_atoms)) * (rng.random((7, n_atoms)) > 0.05)
    assert_optimal(X, atoms, alpha, weights, positive)
