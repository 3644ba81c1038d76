"""Candidates with a false-alarm filter against the learned centre map, on the maize fields.

python -m bench.detection.filters DATA [--fields 60] [--model FILE] [--picture FILE]
"""

import argparse
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bench.accuracy.sets import cached, line
from pollenfast.features.grid import pool_rings
from pollenfast.features.network import Network
from pollenfast.io.annotations.reading import read_annotated
from pollenfast.io.squares import shrink_all
from pollenfast.slides.boxes import Detections, centres, cut_out, iou, suppress
from pollenfast.slides.candidates import find_candidates
from pollenfast.slides.detector import head
from pollenfast.slides.scoring import MIN_IOU, RECALL_LEVELS, match
from pollenfast.workflows.load import load_counter

PERCENTILES = (5, 25, 50, 75, 95)
# The boxes of blobs, in pixels, span those of the training grains.
SIDES = ((30, 26), (40, 34), (52, 46))
BLOBS_A_FIELD = 80
# Bright spots narrower than this are taken out first: the lamp's reflections outshine the grains.
GLINT = 14
# With this margin and side, the network sees a grain about as large as the centre map does.
MARGIN, SIDE = 0.2, 48
# A candidate is a false alarm below this IoU. Those up to `MIN_IOU` teach the box alone.
NEAR = 0.3
# The first of two stages passes each of these shares of the candidates.
PASSED = (0.5, 0.25)
N_COMPONENTS = 64
FILTERS = {
    "9 neighbours": lambda: KNeighborsClassifier(9),
    "SVM": lambda: SVC(),
    "AdaBoost": lambda: AdaBoostClassifier(n_estimators=100, random_state=0),
}


class Candidates(NamedTuple):
    """A row for each candidate of many fields."""

    fields: np.ndarray
    boxes: np.ndarray
    nearest: np.ndarray  # the marked box that it overlaps most
    overlaps: np.ndarray  # the IoU with that
    cheap: np.ndarray
    network: np.ndarray


def read(field):
    return np.asarray(Image.open(field.file).convert("RGB"))


def blobs(pixels):
    """Box the strongest peaks of a difference of Gaussians, and merge boxes that overlap."""
    grey = np.asarray(Image.fromarray(pixels).convert("L").reduce(2), dtype=np.float32)
    grey = ndimage.grey_opening(grey, GLINT // 2)
    boxes, heights = [], []
    for sides in SIDES:
        sigma = np.mean(sides) / 8
        response = ndimage.gaussian_filter(grey, sigma) - ndimage.gaussian_filter(grey, 1.6 * sigma)
        y, x = np.nonzero((response == ndimage.maximum_filter(response, 3)) & (response > 0))
        corners = 2 * np.column_stack([x, y]) + 1 - np.divide(sides, 2)
        boxes.append(np.hstack([corners, np.tile(sides, (len(x), 1))]))
        heights.append(response[y, x])
    found = Detections(np.vstack(boxes), np.concatenate(heights))
    return found.take(suppress(found, 0.7)[:BLOBS_A_FIELD])


def cheap_features(crop):
    """Size, mean, and percentiles of the pixels and of their differences along each axis."""
    grey = crop.mean(axis=2)
    parts = grey, np.diff(grey, axis=0), np.diff(grey, axis=1)
    return np.hstack([grey.size**0.5, grey.mean(), *(np.percentile(p, PERCENTILES) for p in parts)])


@cached
def network_features(squares):
    network, rows = Network(head.BACKBONE, head.LAYERS), []
    for start in range(0, len(squares), 64):
        grids = list(network(squares[start : start + 64]).values())
        # The deepest grid is kept whole too, since pooling in rings forgets where the grain is.
        whole = grids[-1].reshape(len(grids[-1]), -1)
        rows.append(np.hstack([*(pool_rings(grid, 2) for grid in grids), whole]))
    return np.vstack(rows)


def collect(fields):
    rows, squares = [], []
    for number, field in enumerate(fields):
        pixels = read(field)
        boxes = blobs(pixels).boxes
        marked = np.vstack([field.boxes, (-2, -2, 1, 1)])  # A field may have no grain.
        overlaps = iou(boxes, marked)
        cheap = [cheap_features(cut_out(pixels, box)) for box in boxes]
        nearest = marked[overlaps.argmax(axis=1)]
        rows.append(([number] * len(boxes), boxes, nearest, overlaps.max(axis=1), cheap))
        squares.append(shrink_all([cut_out(pixels, box, MARGIN) for box in boxes], SIDE))
    columns = map(np.concatenate, zip(*rows, strict=True))
    return Candidates(*columns, network_features(np.concatenate(squares)))


def scaled(train, valid):
    """Each feature set of both splits, fitted on `train` alone."""
    steps = {
        "cheap": StandardScaler(),
        "network": make_pipeline(StandardScaler(), PCA(N_COMPONENTS, random_state=0)),
    }
    return {
        name: (step.fit_transform(getattr(train, name)), step.transform(getattr(valid, name)))
        for name, step in steps.items()
    }


def filter_scores(name, features, overlaps, n_negatives):
    negatives = np.random.default_rng(0).permutation(np.flatnonzero(overlaps < NEAR))
    rows = np.append(np.flatnonzero(overlaps >= MIN_IOU), negatives[:n_negatives])
    model = FILTERS[name]().fit(features[0][rows], overlaps[rows] >= MIN_IOU)
    if hasattr(model, "decision_function"):
        return model.decision_function(features[1])
    return model.predict_proba(features[1])[:, 1]


def refined_boxes(train, valid):
    """Move and resize each box by a ridge regression on the network's features."""
    near = train.overlaps >= NEAR
    boxes, marked = train.boxes[near], train.nearest[near]
    shifts = (centres(marked) - centres(boxes)) / boxes[:, 2:]
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(2, 5, 7)))
    ridge.fit(train.network[near], np.hstack([shifts, np.log(marked[:, 2:] / boxes[:, 2:])]))
    shifts, growth = np.hsplit(ridge.predict(valid.network), 2)
    sides = valid.boxes[:, 2:] * np.exp(growth)
    return np.hstack([centres(valid.boxes) + shifts * valid.boxes[:, 2:] - sides / 2, sides])


