"""The weighted lasso on a GPU against batched FISTA in torch, at the same violation."""

from itertools import islice
from timeit import repeat

import pytest
import torch

import pollenfast as pf

FLOOR = 0.25
TOLERANCE = 1e-4
FEATURES = 512
# The rate in the note is for this many rows; FISTA would take minutes over them.
MANY_ROWS = 1 << 20


def patches(n, device="cuda"):
    """Unit rows and positions like a network's: rectified, and varying along few directions."""
    random = {"generator": torch.Generator(device).manual_seed(0), "device": device}
    spread = torch.arange(1, 129, device=device) ** -0.8
    mixing = torch.randn(len(spread), FEATURES, **random) * spread[:, None]
    bias = 0.8 * torch.randn(FEATURES, **random) - 0.5
    rows = torch.randn(n, len(spread), **random) @ mixing
    rows = torch.nn.functional.normalize(rows.add_(bias).relu_())
    return rows, (torch.randint(16, (n, 2), **random) + 0.5) / 16


def penalties(alpha, positions, atom_positions):
    return alpha * (FLOOR + (positions[:, None] - atom_positions).norm(dim=2))


def violation(X, atoms, penalty, codes):
    X, atoms, codes = X.double(), atoms.double(), codes.double()
    gradient = (X - codes @ atoms) @ atoms.T
    active = (gradient - codes.sign() * penalty).abs()
    breach = torch.where(codes == 0, gradient.abs() - penalty, active)
    return breach.amax(dim=1) / (X @ atoms.T).abs().amax(dim=1)


def fista(X, atoms, penalty, step):
    """Yields the codes after each iteration: one product and three passes over the codes."""
    descent = torch.eye(len(atoms), device=X.device) - step * atoms @ atoms.T
    pull, high = step * X @ atoms.T, step * penalty
    low, codes, t = -high, torch.zeros_like(pull), 1.0
    ahead = codes
    while True:
        moved = torch.addmm(pull, ahead, descent)
        last, codes = codes, moved.sub_(moved.clamp(low, high))
        before, t = t, (1 + (1 + 4 * t * t) ** 0.5) / 2
        ahead = last.lerp(codes, 1 + (before - 1) / t)
        yield codes


def fista_iterations(X, atoms, penalty, step):
    """Enough for these rows, to the next 20."""
    every_20 = islice(fista(X, atoms, penalty, step), 19, 20_000, 20)
    errors = (violation(X, atoms, penalty, codes).max() for codes in every_20)
    return next(20 * (i + 1) for i, error in enumerate(errors) if error <= TOLERANCE)


@pytest.mark.parametrize(
    ("n_atoms", "alpha", "n_rows"), [(300, 0.14, 65_536), (300, 0.025, 16_384), (1024, 0.14, 4096)]
)
def test_weighted_lasso(race, benchmark, n_atoms, alpha, n_rows):
    features, positions = patches(n_atoms + MANY_ROWS)
    atoms, X = features[:n_atoms], features[n_atoms:]
    atom_positions, positions = positions[:n_atoms], positions[n_atoms:]
    dictionary = pf.Dictionary(atoms.cpu())
    step = 1 / torch.linalg.matrix_norm(atoms.cpu(), 2).item() ** 2
    penalty = penalties(alpha, positions[:n_rows], atom_positions)
    # A sample's worst row needs fewer iterations than the worst of all, which favours the peer.
    iterations = fista_iterations(X[:512], atoms, penalty[:512], step)

    def ours(n=n_rows):
        weights = pf.SpatialWeights(positions[:n], atom_positions, FLOOR)
        return pf.weighted_lasso(X[:n], dictionary, alpha, weights)

    def peer():
        penalty = penalties(alpha, positions[:n_rows], atom_positions)
        codes = next(islice(fista(X[:n_rows], atoms, penalty, step), iterations - 1, None))
        torch.cuda.synchronize()
        return codes

    answers = race(ours, {"torch FISTA": peer}, target=10)
    codes = torch.from_dlpack(answers["pollenfast"].toarray())
    assert violation(X[:n_rows], atoms, penalty, codes).max() <= TOLERANCE
    assert violation(X[:n_rows], atoms, penalty, answers["torch FISTA"]).median() <= TOLERANCE
    seconds = min(repeat(lambda: ours(MANY_ROWS), number=1, repeat=3))
    benchmark.extra_info["note"] = (
        f"{codes.count_nonzero() / n_rows:.0f} non-zeros, {iterations} iterations of FISTA; "
        f"{MANY_ROWS / seconds / 1e6:.1f} million patches/s on {MANY_ROWS:,}"
    )
