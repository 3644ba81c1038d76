"""How patches and visual words are judged, from their best window in each held-out image."""

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

N_TOP = 5
RECALLS = np.linspace(0, 1, 16)[1:]
GRID = 32


def top_images(scores):
    """(n_detectors, N_TOP), from (n_detectors, n_images) scores."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :N_TOP]


def purities(scores, labels):
    """The share of each detector's top firings that are in their commonest class."""
    return np.array([np.bincount(top).max() / N_TOP for top in labels[top_images(scores)]])


def curves(found, pyramids, labels):
    """The mean purity of the n purest detectors, and the share of pixels that they cover."""
    purity = purities(found.score, labels)
    order, tops = np.argsort(-purity, kind="stable"), top_images(found.score)
    covered, coverage = np.zeros((len(pyramids), GRID, GRID), bool), []
    for k in order:
        for i in tops[k]:
            box = pyramids[i].boxes[found.window[k, i]] / np.tile(pyramids[i].shape[::-1], 2)
            left, top, right, bottom = np.rint(GRID * np.r_[box[:2], box[:2] + box[2:]]).astype(int)
            covered[i, top:bottom, left:right] = True
        coverage.append(covered.mean())
    return np.cumsum(purity[order]) / np.arange(1, len(order) + 1), np.array(coverage)


def mean_average_precision(train, train_labels, test, test_labels):
    """Of one-against-rest linear SVMs. The scaling and C are chosen on the training images."""
    search = GridSearchCV(
        make_pipeline(StandardScaler(), LinearSVC(dual=False)),
        {"standardscaler__with_std": [False, True], "linearsvc__C": [0.001, 0.01, 0.1, 1]},
        scoring=_mean_average_precision,
        cv=3,
    )
    return search.fit(train, train_labels).score(test, test_labels)


def _mean_average_precision(svm, X, labels):
    return average_precision_score(labels[:, None] == svm.classes_, svm.decision_function(X))


def precisions(scores, classes, labels):
    """The mean precision at `RECALLS` with which one detector retrieves its class's images."""
    found = []
    for row, own in zip(scores, classes, strict=True):
        precision, recall, _ = precision_recall_curve(labels == own, row)
        found.append([precision[recall >= level - 1e-9].max() for level in RECALLS])
    return np.mean(found, axis=0)
