import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pollenfast as pf
from tests.coding.reference import unit_rows

CODERS = {"lasso": pf.weighted_lasso, "saco1": pf.saco1, "saco2": pf.saco2}
POOLS = {"mean": lambda codes: codes.mean(axis=0), "max": lambda codes: np.abs(codes).max(axis=0)}


@pytest.mark.parametrize("coder", CODERS)
@pytest.mark.parametrize("pooling", POOLS)
@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_pooling_equals_coding_then_pooling(backend, coder, pooling, order):
    rng = np.random.default_rng(0)
    X, atoms = unit_rows(rng, 350, 33), unit_rows(rng, 21, 33)
    groups = order(rng.integers(0, 6, 350))
    w = pf.SpatialWeights(rng.random((350, 2)), rng.random((21, 2)), 0.25)
    codes = CODERS[coder](X, atoms, 0.05, w).toarray()
    pooled = pf.encode_pooled(X, atoms, 0.05, groups, coder, w, pooling)
    assert_allclose(pooled, [POOLS[pooling](codes[groups == g]) for g in range(6)], atol=2e-6)


def test_a_group_has_the_same_bits_whatever_the_threads_and_neighbours(isa):
    rng = np.random.default_rng(1)
    X, atoms, groups = unit_rows(rng, 2000, 20), unit_rows(rng, 30, 20), rng.integers(0, 3, 2000)
    alone = pf.encode_pooled(X[groups == 0], atoms, 0.05, groups[groups == 0], n_threads=1)
    assert_array_equal(pf.encode_pooled(X, atoms, 0.05, groups, n_threads=5)[:1], alone)


def test_groups_with_no_rows_get_zeros(backend):
    pooled = pf.encode_pooled([[2], [4]], [[1]], 1, [2, 2], n_groups=4)
    assert_allclose(pooled, [[0], [0], [2], [0]], rtol=1e-6)
    assert pf.encode_pooled(np.empty((0, 1)), [[1]], 1, []).shape == (0, 1)


def test_the_mean_of_a_million_rows_loses_no_precision(backend):
    X = np.broadcast_to(np.float32(0.1), (10**6, 1))
    assert pf.encode_pooled(X, [[1]], 0, np.zeros(10**6, int), "saco1") == np.float32(0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": [0, -1]}, r"groups\[1\] is -1"),
        ({"groups": [0]}, "groups has 1 entries, but X has 2 rows"),
        ({"groups": [0.5, 1]}, "groups must be one integer a row"),
        ({"groups": [0, 3], "n_groups": 2}, r"groups\[1\] is 3"),
        ({"groups": [0, 1], "coder": "omp"}, "coder must be one of"),
        ({"groups": [0, 1], "pooling": "sum"}, "pooling must be one of"),
        ({"groups": [0, 1], "coder": "saco1", "positive": True}, "only to the lasso"),
    ],
)
def test_bad_options_are_named(backend, arguments, message):
    with pytest.raises(ValueError, match=message):
        pf.encode_pooled([[1], [2]], [[1]], 0.1, **arguments)
