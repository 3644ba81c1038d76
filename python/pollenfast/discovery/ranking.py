"""Ranking detectors by purity and discriminativeness, and dropping near-duplicates."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from .clustering import WORLD, Discovery, Half
from .scanning import Floats, Indices, boxes_found, overlap, scan

# Twice the members of a cluster, so that purity tests how well a detector generalises.
_N_TOP = 10
# Boxes that overlap by more than this show the same thing; a shift of 2 cells in 8 leaves 0.6.
_SAME_PLACE = 0.5
# A detector repeats a better one if this share of its top firings are in the same places.
_REPEATED = 0.6
# The cost of firing in images that chosen detectors already explain. Without it, the easiest kind
# of image takes most of the detectors.
_CROWDING = 0.5


class Ranking(NamedTuple):
    """The chosen detectors, best first."""

    chosen: Indices
    purity: Floats
    """The mean of its best scores, one an image, in the images that it did not train on."""
    discriminativeness: Floats
    """The share of its firings that would fall in its group, were the rest as many windows."""
    boxes: Floats
    """(n_chosen, n_discovery_images, 4): its best box in each image."""
    scores: Floats
    """(n_chosen, n_discovery_images): that box's score, or −inf outside its group."""


def rank(found: Discovery, unseen: Half, n_detectors: int, workers: Executor) -> Ranking:
    """Choose at most `n_detectors`, shared evenly among the groups.

    `unseen` is the half that the detectors did not train on. The world's images come last.
    """
    trained = found.history[-2]
    images = np.union1d(np.flatnonzero(unseen.groups != WORLD), unseen.images)
    pyramids = [unseen.pyramids[i] for i in images]
    seen = scan(found.detectors, pyramids, workers)
    own = trained.group[:, None] == unseen.groups[images]
    fresh = own.copy()
    detector, member = np.nonzero(np.isfinite(trained.score))
    fresh[detector, trained.image[detector, member]] = False

    top = -np.sort(-np.where(fresh, seen.score, -np.inf), axis=1)[:, :_N_TOP]
    purity = top.mean(axis=1, where=np.isfinite(top))
    sizes = np.array([len(pyramid) for pyramid in pyramids])
    inside, outside = (
        (seen.n_firings * mask).sum(axis=1) / np.maximum(mask @ sizes, 1)
        for mask in (fresh, ~own & np.isin(images, unseen.images))
    )
    share = (inside / np.maximum(inside + outside, np.finfo(float).tiny)).astype(np.float32)

    discovery = unseen.groups[images] != WORLD
    boxes = boxes_found(seen, pyramids)[:, discovery]
    scores = np.where(own, seen.score, -np.inf)[:, discovery]
    chosen = choose(purity + share, trained.group, boxes, scores, n_detectors)
    return Ranking(chosen, purity[chosen], share[chosen], boxes[chosen], scores[chosen])


def choose(merit: Floats, groups: Indices, boxes: Floats, scores: Floats, most: int) -> Indices:
    """The groups take turns to add their best detector that repeats no earlier one; best first."""
    top = np.argsort(-scores, axis=1, kind="stable")[:, :_N_TOP]
    real = np.isfinite(np.take_along_axis(scores, top, axis=1))
    top_boxes = np.take_along_axis(boxes, top[..., None], axis=1)
    free, uses = np.ones(len(merit), bool), np.zeros(scores.shape[1])
    turns = np.zeros(groups.max() + 1, np.intp)
    chosen: list[int] = []
    while free.any() and len(chosen) < most:
        worth = merit - _CROWDING * np.log1p(uses)[top].mean(axis=1, where=real)
        k = int(
            np.where(free & (turns[groups] == turns[groups[free]].min()), worth, -np.inf).argmax()
        )
        chosen.append(k)
        turns[groups[k]] += 1
        uses[top[k, real[k]]] += 1
        same = (overlap(top_boxes, boxes[k, top]) > _SAME_PLACE).mean(axis=1, where=real)
        free &= (same < _REPEATED) | (groups != groups[k])
    return np.array(sorted(chosen, key=lambda k: -merit[k]))
