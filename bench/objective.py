"""The exemplar objective of given picks on a sparse graph, in plain NumPy."""

import numpy as np

GRID = 32


def exemplar_objective(graph, positions, labels, picks):
    """The five terms under the default weights, less the two −|A| that no choice changes."""
    n, k, n_classes = len(labels), len(picks), labels.max() + 1
    S = graph.astype(np.float64)
    S.data = np.exp(-(S.data**2) / (2 * np.mean(S.data**2)))
    S = S.maximum(S.T).tocsr()
    cover, home = np.zeros(n), np.full(n, -1)
    for place, pick in enumerate(picks):
        row = slice(*S.indptr[pick : pick + 2])
        columns, values = np.append(S.indices[row], pick), np.append(S.data[row], 1)
        won = values > cover[columns]
        cover[columns[won]], home[columns[won]] = values[won], place
    counts = np.zeros((k, n_classes))
    np.add.at(counts, (home[home >= 0], labels[home >= 0]), 1)
    shares = counts.sum(axis=1)[counts.any(axis=1)] / n

    step = np.ptp(positions, axis=0) / (GRID - 1)
    nodes = np.floor((positions - positions.min(axis=0)) / step + 0.5) * step
    places, population = np.unique(nodes, axis=0, return_counts=True)
    squares = np.square(places[:, None] - nodes[picks]).sum(axis=2).min(axis=1)

    most_cover = min(n, np.sort(S.sum(axis=1) + 1)[-k:].sum())
    members = min(n, np.sort(np.diff(S.indptr) + 1)[-k:].sum())
    return np.array(
        [
            cover.sum() / most_cover,
            population @ np.exp(-squares / (2 * 0.1**2)) / n,
            counts.max(axis=1).sum() / members,
            np.log1p(np.bincount(labels[picks])).sum() / (n_classes * np.log1p(k / n_classes)),
            -(shares @ np.log(shares)) / (members / n * np.log1p(k * n / members)),
        ]
    )
