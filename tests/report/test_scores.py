from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from pollenfast.report.scores import Abstentions, ClassScores, JudgedImage, score


def judge(truth, best, confidence, folds):
    pixels = np.zeros((8, 8, 3), np.uint8)
    rows = zip(truth, best, confidence, folds, strict=True)
    return [JudgedImage(Path("grain.png"), pixels, *row) for row in rows]


def test_figures_match_arithmetic():
    scores = score(judge("aaab", "aacc", [0.9, 0.4, 0.5, 0.3], "0011"), thresholds=0.5)
    assert scores.classes == ["a", "b", "c"]
    assert scores.confusion == [[2, 0, 1], [0, 0, 1], [0, 0, 0]]
    assert scores.per_class == {
        "a": ClassScores(3, recall=2 / 3, precision=1, f1=0.8, n_unknown=1),
        "b": ClassScores(1, recall=0, precision=None, f1=0, n_unknown=1),
        "c": ClassScores(0, recall=None, precision=0, f1=0, n_unknown=0),
    }
    assert (scores.accuracy, scores.balanced_accuracy, scores.macro_f1) == (0.5, 1 / 3, 0.4)
    assert scores.accuracy_interval == pytest.approx((0.15, 0.85), abs=1e-3)
    assert (scores.n_unknown, scores.confident_accuracy) == (2, 0.5)
    assert scores.fold_accuracy == {"0": 1, "1": 0}


def test_figures_match_scikit_learn():
    truth, best = np.random.default_rng(0).choice(list("abcde"), (2, 200))
    scores = score(judge(truth, best, [0.3] * 200, "0" * 200), thresholds=0.5)
    assert scores.confusion == metrics.confusion_matrix(truth, best).tolist()
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, best))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, best, average="macro"))
    assert scores.confident_accuracy is None


def test_calibration_error_matches_arithmetic():
    # 0.6 is the upper edge of the ninth bin, and 0.95 and 1 share the last.
    scores = score(judge("aaaa", "abaa", [1, 0.95, 0.6, 0.61], "0000"), thresholds=0.5)
    assert [(round(15 * b.high), b.n_images) for b in scores.reliability] == [
        (9, 1),
        (10, 1),
        (15, 2),
    ]
    assert scores.ece == pytest.approx((0.4 + 0.39 + 2 * 0.475) / 4)


def test_classes_never_trained_on_have_their_own_share_of_unknown():
    images = judge("aabbb", "aaaaa", [0.9, 0.5, 0.2, 0.3, 0.8], "00000")
    assert score(images, 0.5, untrained={"b"}).unknown == {
        "trained": Abstentions(2, 0, 0),
        "untrained": Abstentions(3, 2, 2 / 3),
    }
    assert score(images, 0.5).unknown["untrained"] == Abstentions(0, 0, None)
