"""Visual words, and discriminative clustering with one of its parts left out."""

import numpy as np

import pollenfast as pf
from pollenfast.discovery import clustering
from pollenfast.discovery.clustering import WORLD, Discovery
from pollenfast.discovery.patches import CENTRES_A_DETECTOR
from pollenfast.discovery.ranking import rank
from pollenfast.discovery.scanning import Scan, scan
from pollenfast.discovery.training import Pool, train

WINDOWS_A_WORD = 100


class Templates:
    """Rows that score a window by their correlation with it."""

    def __init__(self, rows):
        self.rows = standardised(rows)

    def scores(self, pyramid):
        return self.rows @ standardised(pyramid.rows()).T

    def scan(self, pyramids):
        """The best windows; the firings are the windows that have this row as their nearest."""
        columns = []
        for scores in map(self.scores, pyramids):
            counts = np.bincount(scores.argmax(axis=0), minlength=len(scores))
            columns.append((scores.max(axis=1), scores.argmax(axis=1), counts))
        return Scan(*(np.column_stack(column) for column in zip(*columns, strict=True)))


def standardised(rows):
    return clustering.unit(rows - rows.mean(axis=1, keepdims=True))


def visual_words(pyramids, n_words, seed):
    rng, everyone = np.random.default_rng(seed), np.arange(len(pyramids))
    rows = clustering.sample(pyramids, everyone, WINDOWS_A_WORD * n_words, rng)[2]
    return Templates(pf.k_means(standardised(rows), n_words, random_state=seed).atoms)


def variants(images, world, n_detectors, n_rounds, seed, workers):
    """Yield each variant's name and detectors. All have the same start."""
    rng, pyramids = np.random.default_rng(seed), images + world
    halves = clustering.split(pyramids, np.repeat([0, WORLD], [len(images), len(world)]), rng)
    first = clustering.start(halves[0], CENTRES_A_DETECTOR * n_detectors, rng, None)
    tightest = np.argsort(-first.score[:, :3].mean(axis=1))[:n_detectors]
    means = [rows.mean(axis=0) for rows in first.take(tightest).rows(pyramids)]
    yield "k-means alone", Templates(np.array(means))

    def against_world(history, seen, other):
        return clustering.advance(history, seen.pool(rng), other, workers)

    def against_clusters(history, _, other):
        rows = history[-1].rows(pyramids)
        each = np.arange(len(rows))
        pool = Pool.centring(np.concatenate(rows), each.repeat([len(part) for part in rows]))
        detectors = train(rows, each, pool, workers)
        found = scan(detectors, [pyramids[i] for i in other.discovery], workers)
        clusters = clustering.recruit(history[-1].group, other, found.window, found.score)
        alive = clustering.survivors(clusters, other)
        return Discovery(detectors.take(alive), [c.take(alive) for c in [*history, clusters]])

    for name, step, swap in (
        ("other clusters as negatives", against_clusters, 1),
        ("no swap", against_world, 0),
        ("world as negatives, with the swap", against_world, 1),
    ):
        history = [first]
        for done in range(n_rounds):
            seen = swap * done % 2
            found = step(history, halves[seen], halves[seen ^ swap])
            history = found.history
        chosen = rank(found, halves[1 - seen], n_detectors, workers).chosen
        yield name, found.detectors.take(chosen)
