"""Facility location against torch on the same card; exemplars against the CPU's kernels."""

from time import perf_counter

import pytest
import torch

import pollenfast as pf

N = 50_000
PICKS = 1000
# Every pick of plain greedy costs the same, and all of them would take most of a minute.
PLAIN_PICKS = 10
CHUNK_ROWS = 2048
LAZY_BATCH = 512


def patches():
    """Unit rows like a network's: sparse, not negative, and in overlapping clusters."""
    draw = {"device": "cuda", "generator": torch.Generator("cuda").manual_seed(0)}
    kinds = torch.randint(200, (N,), **draw)
    latent = torch.randn(200, 24, **draw)[kinds] + torch.randn(N, 24, **draw)
    rows = latent @ torch.randn(24, 512, **draw) + 2 * torch.randn(N, 512, **draw)
    positions = (torch.randint(16, (N, 2), **draw) + 0.5) / 16
    return torch.nn.functional.normalize((rows - 4).relu()), positions, kinds % 23


def gains_of(rows, cover):
    return (rows - cover).clamp_(min=0).sum(dim=1)


def plain_greedy(similarity, k):
    cover, picks = torch.zeros_like(similarity[:1]), []
    for _ in range(k):
        gains = torch.cat([gains_of(rows, cover) for rows in similarity.split(CHUNK_ROWS)])
        picks.append(gains.argmax(dim=0, keepdim=True))
        cover = torch.maximum(cover, similarity[picks[-1]])
    return torch.cat(picks).tolist()


def lazy_greedy(similarity, k):
    """Refreshes the highest bounds, a batch at a time, until the highest of all is fresh."""
    cover, bounds, picks = torch.zeros_like(similarity[0]), similarity.sum(dim=1), []
    while len(picks) < k:
        top, rows = bounds.topk(LAZY_BATCH + 1)
        bounds[rows[:-1]] = gains = similarity[rows[:-1]].sub_(cover).clamp_(min=0).sum(dim=1)
        best, place = gains.max(dim=0, keepdim=True)
        if (pick := torch.where(best >= top[-1], rows[place], -1).item()) >= 0:
            picks.append(pick)
            bounds[pick] = -1
            cover = torch.maximum(cover, similarity[pick])
    return picks


@pytest.mark.parametrize("kind", ["cosine", "gaussian"])
def test_facility_location_dense(race, benchmark, kind):
    features = patches()[0]
    similarity = features @ features.T
    if kind == "cosine":
        similarity.add_(1).div_(2)
    else:
        similarity.sub_(1).mul_(-4 / similarity.mean()).exp_()

    plain_greedy(similarity, 1)
    start = perf_counter()
    first_picks = plain_greedy(similarity, PLAIN_PICKS)
    plain = (perf_counter() - start) * PICKS / PLAIN_PICKS
    answers = race(
        lambda: pf.facility_location(similarity, PICKS).indices.tolist(),
        {"torch lazy": lambda: lazy_greedy(similarity, PICKS)},
    )
    benchmark.extra_info["note"] = (
        f"torch plain {plain:.1f} s, scaled from {PLAIN_PICKS} picks: "
        f"{plain / benchmark.stats['min']:.0f}×, target 10×"
    )
    ours, theirs = (
        similarity[picks].amax(dim=0).double().sum().item() for picks in answers.values()
    )
    assert ours == pytest.approx(theirs, rel=1e-5)
    assert answers["pollenfast"][:PLAIN_PICKS] == first_picks


def test_select_exemplars(race, benchmark):
    held = patches()
    on_host = [tensor.cpu().numpy() for tensor in held]
    answers = race(
        lambda: pf.select_exemplars(*held, 600).indices.tolist(),
        {"our CPU path": lambda: pf.select_exemplars(*on_host, 600).indices.tolist()},
    )
    benchmark.extra_info["note"] = f"CPU on {pf._core.available_threads()} threads"
    assert answers["pollenfast"] == answers["our CPU path"]
