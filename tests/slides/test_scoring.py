from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pollenfast.io.annotations.fields import AnnotatedField
from pollenfast.slides.boxes import iou
from pollenfast.slides.grains import Grain
from pollenfast.slides.scoring import match, score_fields


def field(**xs_by_label):
    marks = [(label, x) for label, xs in xs_by_label.items() for x in xs]
    boxes = np.array([(x, 0, 30, 30) for _, x in marks], dtype=float).reshape(-1, 4)
    return AnnotatedField(Path("a.png"), boxes, [label for label, _ in marks], "a")


def grain(x, best_label, score=1.0, label=None, confidence=1.0):
    return Grain("", "a.png", x, 0, 30, 30, 0, score, label or best_label, best_label, confidence)


def test_average_precision_of_hit_miss_hit():
    found = [grain(0, "oak", 0.9), grain(500, "oak", 0.8), grain(100, "oak", 1, confidence=0.7)]
    (oak,) = score_fields([field(oak=[0, 100, 200])], [found]).classes
    # Precision is 1 at the 34 levels up to a recall of 1/3, and 2/3 at the 33 up to 2/3.
    assert oak.ap50 == pytest.approx((34 + 33 * 2 / 3) / 101)
    assert (oak.recall, oak.precision, oak.count_error) == (2 / 3, 2 / 3, 0)


@pytest.mark.parametrize(("shift", "recall"), [(10, 1), (11, 0)])
def test_a_match_needs_an_iou_of_a_half(shift, recall):
    assert score_fields([field(oak=[0])], [[grain(shift, "oak")]]).recall == recall


def test_a_grain_found_twice_is_one_hit_and_one_false_alarm():
    scores = score_fields([field(oak=[0])], [[grain(0, "oak", 0.5), grain(3, "oak")]])
    assert scores.pairings[0].partners.tolist() == [-1, 0]
    assert (scores.recall, scores.precision, scores.classes[0].count_error) == (1, 0.5, 1)


def test_counts_go_by_label_and_average_precision_by_best_label():
    found = [grain(0, "oak", label="unknown"), grain(100, "oak", 0.1, "debris"), grain(200, "elm")]
    scores = score_fields([field(oak=[0, 100], pine=[200], Debris=[300])], [found])
    assert [(c.name, c.ap50, c.n_counted, c.count_error) for c in scores.classes] == [
        ("elm", None, 1, None),
        ("oak", 1, 0, -1),
        ("pine", 0, 0, -1),
    ]
    assert (scores.map50, scores.recall, scores.precision, scores.n_unknown) == (0.5, 2 / 3, 1, 1)


def test_grains_match_only_in_their_own_field():
    scores = score_fields([field(oak=[0]), field()], [[], [grain(0, "oak")]])
    assert (scores.map50, scores.recall, scores.precision) == (0, 0, 0)


def test_nothing_marked_and_nothing_found_has_no_ratios():
    scores = score_fields([field()], [[]])
    assert (scores.map50, scores.recall, scores.precision) == (None, None, None)


@pytest.mark.parametrize("seed", range(5))
def test_matching_agrees_with_trying_every_pair(seed):
    rng = np.random.default_rng(seed)
    truth, boxes = rng.uniform([0, 0, 10, 10], [80, 80, 60, 60], (2, 150, 4))
    ranks, overlaps, expected = rng.random(150), iou(boxes, truth), np.full(150, -1)
    for box in np.argsort(-ranks):
        if overlaps[box].max() >= 0.5:
            expected[box] = overlaps[box].argmax()
            overlaps[:, expected[box]] = 0
    assert 20 < (expected >= 0).sum() < 150
    assert match(boxes, ranks, truth).tolist() == expected.tolist()


def test_average_precision_agrees_with_pycocotools():
    rng, names = np.random.default_rng(0), ["elm", "oak", "pine"]
    fields = [field(**{name: rng.integers(600, size=5) for name in names}) for _ in range(20)]
    found = [
        [grain(rng.integers(600), names[n % 3], rng.random()) for n in range(60)] for _ in fields
    ]

    def entry(image, label, box, **more):
        return {"image_id": image, "category_id": names.index(label), "bbox": list(box), **more}

    marks = [
        entry(image, label, box, area=900, iscrowd=0)
        for image, marked in enumerate(fields)
        for label, box in zip(marked.labels, marked.boxes, strict=True)
    ]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": n} for n in range(len(fields))],
        "categories": [{"id": n} for n in range(len(names))],
        "annotations": [mark | {"id": n} for n, mark in enumerate(marks, start=1)],
    }
    truth.createIndex()
    answers = [entry(n, g.label, g[2:6], score=g.score) for n, gs in enumerate(found) for g in gs]
    peer = COCOeval(truth, truth.loadRes(answers), "bbox")
    peer.evaluate()
    peer.accumulate()
    curves = [score.curve for score in score_fields(fields, found).classes]
    np.testing.assert_allclose(curves, peer.eval["precision"][0, :, :, 0, -1].T)
