from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pollenfast import facility_location, knn_graph, select_exemplars
from pollenfast.selection.exemplars import (
    DEFAULT_WEIGHTS,
    PAPER_WEIGHTS,
    ExemplarWeights,
    select_exemplars_on_graph,
)
from tests.selection import reference

TERMS = ["representative", "spatial", "discriminative", "balanced", "compact"]


def raw(**weights):
    return ExemplarWeights(**dict.fromkeys(TERMS, 0.0) | weights, normalise=False)


def patches(n, seed=0, n_classes=3):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(n) % n_classes)
    features = rng.normal(size=(n, 5)) + labels[:, None] / 2
    return features.astype(np.float32), rng.random((n, 2)), labels


def assert_plain(picks, graph, positions, labels, weights):
    k = len(picks.indices)
    S, L = reference.feature_similarity(graph), reference.spatial_similarity(positions)
    factors = np.array(astuple(weights)[:5])
    if weights.normalise:
        factors /= reference.reach(S, labels.max() + 1, k)
    indices, gains = reference.plain_exemplars(S, L, labels, k, factors)
    assert picks.indices.tolist() == indices
    assert_allclose(picks.gains, gains, atol=1e-6)


def assert_same_bits(a, b):
    assert_array_equal(a.indices, b.indices)
    assert_array_equal(a.gains, b.gains)


@pytest.mark.parametrize("weights", [DEFAULT_WEIGHTS, PAPER_WEIGHTS])
def test_equals_plain_greedy(backend, weights):
    features, positions, labels = patches(120)
    picks = select_exemplars(features, positions, labels, 25, weights=weights)
    assert_plain(picks, knn_graph(features, 11), positions, labels, weights)


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("n_neighbours", [3, 20])
def test_each_term_alone_equals_plain_greedy_until_no_patch_is_left(backend, term, n_neighbours):
    features, positions, labels = patches(40, seed=1)
    graph, weights = knn_graph(features, n_neighbours), raw(**{term: 1.0})
    picks = select_exemplars_on_graph(graph, positions, labels, 40, weights=weights)
    assert_plain(picks, graph, positions, labels, weights)


