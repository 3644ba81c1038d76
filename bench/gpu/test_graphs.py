"""The graphs on a GPU against plain torch on the same card."""

import math

import pytest
import torch
from torch.nn import functional

import pollenfast as pf

SIDE = 40
N_ANGLES = 36
# Rows of a peer's product: enough to run cuBLAS at its full rate.
CHUNK = 4096


@pytest.fixture(autouse=True)
def seeded_float32():
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = False


def radii():
    offsets = torch.arange(SIDE, device="cuda") - (SIDE - 1) / 2
    return torch.hypot(offsets[:, None], offsets)


def smooth_grains(n):
    """Smooth textures on a bright disc that fades out at the rim."""
    coarse = torch.randn(n, 1, 8, 8, device="cuda")
    texture = functional.interpolate(coarse, size=SIDE, mode="bicubic")[:, 0]
    return (0.5 + 0.15 * texture) * ((SIDE / 2 - 1 - radii()) / 4).clamp(0, 1)


def rendered_poses(images):
    """One product for each pose, over the pixels of the disc alone; distances only."""
    disc = torch.nonzero(radii().flatten() <= SIDE / 2)[:, 0]
    upright = images.flatten(1)[:, disc]
    best = torch.full((len(images), len(images)), torch.inf, device="cuda")
    for step in range(N_ANGLES):
        cos, sin = (wave(step * math.tau / N_ANGLES) for wave in (math.cos, math.sin))
        for mirror in (1, -1):
            pose = torch.tensor([[[mirror * cos, -mirror * sin, 0], [sin, cos, 0]]], device="cuda")
            grid = functional.affine_grid(pose, (1, 1, SIDE, SIDE), align_corners=False)
            grids = grid.expand(len(images), -1, -1, -1)
            posed = functional.grid_sample(images[:, None], grids, "bicubic", align_corners=False)
            posed = posed.flatten(1)[:, disc]
            norms = posed.square().sum(1)
            for rows, least in zip(upright.split(CHUNK), best.split(CHUNK), strict=True):
                torch.minimum(least, torch.addmm(norms, rows, posed.T, alpha=-2), out=least)
    best.add_(upright.square().sum(1, keepdim=True)).clamp_(min=0).sqrt_()
    torch.cuda.synchronize()
    return best


def test_rotation_graph_20000_grains(race, benchmark):
    images = smooth_grains(20_000)
    answers = race(
        lambda: pf.rotation_graph(images, N_ANGLES).distance,
        {"torch": lambda: rendered_poses(images)},
        target=5,
    )
    ours, theirs = (
        torch.from_dlpack(answers["pollenfast"])[::101, 1::101],
        answers["torch"][::101, 1::101],
    )
    gap = (ours / theirs - 1).abs().quantile(0.99).item()
    benchmark.extra_info["note"] = f"99% of distances within {gap:.1%}"
    assert gap < 0.05


def patches(n, depth=512):
    """Like a network's features: not negative, of unit length, and near a few dozen directions."""
    mixed = torch.randn(n, 48, device="cuda") @ torch.randn(48, depth, device="cuda") / 48**0.5
    return functional.normalize((mixed + 0.3 * torch.randn_like(mixed)).relu())


def torch_neighbours(X, k):
    norms = X.square().sum(1)
    blocks = (torch.addmm(norms, rows, X.T, alpha=-2) for rows in X.split(CHUNK))
    nearest = torch.cat([block.topk(k + 1, largest=False).values for block in blocks])
    distances = (nearest[:, 1:] + norms[:, None]).clamp(min=0).sqrt()
    torch.cuda.synchronize()
    return distances


def test_knn_graph_100000_patches(race):
    X, k = patches(100_000), 11
    answers = race(lambda: pf.knn_graph(X, k).data, {"torch": lambda: torch_neighbours(X, k)})
    ours = torch.from_dlpack(answers["pollenfast"]).reshape(-1, k)
    torch.testing.assert_close(ours**2, answers["torch"] ** 2, rtol=0, atol=1e-5)
