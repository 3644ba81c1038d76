import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn import functional

import pollenfast as pf
from bench import data
from bench.peers import peer

faiss, kmedoids = peer("faiss"), peer("kmedoids")

SIDE = 40
N_ANGLES = 36
RADII = np.hypot(*(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2))


def smooth_grains(data_dir, n):
    """Grey grains, blurred and faded out at the rim. Past the set's end, they repeat shifted."""
    grey = data.grains(data_dir, SIDE)[0].mean(axis=-1)
    shifts = (
        np.random.default_rng(0).uniform(-1.5, 1.5, (n, 2)) * (np.arange(n) >= len(grey))[:, None]
    )
    moved = [ndimage.shift(grey[i % len(grey)], shifts[i], mode="nearest") for i in range(n)]
    fade = np.clip((SIDE / 2 - 1 - RADII) / 4, 0, 1)
    return (ndimage.gaussian_filter(moved, (0, 1, 1)) * fade).astype(np.float32)


def rendered_poses(images):
    """One product for each pose, over the pixels of the disc alone; distances only."""
    images = torch.from_numpy(images)
    disc = torch.from_numpy(np.flatnonzero(RADII <= SIDE / 2))
    upright = images.flatten(1)[:, disc]
    best = torch.full((len(images), len(images)), torch.inf)
    for turn in np.arange(N_ANGLES) * 2 * np.pi / N_ANGLES:
        for mirror in (1, -1):
            cos, sin = np.cos(turn), np.sin(turn)
            pose = torch.tensor([[[mirror * cos, -mirror * sin, 0], [sin, cos, 0]]]).float()
            grid = functional.affine_grid(pose, (1, 1, SIDE, SIDE), align_corners=False)
            posed = functional.grid_sample(images[None], grid, align_corners=False)
            posed = posed[0].flatten(1)[:, disc]
            partial = torch.addmm(posed.square().sum(1), upright, posed.T, alpha=-2)
            torch.minimum(best, partial, out=best)
    return (best + upright.square().sum(1, keepdim=True)).clamp(min=0).sqrt().numpy()


def test_rotation_graph_2000_grains(race, threads, data_dir, benchmark):
    images = smooth_grains(data_dir, 2000)
    answers = race(
        lambda: pf.rotation_graph(images, N_ANGLES, n_threads=threads).distance,
        {"torch": lambda: rendered_poses(images)},
        target=20,
    )
    pairs = ~np.eye(len(images), dtype=bool)
    ours, theirs = answers["pollenfast"][pairs], answers["torch"][pairs]
    gaps = abs(ours - theirs) / theirs.clip(min=1e-9)  # POLEN23E holds a few copies.
    benchmark.extra_info["gap_99"] = gap = float(np.quantile(gaps, 0.99))
    assert gap < 0.05


def faiss_neighbours(X, k):
    return np.sqrt(faiss.knn(X, X, k + 1)[0][:, 1:].clip(min=0))


def torch_neighbours(X, k):
    X = torch.from_numpy(X)
    norms = X.square().sum(1)
    blocks = (torch.addmm(norms, rows, X.T, alpha=-2) for rows in X.split(256))
    nearest = torch.cat([block.topk(k + 1, largest=False).values for block in blocks])
    return (nearest[:, 1:] + norms[:, None]).clamp(min=0).sqrt().numpy()


def test_knn_graph_30000_patches(race, threads, data_dir, benchmark):
    X, k = data.patches(data_dir).features[:30_000], 11
    benchmark.extra_info["flops"] = len(X) * X.size  # Each unordered pair once.
    answers = race(
        lambda: pf.knn_graph(X, k, n_threads=threads).data.reshape(-1, k),
        {
            "faiss": faiss and (lambda: faiss_neighbours(X, k)),
            "torch": lambda: torch_neighbours(X, k),
        },
        target=1.5,
    )
    for distances in answers.values():
        np.testing.assert_allclose(distances**2, answers["pollenfast"] ** 2, atol=1e-5)


@pytest.mark.parametrize("k", [2, 100])
def test_k_medoids_5000_grains(race, threads, data_dir, k):
    distance = pf.rotation_graph(smooth_grains(data_dir, 5000)).distance

    def fasterpam():
        return kmedoids.fasterpam(distance, k, random_state=0, n_cpu=threads)

    answers = race(
        lambda: pf.k_medoids(distance, k, n_threads=threads),
        {"kmedoids": kmedoids and fasterpam},
    )
    assert answers["pollenfast"].loss <= 1.01 * min(answer.loss for answer in answers.values())
