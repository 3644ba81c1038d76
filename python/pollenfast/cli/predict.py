"""`pollenfast predict`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_pixel_size, add_running, add_scheduler
from .outcome import counted, finish

SUMMARY = "label images of single grains with a trained model"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file written by train")
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="an image, or a folder to search"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE.csv",
        help="the table to write: file,label,best_label,confidence",
    )
    add_pixel_size(parser)
    add_running(parser)
    add_scheduler(parser)


def run(args: Namespace) -> int:
    from ..workflows.predict import predict
    from ..workflows.running.units import SavedModel

    done = predict(
        SavedModel.at(args.model, args.weights, args.device, args.threads),
        args.inputs,
        args.output,
        pixel_size=args.pixel_size,
        scheduler=args.scheduler,
        verbose=True,
    )
    summary = f"Labelled {counted(done.n_images, 'image')}, {done.n_unknown:,} as unknown."
    if done.n_reused:
        summary += f"\nKept {counted(done.n_reused, 'image')} from before."
    return finish(f"{summary}\nTable: {args.output}", done.skipped)
