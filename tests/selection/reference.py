"""Plain greedy selection in NumPy: every gain is worked out afresh, from the objective."""

import numpy as np

GRID = 32


def plain_facility_location(similarity, k):
    """The picks and their gains; np.argmax sends a tie to the lowest index."""
    similarity = np.asarray(similarity, np.float32).astype(np.float64)
    cover = np.zeros(similarity.shape[1])
    picks, gains = [], []
    for _ in range(k):
        gain = np.maximum(similarity - cover, 0).sum(axis=1)
        gain[picks] = -np.inf
        picks.append(int(gain.argmax()))
        gains.append(gain.max())
        cover = np.maximum(cover, similarity[picks[-1]])
    return picks, gains


def feature_similarity(graph):
    """The dense S of a CSR graph of distances."""
    n = graph.shape[0]
    squares = graph.data.astype(np.float64) ** 2
    similarity = np.zeros((n, n))
    rows = np.repeat(np.arange(n), np.diff(graph.indptr))
    values = np.exp(-squares / (2 * squares.mean())) if squares.any() else np.ones_like(squares)
    similarity[rows, graph.indices] = np.maximum(values.astype(np.float32), np.finfo("f").tiny)
    np.fill_diagonal(similarity, 1)
    return np.maximum(similarity, similarity.T)


def spatial_similarity(positions, bandwidth=0.1):
    """The dense L, with each position moved to the nearest node of the grid."""
    positions = np.asarray(positions, np.float32).astype(np.float64)
    offsets = positions - positions.min(axis=0)
    step = offsets.max(axis=0) / (GRID - 1)
    nodes = np.floor(offsets / np.where(step > 0, step, 1) + 0.5) * step
    squares = ((nodes[:, None] - nodes[None]) ** 2).sum(axis=2)
    return np.exp(-squares / (2 * bandwidth**2))


def terms(picks, S, L, classes):
    """The five terms of the objective, for picks in the order that they were made."""
    if not picks:
        return np.zeros(5)
    n, n_classes = len(classes), classes.max() + 1
    cover = S[picks].max(axis=0)
    joined = cover > 0
    counts = np.zeros((len(picks), n_classes))
    np.add.at(counts, (S[picks].argmax(axis=0)[joined], classes[joined]), 1)
    shares = counts.sum(axis=1) / n
    shares = shares[shares > 0]
    return np.array(
        [
            cover.sum(),
            L[picks].max(axis=0).sum(),
            counts.max(axis=1).sum() / n_classes - len(picks),
            np.log1p(np.bincount(classes[picks])).sum(),
            -(shares * np.log(shares)).sum() - len(picks),
        ]
    )


def reach(S, n_classes, k):
    """What normalising divides each term's weight by."""
    n = len(S)
    cover = min(n, np.sort(S.sum(axis=1))[-k:].sum())
    members = min(n, np.sort((S > 0).sum(axis=1))[-k:].sum())
    return np.array(
        [
            cover,
            n,
            members / n_classes,
            n_classes * np.log1p(k / n_classes),
            members / n * np.log1p(k * n / members),
        ]
    )


def plain_exemplars(S, L, classes, k, weights):
    """The picks and their gains. Gains that differ only by this sum's rounding are a tie."""
    picks, gains = [], []
    for _ in range(k):
        before = terms(picks, S, L, classes)
        gain = np.full(len(S), -np.inf)
        for i in set(range(len(S))) - set(picks):
            gain[i] = weights @ (terms([*picks, i], S, L, classes) - before)
        picks.append(int(np.argmax(gain >= gain.max() - 1e-12 * weights.sum())))
        gains.append(gain[picks[-1]])
    return picks, gains
