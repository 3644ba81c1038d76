"""`pollenfast evaluate`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_adapt, add_labelled, add_pixel_size, add_training, new_model, pixel_size
from .outcome import finish, summarise

SUMMARY = "measure accuracy, by cross-validation or on a test set"


def add_arguments(parser: ArgumentParser) -> None:
    add_labelled(parser)
    parser.add_argument(
        "--test",
        type=Path,
        metavar="LABELLED",
        help="train on all of the first set and score this one, instead of cross-validating",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder for report.html, metrics.json and predictions.csv",
    )
    add_pixel_size(parser)
    parser.add_argument(
        "--test-pixel-size",
        type=pixel_size,
        metavar="UM",
        help="the same for --test, if it is from another microscope (default: as --pixel-size)",
    )
    add_adapt(parser)
    add_training(parser)


def run(args: Namespace) -> int:
    from ..workflows.evaluate import REPORT, evaluate

    evaluation = evaluate(
        new_model(args),
        args.labelled,
        args.output,
        test=args.test,
        pixel_size=args.pixel_size,
        test_pixel_size=args.test_pixel_size,
        adapt=args.adapt,
    )
    return finish(summarise(evaluation, args.output / REPORT), evaluation.skipped)
