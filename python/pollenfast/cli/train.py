"""`pollenfast train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_labelled, add_training, new_model
from .outcome import finish

SUMMARY = "train a classifier on labelled images of single grains"


def add_arguments(parser: ArgumentParser) -> None:
    add_labelled(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write"
    )
    add_training(parser)


def run(args: Namespace) -> int:
    from ..workflows.train import train

    done = train(new_model(args), args.labelled, args.output)
    summary = f"Trained on {done.n_images:,} images of {done.n_classes} classes."
    return finish(f"{summary}\nModel: {args.output}", done.skipped)
