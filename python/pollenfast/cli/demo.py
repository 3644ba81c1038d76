"""`pollenfast demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import join

from .options import add_training, new_model
from .outcome import finish, summarise

SUMMARY = "draw grains, train on some and test on the rest; needs no data"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="demo",
        metavar="DIR",
        help="the folder for the grains, the model and the report (default: %(default)s)",
    )
    add_training(parser)


def run(args: Namespace) -> int:
    from ..workflows.demo import MODEL, TEST, demo
    from ..workflows.evaluate import REPORT

    folder = args.output
    evaluation = demo(new_model(args), folder)
    paths = join([str(folder / MODEL), str(folder / TEST), "-o", str(folder / "predicted.csv")])
    summary = f"{summarise(evaluation, folder / REPORT)}\nNext:   pollenfast predict {paths}"
    return finish(summary, evaluation.skipped)
