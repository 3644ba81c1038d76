import numpy as np
import pytest

import pollenfast as pf
from bench.test_sift import photographs

N_ROWS, K = 20_000, 5
# Among the fastest for NumPy: a batch's distances stay in the cache.
BATCH = 512


def by_partition(scores, k):
    return np.argpartition(scores, k - 1, axis=1)[:, :k]


def by_passes(scores, k):
    """Less usual, and faster for a small k: NumPy's argmin is vectorised."""
    nearest, rows = np.empty((len(scores), k), np.intp), np.arange(len(scores))
    for column in nearest.T:
        column[:] = scores.argmin(axis=1)
        scores[rows, column] = np.inf
    return nearest


def numpy_llc(X, atoms, k, find_lowest):
    """Each row's atoms and weights, in float32 and with no loop over rows."""
    half_squares = 0.5 * np.einsum("kd,kd->k", atoms, atoms)
    nearest, weights = np.empty((len(X), k), np.intp), np.empty((len(X), k), np.float32)
    ridge, ones = 1e-4 * np.eye(k, dtype=np.float32), np.ones((k, 1), np.float32)
    for start in range(0, len(X), BATCH):
        rows = slice(start, start + BATCH)
        scores = X[rows] @ atoms.T
        np.subtract(half_squares, scores, out=scores)
        nearest[rows] = find_lowest(scores, k)
        Z = atoms[nearest[rows]]
        Z -= X[rows, None]
        G = Z @ Z.mT
        G += np.einsum("nkk->n", G)[:, None, None] * ridge
        w = np.linalg.solve(G, ones)[..., 0]
        weights[rows] = w / w.sum(axis=1, keepdims=True)
    return nearest, weights


@pytest.mark.parametrize("n_atoms", [256, 1024, 2048])
def test_llc_20000_sift_descriptors(race, threads, data_dir, benchmark, n_atoms):
    sift = np.random.default_rng(0).permutation(pf.dense_sift(photographs(data_dir)).features)
    sift = sift[sift.any(axis=1)]  # Blank patches make ties, and a singular G for NumPy.
    X, atoms = sift[:N_ROWS], pf.k_means(sift[N_ROWS:], n_atoms).atoms.copy()
    answers = race(
        lambda: pf.llc(X, atoms, K, n_threads=threads),
        {
            "NumPy, partition": lambda: numpy_llc(X, atoms, K, by_partition),
            "NumPy, k passes": lambda: numpy_llc(X, atoms, K, by_passes),
        },
        target=5,
    )
    nearest, weights = answers["NumPy, k passes"]
    ours = np.take_along_axis(answers["pollenfast"].toarray(), nearest, axis=1)
    agreeing = np.mean(np.abs(ours - weights).max(axis=1) < 1e-3)
    benchmark.extra_info["flops"] = 2 * X.size * n_atoms
    benchmark.extra_info["note"] = f"{agreeing:.2%} of rows agree within 1e-3"
    assert agreeing > 0.99