def by_field(candidates, boxes, scores, passed=True):
    """Each field's detections, with the best of any that overlap."""
    everything, numbers = Detections(boxes, scores), candidates.fields
    found = [everything.take((numbers == number) & passed) for number in np.unique(numbers)]
    return [each.take(suppress(each, NEAR)) for each in found]


def report(name, found, fields):
    """Print the recall of all boxes, that of as many as there are grains, and the AP50."""
    right = [match(*each[:2], field.boxes) >= 0 for each, field in zip(found, fields, strict=True)]
    order = np.argsort(-np.concatenate([each.scores for each in found]), kind="stable")
    hits, n = np.concatenate(right)[order].cumsum(), sum(len(field.boxes) for field in fields)
    precision = hits / np.arange(1, len(hits) + 1)
    average = np.mean([precision[hits >= level * n].max(initial=0) for level in RECALL_LEVELS])
    recalls = f"{hits[-1] / n:.1%}", f"{hits[:n][-1] / n:.1%}"
    line(name, f"{len(hits) / len(fields):.0f}", *recalls, f"{average:.3f}")


def draw(scores, is_grain, counts, file):
    figure = Figure((10, 3.4), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(FILTERS), sharey=True), FILTERS, strict=True):
        for (features, colour), (n, dashes) in product(
            (("cheap", "C1"), ("network", "C0")), zip(counts, (":", "--", "-"), strict=True)
        ):
            curve = roc_curve(is_grain, scores[name, features, n])[:2]
            axes.plot(*curve, colour + dashes, label=f"{features}, {n:,} negatives")
        axes.set(title=name, xlabel="false alarms passed", xlim=(0, 0.3), ylim=(0.5, 1))
    figure.axes[0].set_ylabel("grains passed")
    figure.axes[1].legend(fontsize="small", loc="lower right")
    figure.savefig(file, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds maize")
    parser.add_argument("--fields", type=int, default=60, help="how many of train to learn from")
    parser.add_argument("--model", type=Path, help="from `pollenfast train` on maize")
    parser.add_argument("--picture", type=Path, help="where to draw the ROC curves")
    options = parser.parse_args()

    known, fields = (read_annotated(options.data / "maize", split) for split in ("train", "test"))
    chosen = np.random.default_rng(0).permutation(len(known))[: options.fields]
    train, valid = collect([known[i] for i in chosen]), collect(fields)
    sets, counts = scaled(train, valid), (100, 500, int((train.overlaps < NEAR).sum()))
    scores = {
        (name, features, n): filter_scores(name, sets[features], train.overlaps, n)
        for name, features, n in product(FILTERS, sets, counts)
    }
    clear = (valid.overlaps < NEAR) | (valid.overlaps >= MIN_IOU)
    is_grain, judged = valid.overlaps[clear] >= MIN_IOU, {k: s[clear] for k, s in scores.items()}
    line("area under ROC", "features", *(f"{n:,} negatives" for n in counts))
    for features, name in product(sets, FILTERS):
        areas = (roc_auc_score(is_grain, judged[name, features, n]) for n in counts)
        line(name, features, *(f"{area:.3f}" for area in areas))
    if options.picture:
        draw(judged, is_grain, counts, options.picture)

    print()
    line("detector", "boxes a field", "recall of all", "recall at the true count", "AP50")
    report("find_candidates", [find_candidates(read(field)) for field in fields], fields)
    report("blobs", [blobs(read(field)) for field in fields], fields)
    for features, name in product(sets, FILTERS):
        found = by_field(valid, valid.boxes, scores[name, features, counts[-1]])
        report(f"blobs, {name}, {features}", found, fields)
    first, second = (scores["SVM", features, counts[-1]] for features in sets)
    boxes = refined_boxes(train, valid)
    unmerged = [Detections(boxes, second).take(valid.fields == i) for i in range(len(fields))]
    report("blobs, network SVM and box, not merged", unmerged, fields)
    report("one stage: network SVM and box", by_field(valid, boxes, second), fields)
    for share in PASSED:
        found = by_field(valid, boxes, second, first >= np.quantile(first, 1 - share))
        report(f"two stages: the cheap SVM passes {share:.0%}", found, fields)
    if options.model:
        _, detector = load_counter(options.model)
        report("centre map", [detector.detect(read(field)) for field in fields], fields)


if __name__ == "__main__":
    main()
