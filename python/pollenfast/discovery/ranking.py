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
    order = np.argsort(-(purity + share), kind="stable")
    chosen = choose(order, trained.group, boxes, scores, n_detectors)
    return Ranking(chosen, purity[chosen], share[chosen], boxes[chosen], scores[chosen])


def choose(order: Indices, groups: Indices, boxes: Floats, scores: Floats, most: int) -> Indices:
    """The groups take turns to add their next detector in `order` that repeats no earlier one."""
    kept: dict[int, list[int]] = {group: [] for group in groups.tolist()}
    turn = np.full(len(order), np.inf)
    for place, k in enumerate(order.tolist()):
        rivals = kept[groups[k]]
        if len(rivals) == most:
            continue
        top = np.argsort(-scores[k], kind="stable")[:_N_TOP]
        top = top[np.isfinite(scores[k, top])]
        same = overlap(boxes[k, top], boxes[np.array(rivals, np.intp)[:, None], top]) > _SAME_PLACE
        if not (same.mean(axis=1) >= _REPEATED).any():
            turn[place] = len(rivals)
            rivals.append(k)
    places = np.argsort(turn, kind="stable")[: min(most, np.isfinite(turn).sum())]
    return order[np.sort(places)]
