"""Facility location against apricot, submodlib and NumPy; exemplars against their own graph."""

import heapq
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree

import pollenfast as pf
from bench import data
from bench.objective import exemplar_objective
from bench.peers import peer
from pollenfast.selection.exemplars import DEFAULT_WEIGHTS, PAPER_WEIGHTS, select_exemplars_on_graph

PICKS = 600
NEIGHBOURS = 11
EXEMPLAR_PATCHES = 50_000


@pytest.fixture(scope="module")
def patches(data_dir):
    return data.patches(data_dir)


@pytest.fixture(scope="module")
def graph(patches):
    return pf.knn_graph(patches.features[:EXEMPLAR_PATCHES], NEIGHBOURS)


@pytest.fixture
def apricot(monkeypatch):
    """apricot's fit. It would compile its loops on every call; here only the first does."""
    if (library := peer("apricot")) is None:
        return None
    loops = library.functions.facilityLocation
    for name in ["calculate_gains", "calculate_gains_sparse", "calculate_gains_sieve"]:
        monkeypatch.setattr(loops, name, cache(getattr(loops, name)))
    return lambda S, k: library.FacilityLocationSelection(k, metric="precomputed").fit(S).ranking


def numpy_lazy_heap(similarity, k):
    cover = np.zeros(similarity.shape[1], similarity.dtype)
    heap = [(-gain, i, 0) for i, gain in enumerate(similarity.sum(axis=1).tolist())]
    heapq.heapify(heap)
    picks = []
    while len(picks) < k:
        _, i, fresh_at = heap[0]
        if fresh_at == len(picks):
            picks.append(heapq.heappop(heap)[1])
            np.maximum(cover, similarity[i], out=cover)
        else:
            gain = float(np.maximum(similarity[i] - cover, 0).sum())
            heapq.heapreplace(heap, (-gain, i, len(picks)))
    return picks


def dense_similarity(features, kind):
    cosine = features @ features.T
    if kind == "cosine":
        return (1 + cosine) / 2
    squares = np.maximum(2 - 2 * cosine, 0)
    return np.exp(-4 * squares / squares.mean())


def assert_same_objective(similarity, answers):
    objectives = {
        name: similarity[np.asarray(picks)].max(axis=0).sum(dtype=np.float64)
        for name, picks in answers.items()
    }
    assert objectives == pytest.approx(dict.fromkeys(answers, objectives["pollenfast"]), rel=1e-5)


@pytest.mark.parametrize("kind", ["cosine", "gaussian"])
def test_facility_location_dense(race, threads, patches, apricot, kind):
    similarity = dense_similarity(patches.features[:10_000], kind)
    doubles = similarity.astype(np.float64)  # What apricot computes in.
    answers = race(
        lambda: pf.facility_location(similarity, PICKS, n_threads=threads).indices,
        {
            "apricot": apricot and (lambda: apricot(doubles, PICKS)),
            "NumPy lazy heap": lambda: numpy_lazy_heap(similarity, PICKS),
        },
        target={"apricot": 10, "NumPy lazy heap": 6},
    )
    assert_same_objective(similarity, answers)


def test_facility_location_against_submodlib(race, threads, patches):
    similarity = dense_similarity(patches.features[:10_000], "gaussian")
    library = peer("submodlib")

    def submodlib():
        function = library.FacilityLocationFunction(
            len(similarity), "dense", False, sijs=similarity
        )
        return [i for i, _ in function.maximize(PICKS, "LazyGreedy", show_progress=False)]

    answers = race(
        lambda: pf.facility_location(similarity, PICKS, n_threads=threads).indices,
        {"submodlib": library and submodlib},
        target=10,
    )
    assert_same_objective(similarity, answers)


def test_facility_location_sparse(race, threads, apricot):
    """A million random points of a cube, each with its nearest neighbours and itself."""
    n, width = 1_000_000, NEIGHBOURS + 1
    points = np.random.default_rng(0).random((n, 3))
    distances, columns = KDTree(points).query(points, width, workers=threads)
    values = np.exp(-(distances**2) / (2 * np.mean(distances**2))).ravel()
    offsets = np.arange(0, n * width + 1, width, dtype=np.int32)
    similarity = sparse.csr_matrix((values, columns.ravel().astype(np.int32), offsets))
    similarity.sort_indices()
    answers = race(
        lambda: pf.facility_location(similarity, PICKS, n_threads=threads).indices,
        {"apricot": apricot and (lambda: apricot(similarity, PICKS))},
        target=20,
    )
    assert_same_objective(similarity, answers)


@pytest.mark.parametrize("weights", [DEFAULT_WEIGHTS, PAPER_WEIGHTS], ids=["default", "paper"])
def test_select_exemplars_greedy_stage(race, threads, patches, graph, weights):
    """At twice the graph's speed, the whole of select_exemplars takes 1.5 times as long as it."""
    some = patches[:EXEMPLAR_PATCHES]
    answers = race(
        lambda: select_exemplars_on_graph(
            graph, some.positions, some.labels, PICKS, weights=weights, n_threads=threads
        ),
        {"its knn_graph": lambda: pf.knn_graph(some.features, NEIGHBOURS, n_threads=threads)},
        target=2,
    )
    assert len(set(answers["pollenfast"].indices)) == PICKS


def test_select_exemplars_approximate_graph(benchmark, threads, patches, graph):
    some = patches[:EXEMPLAR_PATCHES]
    context = some.positions, some.labels
    rough = benchmark.pedantic(
        lambda: pf.select_exemplars(some.features, *context, PICKS, exact=False, n_threads=threads)
    )
    exact = select_exemplars_on_graph(graph, *context, PICKS)
    kept, best = (exemplar_objective(graph, *context, p.indices).sum() for p in (rough, exact))
    benchmark.extra_info["note"] = f"loses {1 - kept / best:.1%} of the exact graph's objective"
    assert kept > 0.95 * best
