import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pollenfast as pf
from pollenfast._cuda import lasso
from tests.coding.reference import spatial_weights, unit_rows, violation
from tests.coding.test_lasso import assert_optimal
from tests.cuda.faults import assert_noticed


def problem(n_rows=30, n_atoms=150, n_features=170):
    rng = np.random.default_rng(0)
    return unit_rows(rng, n_rows, n_features, 1), unit_rows(rng, n_atoms, n_features, 1)


def mixed_rows():
    """Rows for each size of workspace, and rows for double precision."""
    X, atoms = problem(10)
    X[4::5] -= 0.9999 * X[4::5] @ np.linalg.pinv(atoms) @ atoms
    return X, atoms, np.tile([[4], [0.3], [0.1], [0], [1e-5]], (2, len(atoms)))


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("n_atoms", [149, 400, 1030])
def test_codes_match_the_cpus(gpu, n_atoms, positive):
    X, atoms = problem(12, n_atoms)
    expected = pf.weighted_lasso(X, atoms, 0.05, positive=positive, device="cpu")
    assert_allclose(assert_optimal(X, atoms, 0.05, positive=positive), expected, atol=3e-4)


def test_each_row_goes_only_as_far_as_it_needs(gpu, monkeypatch):
    launch, launched = lasso.LassoCoder._launch, []

    def record(self, problem, block, fit, rows, correlations, capacity):
        launched.append((correlations.dtype.itemsize, None if rows is None else rows.tolist()))
        launch(self, problem, block, fit, rows, correlations, capacity)

    monkeypatch.setattr(lasso.LassoCoder, "_launch", record)
    X, atoms, weights = mixed_rows()
    assert_optimal(X, atoms, 0.05, weights)
    assert launched[:2] == [(4, None), (4, [1, 2, 3, 6, 7, 8])]
    assert (4, [3, 8]) in launched
    assert launched[-1] == (8, [4, 9])


def test_a_small_budget_gives_the_same_codes_in_blocks(gpu):
    X, atoms, weights = mixed_rows()
    expected = pf.weighted_lasso(X, atoms, 0.05, weights)
    gpu.budget = 20_000
    assert_allclose(assert_optimal(X, atoms, 0.05, weights), expected, atol=1e-3)


def test_cards_with_little_shared_memory_give_the_same_codes(gpu, monkeypatch):
    X, atoms = problem(500, 20, 30)
    expected = pf.weighted_lasso(X, atoms, 0.05)
    monkeypatch.setattr(lasso, "_FEWEST_SHARED_ROWS", 1000)
    assert_allclose(assert_optimal(X, atoms, 0.05), expected, atol=1e-5)


def test_the_same_call_gives_the_same_bits(gpu):
    X, atoms, weights = mixed_rows()
    assert_array_equal(*(pf.weighted_lasso(X, atoms, 0.05, weights) for _ in range(2)))


def test_an_unsolvable_row_is_named_in_any_block(gpu):
    gpu.budget = 200
    with pytest.raises(pf.ConvergenceError, match=r"X\[7\]"):
        pf.weighted_lasso([[1, 0]] * 7 + [[0.0123, 1.2345]], [[1, 0], [1, 3e-5]], 0)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("__syncwarp();  // Other lanes sweep these atoms.", ""),
        ("atom[slot] = atom[last];", "atom[slot] = atom[0];"),
    ],
    ids=["barrier", "index"],
)
def test_a_broken_kernel_is_caught(gpu, right, wrong):
    if gpu.name != "shim":
        pytest.skip("one order of the shim is enough")
    assert_noticed(gpu, lambda: assert_optimal(*problem(3, 40, 30), 0.02), right, wrong)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_strided_cupy_input_on_its_own_stream_is_coded_on_the_device(cupy, dtype):
    X, atoms = problem(5000)
    X = X.astype(dtype)
    with cupy.cuda.Stream(non_blocking=True):
        codes = pf.weighted_lasso(cupy.asarray(X)[::2], cupy.asarray(atoms), 0.05)
    assert isinstance(codes.data, cupy.ndarray)
    assert isinstance(codes.violation, cupy.ndarray)
    assert violation(X[::2], atoms, 0.05, codes.toarray().get()).max() <= 1e-4


def test_many_torch_rows_with_spatial_weights_are_all_optimal(cupy):
    import torch

    X, atoms = problem(30_000, 300, 64)
    p, q = np.random.default_rng(1).random((len(X), 2)), np.random.default_rng(2).random((300, 2))
    with torch.cuda.stream(torch.cuda.Stream()):
        weights = pf.SpatialWeights(torch.tensor(p).cuda(), q, 0.25)
        codes = pf.weighted_lasso(torch.tensor(X).cuda(), atoms, 0.05, weights)
    measured = violation(X, atoms, 0.05, codes.toarray().get(), spatial_weights(p, q, 0.25))
    assert measured.max() <= 1e-4
    assert_allclose(codes.violation.get(), measured, atol=3e-5)
