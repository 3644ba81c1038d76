"""SACO against plain NumPy and torch, with set-up included and every answer checked."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import pollenfast as pf
from bench import data
from bench.peers import on_best_threads

ATOMS, FLOOR, RIDGE = 300, 0.25, 0.1
# Matrices solved at once; torch is fastest while they fit in the cache.
TORCH_BATCH = 8


@pytest.fixture(scope="module")
def patches(data_dir):
    return data.patches(data_dir)


def distances(p, q):
    return np.sqrt((p[:, :1] - q[:, 0]) ** 2 + (p[:, 1:] - q[:, 1]) ** 2)


def test_saco1(race, benchmark, threads, patches):
    atoms, rows = patches[:ATOMS], patches[ATOMS : ATOMS + 50_000]
    X, D = rows.features, atoms.features
    weights = pf.SpatialWeights(rows.positions, atoms.positions, FLOOR)

    def plain():
        fit = X @ np.linalg.pinv(D, rcond=1e-4)
        threshold = 0.1 * (FLOOR + distances(rows.positions, atoms.positions))
        return fit - np.clip(fit, -threshold, threshold)

    benchmark.extra_info["flops"] = 2 * X.size * ATOMS
    answers = race(
        lambda: pf.saco1(X, D, 0.1, weights, n_threads=threads),
        {"NumPy": plain, "the bare product": lambda: X @ D.T},
        target={"NumPy": 2},
    )
    assert_allclose(answers["pollenfast"], answers["NumPy"], atol=1e-4)


def ridge_solver(gram, batch):
    """A function that gives (gram + RIDGE·diag(w)²)⁻¹·c, for a batch of w and of matrices c.

    It keeps its matrices, which spares torch their page faults.
    """
    matrix, factor = (torch.empty(batch, *gram.shape).mT for _ in range(2))

    def solve(weights, correlations):
        matrix.copy_(gram.T).diagonal(dim1=1, dim2=2).add_(RIDGE * weights**2)
        torch.linalg.cholesky(matrix, out=factor)
        half = torch.linalg.solve_triangular(factor, correlations, upper=False)
        return torch.linalg.solve_triangular(factor.mT, half, upper=True)

    return solve


def solve_each_row(X, D, p, q):
    solve, weights = ridge_solver(D @ D.T, TORCH_BATCH), torch.tensor(FLOOR + distances(p, q))
    batches = zip(weights.split(TORCH_BATCH), (X @ D.T).split(TORCH_BATCH), strict=True)
    return torch.cat([solve(w, c[..., None])[..., 0] for w, c in batches])


def solve_each_position(X, D, p, q):
    solve, fits = ridge_solver(D @ D.T, 1), X @ D.T
    places, place = np.unique(p, axis=0, return_inverse=True)
    for i, w in enumerate(torch.tensor(FLOOR + distances(places, q))):
        rows = np.flatnonzero(place == i)
        fits[rows] = solve(w, fits[rows].T[None])[0].T
    return fits


def race_saco2(race, threads, alone, patches, n_rows, peer, solve, *, jitter=0.0, target=None):
    chosen = patches[: ATOMS + n_rows]
    shifts = np.random.default_rng(0).uniform(-jitter, jitter, chosen.positions.shape)
    (D, X), (q, p) = (
        np.split(a, [ATOMS]) for a in (chosen.features, np.float32(chosen.positions + shifts))
    )
    weights = pf.SpatialWeights(p, q, FLOOR)
    tensors = torch.tensor(X), torch.tensor(D)

    def by_torch(n_threads):
        torch.set_num_threads(n_threads)
        return torch.nn.functional.softshrink(solve(*tensors, p, q), 0.02)

    answers = race(
        lambda: pf.saco2(X, D, 0.02, weights, RIDGE, n_threads=threads),
        {} if alone else {peer: on_best_threads(by_torch, threads)[0]},
        target=target,
    )
    assert_allclose(answers["pollenfast"], answers[peer], atol=1e-4)


@pytest.mark.parametrize(
    ("jitter", "target"), [pytest.param(0, 50, id="grid"), pytest.param(1 / 32, 5, id="scattered")]
)
def test_saco2(race, threads, alone, patches, jitter, target):
    race_saco2(
        race, threads, alone, patches, 20_000, "torch", solve_each_row, jitter=jitter, target=target
    )


@pytest.mark.parametrize("n_rows", [5000, 50_000])
def test_saco2_on_a_grid_of_256_positions(race, threads, alone, patches, n_rows):
    """Code written for a grid shares each factor among many rows, so it gains with their number."""
    race_saco2(race, threads, alone, patches, n_rows, "torch, by position", solve_each_position)