@pytest.mark.parametrize("seed", range(20))
def test_equals_plain_greedy_at_random_weights_with_repeated_patches(backend, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(8, 45)
    features, positions, labels = patches(n, seed, n_classes=rng.integers(1, 6))
    features = features[rng.integers(0, n, n)]
    weights = ExemplarWeights(
        **dict(zip(TERMS, 10 ** rng.uniform(-1.5, 1.5, 5), strict=True)), normalise=seed % 2 == 0
    )
    graph = knn_graph(features, rng.integers(1, n))
    picks = select_exemplars_on_graph(graph, positions, labels, n, weights=weights)
    assert_plain(picks, graph, positions, labels, weights)


def test_the_purity_term_is_not_submodular(backend):
    graph = knn_graph([[0], [10], [19], [24], [37], [39]], 5)
    S, labels = reference.feature_similarity(graph), np.array([1, 0, 1, 1, 1, 1])

    def purity(*picks):
        return 2 * (reference.terms(list(picks), S, S, labels)[2] + len(picks))

    assert purity(0, 1) - purity(0) == 0
    assert purity(0, 2, 1) - purity(0, 2) == 1
    weights = raw(discriminative=1.0)
    picks = select_exemplars_on_graph(graph, np.zeros((6, 2)), labels, 6, weights=weights)
    assert_plain(picks, graph, np.zeros((6, 2)), labels, weights)


def test_the_first_term_alone_is_facility_location(backend):
    features, positions, labels = patches(600)
    picks = select_exemplars(features, positions, labels, 200, weights=raw(representative=1.0))
    expected = facility_location(reference.feature_similarity(knn_graph(features, 11)), 200)
    assert_array_equal(picks.indices, expected.indices)


def test_the_balance_term_takes_the_classes_in_turn(backend):
    picks = select_exemplars(*patches(6)[:2], list("aaaabb"), 5, weights=raw(balanced=1.0))
    assert picks.indices.tolist() == [0, 4, 1, 5, 2]
    assert_allclose(picks.gains, np.log([2, 2, 3 / 2, 3 / 2, 4 / 3]))


def test_bits_do_not_depend_on_threads(isa):
    data = patches(5000)
    assert_same_bits(
        select_exemplars(*data, 200, n_threads=1), select_exemplars(*data, 200, n_threads=4)
    )


def test_reads_any_dtype_layout_and_kind_of_label(backend):
    import torch

    features, positions, labels = patches(80)
    expected = select_exemplars(features, positions, labels, 20)
    for forms in [
        (np.asfortranarray(features), np.asfortranarray(positions), np.array(list("zyx"))[labels]),
        (torch.tensor(features), torch.tensor(positions), torch.tensor(labels)),
        (features.astype(np.float64), positions.tolist(), labels * -(10**12)),
    ]:
        assert_same_bits(select_exemplars(*forms, 20), expected)


def test_positions_may_be_in_pixels():
    features, positions, labels = patches(200)
    positions[:2] = [[0, 0], [1, 1]]
    expected = select_exemplars(features, positions, labels, 30)
    assert_same_bits(select_exemplars(features, positions * 128, labels, 30), expected)
    assert_same_bits(
        select_exemplars(features, positions / 8, labels, 30, grain_width=1 / 8), expected
    )


def test_a_graph_may_be_ragged_and_hold_its_diagonal(backend):
    _, positions, labels = patches(30)
    graph = sparse.random_array((30, 30), density=0.1, format="lil", rng=0)
    graph.setdiag(0)
    picks = select_exemplars_on_graph(graph + sparse.eye_array(30), positions, labels, 30)
    assert_plain(picks, graph.tocsr(), positions, labels, DEFAULT_WEIGHTS)


@pytest.mark.parametrize(("n", "k"), [(0, 0), (1, 1), (2, 2), (5, 0), (30, 30)])
def test_identical_patches_are_picked_lowest_first(backend, n, k):
    weights = raw(balanced=1.0, spatial=1.0) if n > 12 else DEFAULT_WEIGHTS
    picks = select_exemplars(np.zeros((n, 3)), np.zeros((n, 2)), np.zeros(n), k, weights=weights)
    assert picks.indices.tolist() == list(range(k))
    assert np.isfinite(picks.gains).all()


def spoilt(shape, place, value):
    array = np.zeros(shape)
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": spoilt((9, 5), (4, 2), np.nan)}, r"features\[4, 2\] is NaN"),
        ({"positions": spoilt((9, 2), (3, 1), np.inf)}, r"positions\[3, 1\] is inf"),
        ({"positions": np.zeros((9, 3))}, r"positions must have shape \(9, 2\).*\(9, 3\)"),
        ({"labels": [0] * 8}, "labels must have 9 entries.* 8"),
        ({"labels": np.zeros((9, 1))}, "labels must have 1 dimension"),
        ({"labels": spoilt(9, 6, np.nan)}, r"labels\[6\] is nan"),
        ({"labels": ["a"] * 8 + [None]}, r"labels\[8\] is None"),
        ({"k": 10}, "k must be at most the 9 rows of features, but is 10"),
        ({"k": -1}, "k must not be negative"),
        ({"n_neighbours": 0}, "n_neighbours must be at least 1"),
        ({"grain_width": 0}, "grain_width must be finite and above 0"),
        *[({"weights": raw(**{term: -1.0})}, f"weights.{term} must be .* -1") for term in TERMS],
    ],
)
def test_refuses_bad_arguments(backend, change, message):
    arguments = dict(zip(["features", "positions", "labels", "k"], [*patches(9), 3], strict=True))
    with pytest.raises(ValueError, match=message):
        select_exemplars(**arguments | change)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.ones((4, 4)), "graph must be a sparse matrix"),
        (sparse.csr_array((4, 5)), r"graph must be square, but has shape \(4, 5\)"),
        (sparse.csr_array(spoilt((4, 4), (1, 2), -1)), r"not negative, but graph\[1, 2\] is -1"),
    ],
)
def test_refuses_a_bad_graph(backend, graph, message):
    with pytest.raises(ValueError, match=message):
        select_exemplars_on_graph(graph, *patches(4)[1:], 2)
