"""Exemplars on the approximate graph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from pollenfast import _core, knn_graph, select_exemplars
from pollenfast.selection import _cells, exemplars
from pollenfast.selection.exemplars import DEFAULT_WEIGHTS
from tests.selection.test_exemplars import assert_plain, assert_same_bits, patches


def approximate(features, k, n_threads=None):
    offsets, columns, distances = _cells.approximate_graph(
        _cells.Features(features, None, n_threads), k
    )
    return sparse.csr_array((distances, columns, offsets), shape=(len(features),) * 2)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_nearest_centres_are_those_of_a_plain_search(isa, offset):
    rng = np.random.default_rng(0)
    points, centres = ((rng.normal(size=(n, 19)) + offset).astype(np.float32) for n in (300, 37))
    found = _core.nearest_centres(points, centres, 3, None).reshape(-1, 3)
    assert_array_equal(found, cdist(points, centres).argsort()[:, :3])


def test_edges_are_distinct_true_distances_and_mostly_the_nearest():
    features, k = patches(3000)[0], 11
    graph = approximate(features, k)
    found, distances = graph.indices.reshape(-1, k), graph.data.reshape(-1, k)
    assert_allclose(distances, np.linalg.norm(features[found] - features[:, None], axis=2), 1e-5)
    assert (np.diff(np.sort(np.column_stack([found, np.arange(3000)]))) > 0).all()
    nearest = knn_graph(features, k).indices.reshape(-1, k)
    assert (found[:, None] == nearest[..., None]).sum() > 0.9 * nearest.size


def test_the_picks_are_plain_greedys_on_the_same_graph_on_any_device(backend):
    features, positions, labels = patches(100)
    picks = select_exemplars(features, positions, labels, 12, exact=False)
    assert_plain(picks, approximate(features, 11), positions, labels, DEFAULT_WEIGHTS)


def test_only_sets_above_the_limit_are_approximated_by_default(monkeypatch):
    data = patches(500)
    exact, rough = (select_exemplars(*data, 30, exact=choice) for choice in (True, False))
    assert exact.gains.tolist() != rough.gains.tolist()
    monkeypatch.setattr(exemplars, "MOST_EXACT", 500)
    assert_same_bits(select_exemplars(*data, 30), exact)
    monkeypatch.setattr(exemplars, "MOST_EXACT", 499)
    assert_same_bits(select_exemplars(*data, 30), rough)
    assert_same_bits(select_exemplars(*data, 30, exact=True), exact)


def test_threads_blocks_and_storage_change_no_bit(tmp_path, monkeypatch):
    features, *context = patches(2000)
    expected = select_exemplars(features, *context, 40, exact=False, n_threads=1)
    np.save(tmp_path / "features.npy", np.asfortranarray(features, np.float64))
    mapped = np.load(tmp_path / "features.npy", mmap_mode="r")
    monkeypatch.setattr(_cells, "_BLOCK_BYTES", 7000)
    assert_same_bits(select_exemplars(mapped, *context, 40, exact=False, n_threads=3), expected)


def test_a_class_of_one_patch_gets_its_exemplar():
    features, positions, labels = patches(3000)
    labels[1234] = 3
    assert 1234 in select_exemplars(features, positions, labels, 40, exact=False).indices


def test_copies_of_one_patch_do_not_make_one_great_cell():
    cells = list(_cells._cells(_cells.Features(np.ones((10_000, 3)), None, None)))
    assert max(map(len, cells)) <= 600
    assert np.bincount(np.concatenate(cells)).tolist() == [2] * 10_000


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_a_few_patches_can_all_be_picked(n):
    assert sorted(select_exemplars(*patches(n), n, exact=False).indices) == list(range(n))


def test_a_bad_value_is_named_by_its_place_in_the_whole(backend, monkeypatch):
    features, *context = patches(100)
    features[77, 2] = np.nan
    monkeypatch.setattr(_cells, "_BLOCK_BYTES", 200)
    with pytest.raises(ValueError, match=r"features\[77, 2\]"):
        select_exemplars(features, *context, 5, exact=False)
