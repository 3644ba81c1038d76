"""SACO on a GPU: 512 features, 300 atoms, spatial weights, and some 50 patches a group."""

from dataclasses import dataclass

import pytest
import torch

import pollenfast as pf

N_FEATURES, N_ATOMS, GROUP_SIZE = 512, 300, 50
ALPHA, FLOOR, RIDGE = 0.1, 0.25, 0.1


@dataclass
class Scene:
    X: torch.Tensor
    atoms: torch.Tensor
    weights: pf.SpatialWeights

    def dense_weights(self, rows=slice(None)):
        offsets = self.weights.patch_positions[rows, None] - self.weights.atom_positions
        return offsets.norm(dim=2) + FLOOR


def scene(n_rows):
    """Like a network's patches: unit length, not negative, correlated, and placed on a grid."""
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = False
    with torch.device("cuda"):
        rows = torch.randn(n_rows + N_ATOMS, 48) @ torch.randn(48, N_FEATURES) / 48**0.5
        rows = torch.nn.functional.normalize((rows + torch.randn_like(rows) / 2 - 0.5).relu())
        places = (torch.randint(16, (len(rows), 2)) + 0.5) / 16
    weights = pf.SpatialWeights(places[:n_rows], places[n_rows:], FLOOR)
    return Scene(rows[:n_rows], rows[n_rows:], weights)


def finished(result):
    torch.cuda.synchronize()
    return result


def soft(u, threshold):
    return u - u.clamp(-threshold, threshold)


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_saco1_pooled(race, benchmark, order):
    n_rows = 2_000_000
    s, n_groups = scene(n_rows), n_rows // GROUP_SIZE
    groups = torch.randint(n_groups, (n_rows,), device="cuda")
    groups = groups.sort().values if order == "sorted" else groups
    dictionary, projection = pf.Dictionary(s.atoms), torch.linalg.pinv(s.atoms.cpu().double())
    projection = projection.to(s.atoms)

    def plain_torch():
        codes = soft(s.X @ projection, ALPHA * s.dense_weights())
        sums = codes.new_zeros(n_groups, N_ATOMS).index_add_(0, groups, codes)
        return finished(sums / groups.bincount(minlength=n_groups).clamp(min=1)[:, None])

    answers = race(
        lambda: pf.encode_pooled(s.X, dictionary, ALPHA, groups, "saco1", s.weights),
        {"bare product": lambda: finished(s.X @ s.atoms.T), "torch": plain_torch},
        target={"bare product": 0.8},
    )
    pooled = torch.from_dlpack(answers["pollenfast"])
    torch.testing.assert_close(pooled, answers["torch"], rtol=0, atol=1e-5)
    benchmark.extra_info["note"] = f"{n_rows / benchmark.stats['min'] / 1e6:.0f} M patches/s"


def test_saco2(race, benchmark):
    n_rows = 50_000
    s = scene(n_rows)
    dictionary, gram = pf.Dictionary(s.atoms), s.atoms @ s.atoms.T

    def batched_cholesky():
        fits = []
        for start in range(0, n_rows, 5000):
            rows = slice(start, start + 5000)
            diagonals = RIDGE * s.dense_weights(rows) ** 2
            matrices = gram.repeat(len(diagonals), 1, 1)
            matrices.diagonal(dim1=1, dim2=2).add_(diagonals)
            factors = torch.linalg.cholesky_ex(matrices).L
            fits.append(torch.cholesky_solve((s.X[rows] @ s.atoms.T)[..., None], factors)[..., 0])
        return finished(soft(torch.cat(fits), ALPHA))

    answers = race(
        lambda: pf.saco2(s.X, dictionary, ALPHA, s.weights, RIDGE), {"torch": batched_cholesky}
    )
    codes = torch.from_dlpack(answers["pollenfast"].toarray())
    torch.testing.assert_close(codes, answers["torch"], rtol=0, atol=1e-4)
    benchmark.extra_info["note"] = f"{n_rows / benchmark.stats['min'] / 1e6:.1f} M patches/s"
