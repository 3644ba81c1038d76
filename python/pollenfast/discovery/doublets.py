"""Doublets: pairs of detectors that fire at a consistent offset, and are refined together."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .clustering import Clusters, Half, recruit, survivors
from .ranking import Ranking
from .scanning import FIRING, Detectors, Floats, Indices, overlap
from .training import Pool, train
from .windows import Pyramid

# Offsets agree within 3 cells in 8 each way, and within a pyramid level or so in scale.
_SLACK = np.array([0.375, 0.375, 0.6], np.float32)
# The two patches of a doublet must show different things.
_MOST_OVERLAP = 0.25
# Any two offsets may agree by chance.
_FEWEST_IMAGES = 3
# Pairs are sought among a group's best detectors, in the first one's best images.
_MOST_PARTNERS, _MOST_IMAGES = 64, 20
# More would fill the list with the best detector's pairs.
_PAIRS_A_DETECTOR = 2
# The best pair nearly always has one of the first detector's best few windows.
_N_ANCHORS = 8


class Pairs(NamedTuple):
    """Pairs of detectors. Each scores the mean of two windows' scores, at about its offset."""

    parts: Indices
    """(n, 2): the detectors that each began as."""
    offsets: Floats
    """(n, 3): as `offsets` gives them."""
    detectors: Detectors
    """2n: the first and second of each pair in turn."""

    def take(self, which: Indices) -> "Pairs":
        both = (2 * which[:, None] + np.arange(2)).ravel()
        return Pairs(self.parts[which], self.offsets[which], self.detectors.take(both))


def offsets(first: NDArray, second: NDArray) -> NDArray:
    """(..., 3): from centre to centre, in sides of the first box, and log₂ of the zoom."""
    shift = second[..., :2] + second[..., 2:] / 2 - first[..., :2] - first[..., 2:] / 2
    zoom = np.log2(second[..., 2:3] / first[..., 2:3])
    return np.concatenate([shift / first[..., 2:], zoom], axis=-1)


def propose(detectors: Detectors, groups: Indices, ranking: Ranking, most: int) -> Pairs:
    """The pairs of ranked detectors that fire most strongly and often at one offset."""
    found = []
    for group in np.unique(groups):
        partners = np.flatnonzero(groups == group)[:_MOST_PARTNERS]
        candidates = [
            pair
            for place, first in enumerate(partners)
            for pair in _pairs_of(first, partners[place + 1 :], ranking)
        ]
        uses, turn = np.zeros(len(groups), np.intp), 0
        for strength, parts, offset in sorted(candidates, key=lambda pair: -pair[0]):
            if uses[parts].max() < _PAIRS_A_DETECTOR:
                uses[parts] += 1
                found.append((turn := turn + 1, -strength, parts, offset))
    # The groups take turns.
    found = sorted(sorted(found, key=lambda pair: pair[:2])[:most], key=lambda pair: pair[1])
    both = np.array([pair[2] for pair in found], np.intp).reshape(-1, 2)
    apart = np.array([pair[3] for pair in found], np.float32).reshape(-1, 3)
    return Pairs(both, apart, detectors.take(both.ravel()))


def _pairs_of(first: int, seconds: Indices, ranking: Ranking) -> list[tuple]:
    """The strength, parts and offset of each good pair: each image's offset is a candidate."""
    images = np.argsort(-ranking.scores[first], kind="stable")[:_MOST_IMAGES]
    a, b = ranking.boxes[first, images], ranking.boxes[seconds[:, None], images]
    weaker = np.minimum(ranking.scores[first, images], ranking.scores[seconds[:, None], images])
    votes = np.maximum(weaker - FIRING, 0) * (overlap(a, b) <= _MOST_OVERLAP)
    apart = offsets(a, b)
    agree = (np.abs(apart[:, :, None] - apart[:, None]) <= _SLACK).all(axis=-1)
    agree &= (votes[:, None] > 0) & (votes[:, :, None] > 0)
    strengths = (agree * votes[:, None]).sum(axis=-1) * (agree.sum(axis=-1) >= _FEWEST_IMAGES)
    return [
        (strengths[j, i], [first, seconds[j]], np.median(apart[j, agree[j, i]], axis=0))
        for j, i in enumerate(strengths.argmax(axis=1))
        if strengths[j, i] > 0
    ]


class Matches(NamedTuple):
    """Each pair's best windows in some images."""

    score: Floats
    """(n_pairs, n_images)."""
    windows: Indices
    """(n_pairs, n_images, 2); the second is −1 if the image has no room for it."""


def match(pairs: Pairs, pyramids: Sequence[Pyramid], workers: Executor) -> Matches:
    """Where there is no room for the second window, it scores the least that it does anywhere."""

    def one(pyramid: Pyramid) -> Matches:
        scores, boxes = pairs.detectors.scores(pyramid), pyramid.boxes.astype(np.float32)
        firsts, seconds = scores[0::2], scores[1::2]
        n_anchors, each = min(_N_ANCHORS, len(pyramid)), np.arange(len(firsts))
        anchors = np.argpartition(-firsts, n_anchors - 1, axis=1)[:, :n_anchors]
        # The x, y and log₂ size that each anchor expects, against those of every window.
        places = np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, np.log2(boxes[:, 2])])
        units = np.column_stack([boxes[:, 2:], np.ones(len(boxes), np.float32)])[anchors]
        wanted, slack = places[anchors] + units * pairs.offsets[:, None], units * _SLACK
        fits = np.ones((*anchors.shape, len(boxes)), bool)
        for axis, place in enumerate(np.ascontiguousarray(places.T)):
            fits &= np.abs(place - wanted[..., axis, None]) <= slack[..., axis, None]
        partners = np.where(fits, seconds[:, None], -np.inf).argmax(axis=2)
        partners[~fits.any(axis=2)] = -1
        lowest = seconds.min(axis=1, keepdims=True)
        joint = np.take_along_axis(firsts, anchors, axis=1)
        joint += np.where(partners < 0, lowest, np.take_along_axis(seconds, partners, axis=1))
        best = each, joint.argmax(axis=1)
        return Matches(joint[best] / 2, np.column_stack([anchors[best], partners[best]]))

    columns = zip(*workers.map(one, pyramids), strict=True)
    return Matches(*(np.stack(column, axis=1) for column in columns))


def members(
    pairs: Pairs, groups: Indices, half: Half, workers: Executor
) -> tuple[Pairs, Clusters, Clusters]:
    """The pairs that fire often enough in `half`, and their best first and second windows there."""
    found = match(pairs, [half.pyramids[i] for i in half.discovery], workers)
    scores = np.where(found.windows[..., 1] < 0, -np.inf, found.score)
    own = groups[pairs.parts[:, 0]]
    first, second = (recruit(own, half, found.windows[..., side], scores) for side in (0, 1))
    alive = survivors(first, half)
    return pairs.take(alive), first.take(alive), second.take(alive)


def refine(pairs: Pairs, groups: Indices, half: Half, pool: Pool, workers: Executor) -> Pairs:
    """Train both detectors of each pair again, on where they fire together in `half`."""
    pairs, first, second = members(pairs, groups, half, workers)
    both = zip(first.rows(half.pyramids), second.rows(half.pyramids), strict=True)
    positives = [rows for pair in both for rows in pair]
    return pairs._replace(detectors=train(positives, first.group.repeat(2), pool, workers))
