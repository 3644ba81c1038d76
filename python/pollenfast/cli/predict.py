"""`pollenfast predict`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_pixel_size, add_running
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


def run(args: Namespace) -> int:
    from ..workflows.predict import predict

    done = predict(
        args.model,
        args.inputs,
        args.output,
        pixel_size=args.pixel_size,
        weights=args.weights,
        n_threads=args.threads,
        device=args.device,
        verbose=True,
    )
    summary = f"Labelled {counted(done.n_images, 'image')}, {done.n_unknown:,} as unknown."
    return finish(f"{summary}\nTable: {args.output}", done.skipped)
