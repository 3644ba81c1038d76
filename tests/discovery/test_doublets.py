"""Doublets and the choice of detectors, on grids whose cells name the motif that lies there."""

import numpy as np
import pytest

from pollenfast.discovery import doublets
from pollenfast.discovery.clustering import WORLD, Half
from pollenfast.discovery.ranking import Ranking, choose
from pollenfast.discovery.scanning import Detectors, boxes_found, scan, thread_pool
from pollenfast.discovery.windows import Pyramid

DETECTORS = Detectors(np.eye(3, dtype=np.float32) / 5, np.full(3, -1.5, np.float32))


def grid(*places):
    """Windows of one cell and one pixel, with motif k at the kth (x, y)."""
    cells = np.zeros((10, 10, 3), np.float32)
    for motif, (x, y) in enumerate(places):
        cells[y, x, motif] = 10
    return Pyramid([cells], 1, (10, 10), np.ones(100, np.float32))


@pytest.fixture
def workers():
    with thread_pool(1) as pool:
        yield pool


def test_only_the_pair_at_a_steady_offset_is_a_doublet_and_it_scores_by_that_offset(workers):
    images = [grid((i, 2), (i + 3, 1), (9 - i, 4 + i)) for i in range(5)]
    found, groups = scan(DETECTORS, images, workers), np.zeros(3, np.intp)
    ranking = Ranking(np.arange(3), None, None, boxes_found(found, images), found.score)
    pairs = doublets.propose(DETECTORS, groups, ranking, 5)
    assert (pairs.parts.tolist(), pairs.offsets.tolist()) == ([[0, 1]], [[3, -1, 0]])

    together, apart = grid((2, 7), (5, 6)), grid((2, 7), (5, 7))
    matches = doublets.match(pairs, [together, apart], workers)
    np.testing.assert_allclose(matches.score, [[0.5, -0.5]])
    assert matches.windows[0, 0].tolist() == [72, 65]

    half = Half([*images, grid()], np.array([0] * 5 + [WORLD]), np.arange(6))
    refined = doublets.refine(pairs, groups, half, half.pool(np.random.default_rng(0)), workers)
    assert refined.detectors.coef.argmax(axis=1).tolist() == [0, 1]
    np.testing.assert_allclose(doublets.match(refined, [together], workers).score, 1, atol=0.05)


def test_a_detector_that_fires_where_a_better_one_does_is_dropped():
    boxes = np.array([[[x, 0, 8, 8]] * 4 for x in (1, 0, 20)], np.float32)
    chosen = choose(np.array([2.0, 3, 1]), np.zeros(3, np.intp), boxes, np.zeros((3, 4)), 3)
    assert chosen.tolist() == [1, 2]
