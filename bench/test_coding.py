"""The coders against their peers, with set-up included and every answer checked."""

import numpy as np
import pytest
import torch

import pollenfast as pf
from bench import data

FLOOR = 0.25


@pytest.fixture(scope="module")
def patches(data_dir):
    return data.patches(data_dir)


def split(patches, n_atoms, n_rows):
    """Atoms, other patches to code, and their weights: implicit, and built for the peers."""
    atoms, rows = patches[:n_atoms], patches[n_atoms : n_atoms + n_rows]
    weights = pf.SpatialWeights(rows.positions, atoms.positions, FLOOR)
    built = (
        torch.cdist(
            torch.tensor(rows.positions),
            torch.tensor(atoms.positions),
            compute_mode="donot_use_mm_for_euclid_dist",
        )
        + FLOOR
    )
    return atoms.features, rows.features, weights, built.numpy()


def test_saco1(race, threads, patches):
    atoms, X, weights, _ = split(patches, 300, 50_000)

    def plain():
        fit = X @ np.linalg.pinv(atoms, rcond=1e-4)
        p, q = weights.patch_positions, weights.atom_positions
        threshold = 0.1 * (FLOOR + np.hypot(p[:, :1] - q[:, 0], p[:, 1:] - q[:, 1]))
        return fit - np.clip(fit, -threshold, threshold)

    answers = race(lambda: pf.saco1(X, atoms, 0.1, weights, n_threads=threads), {"NumPy": plain})
    np.testing.assert_allclose(answers["pollenfast"], answers["NumPy"], atol=1e-4)


def test_saco2(race, threads, patches):
    atoms, X, weights, built = split(patches, 300, 5000)

    def batched():
        D = torch.tensor(atoms)
        gram, fits = D @ D.T, []
        for x, w in zip(torch.tensor(X).split(16), torch.tensor(built).split(16), strict=True):
            factor = torch.linalg.cholesky(gram + torch.diag_embed(0.1 * w**2))
            fits.append(torch.cholesky_solve((x @ D.T)[..., None], factor)[..., 0])
        return torch.nn.functional.softshrink(torch.cat(fits), 0.02).numpy()

    answers = race(lambda: pf.saco2(X, atoms, 0.02, weights, n_threads=threads), {"torch": batched})
    np.testing.assert_allclose(answers["pollenfast"], answers["torch"], atol=1e-4)
