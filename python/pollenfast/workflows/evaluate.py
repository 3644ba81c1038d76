"""From labelled images to a measure of how well they are told apart."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ..classify.classifier import PollenClassifier
from ..classify.validation import cross_predict
from ..io.atomic import atomic_write
from ..io.labels import LabelledImages, read_labelled
from ..io.tables import write_table
from ..report.evaluation import Evaluation, render_evaluation
from ..report.scores import JudgedImage, score
from .folds import choose_folds, fold_warnings
from .info import installed_version
from .labelling import Answer, choose_labels, threshold
from .outputs import prepare_output
from .reading import Grains, read_grains

_log = logging.getLogger(__name__)

REPORT, METRICS, PREDICTIONS = "report.html", "metrics.json", "predictions.csv"


class _Trial(NamedTuple):
    """Held-out grains with their answers and folds, and how these were obtained."""

    tested: Grains
    answers: list[Answer]
    folds: list[str]
    method: str
    warnings: list[str]


def evaluate(
    model: PollenClassifier, labelled: Path, directory: Path, *, test: Path | None = None
) -> Evaluation:
    """Cross-validate `model` on `labelled`, or with `test`, fit it on one and score the other.

    Writes report.html, metrics.json and predictions.csv into `directory`.
    """
    rows = read_labelled(labelled)
    test_rows = None if test is None else read_labelled(test)
    inputs = [labelled, test, model.weights, *rows.files, *(test_rows.files if test_rows else [])]
    for name in (REPORT, METRICS, PREDICTIONS):
        prepare_output(directory / name, inputs)

    grains = read_grains(rows, model)
    if test_rows is None:
        trial, skipped = _cross_validate(model, grains), grains.skipped
    else:
        trial = _hold_out(model, grains, read_grains(test_rows, model))
        skipped = grains.skipped + trial.tested.skipped

    tested = trial.tested
    judged = [
        JudgedImage(file, image, truth, answer.best_label, answer.confidence, fold)
        for file, image, truth, answer, fold in zip(
            tested.rows.files,
            tested.images,
            tested.rows.labels,
            trial.answers,
            trial.folds,
            strict=True,
        )
    ]
    evaluation = Evaluation(
        scores=score(judged, threshold(len(set(grains.rows.labels)))),
        method=trial.method,
        settings=_settings(model, labelled, test),
        warnings=trial.warnings,
        skipped=skipped,
    )
    _write(directory, evaluation, judged, trial.answers)
    return evaluation


def _cross_validate(model: PollenClassifier, grains: Grains) -> _Trial:
    rows = grains.rows
    folds = choose_folds(rows)
    warnings = _announce(fold_warnings(rows, folds))
    classes, probabilities = cross_predict(
        model, grains.images, rows.labels, folds.of_image, groups=rows.groups
    )
    answers = choose_labels(classes, probabilities)
    return _Trial(grains, answers, folds.of_image, folds.method, warnings)


def _hold_out(model: PollenClassifier, training: Grains, tested: Grains) -> _Trial:
    warnings = _announce(_test_warnings(training.rows, tested.rows))
    model.fit(training.images, training.rows.labels, groups=training.rows.groups)
    answers = choose_labels(model.classes_, model.predict_proba(tested.images))
    method = f"a separate test set, after training on {len(training.images):,} images"
    return _Trial(tested, answers, ["test"] * len(answers), method, warnings)


def _announce(warnings: list[str]) -> list[str]:
    """Log the warnings now, so that nobody waits for a result that they will not want."""
    for warning in warnings:
        _log.warning("warning: %s", warning)
    return warnings


def _test_warnings(training: LabelledImages, tested: LabelledImages) -> list[str]:
    found = [
        f"Class {label!r} has no training image, so all its test images count as errors."
        for label in sorted(set(tested.labels) - set(training.labels))
    ]
    seen = {file.resolve() for file in training.files}
    if repeated := [file for file in tested.files if file.resolve() in seen]:
        found.append(
            f"The training set holds {len(repeated)} of the test images, such as {repeated[0]}, "
            "which flatters the accuracy."
        )
    return found


def _settings(model: PollenClassifier, labelled: Path, test: Path | None) -> dict[str, str]:
    given = {
        "labelled": labelled,
        "test": test,
        "preset": model.preset,
        "backbone": model.backbone,
        "weights": model.weights,
        "version": installed_version("pollenfast"),
    }
    return {name: str(value) for name, value in given.items() if value is not None}


def _write(
    directory: Path, evaluation: Evaluation, judged: list[JudgedImage], answers: list[Answer]
) -> None:
    page = render_evaluation(evaluation, judged)
    metrics = asdict(evaluation)
    metrics = metrics.pop("scores") | metrics
    write_table(
        directory / PREDICTIONS,
        ["file", "true_label", *Answer._fields, "fold"],
        (
            (str(image.file), image.true_label, *answer, image.fold)
            for image, answer in zip(judged, answers, strict=True)
        ),
    )
    for name, text in (
        (METRICS, json.dumps(metrics, indent=2, ensure_ascii=False)),
        (REPORT, page),
    ):
        with atomic_write(directory / name) as file:
            # A file name need not be valid Unicode.
            file.write(f"{text}\n".encode(errors="replace"))
