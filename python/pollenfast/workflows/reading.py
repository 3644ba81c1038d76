"""The one reader behind every workflow: parallel, streaming, and tolerant of damaged files."""

import logging
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..classify.classifier import PollenClassifier
from ..io.images import UnreadableImage
from ..io.labels import LabelledImages
from ..io.progress import progress

_log = logging.getLogger(__name__)

# Enough images to fill the network's batches; shrunk, they take a few megabytes.
_BATCH = 128


class Batch(NamedTuple):
    """Shrunk images, and the position of each in the list of files."""

    positions: list[int]
    images: list[NDArray[np.uint8]]


class Grains(NamedTuple):
    """The readable rows of a labelled set, their shrunk images, and why others were left out."""

    rows: LabelledImages
    images: list[NDArray[np.uint8]]
    skipped: list[str]


def read_batches(
    files: Sequence[Path],
    model: PollenClassifier,
    skipped: list[str],
    *,
    description: str,
    verbose: bool,
) -> Generator[Batch, None, None]:
    """Yield the images in order, shrunk to the size that `model` needs.

    Only one image a thread is ever held at full size. An unreadable file is logged and its
    message appended to `skipped`; it is an error only if no file can be read.
    """

    def read(position: int) -> NDArray[np.uint8] | str:
        try:
            return model.shrink(files[position])
        except UnreadableImage as error:
            return str(error)  # The error's traceback would keep the decoded pixels alive.

    n_read = 0
    with (
        ThreadPoolExecutor(model.n_threads or _core.available_threads()) as pool,
        progress(total=len(files), description=description, enabled=verbose) as bar,
    ):
        for start in range(0, len(files), _BATCH):
            positions = range(start, min(start + _BATCH, len(files)))
            batch = Batch([], [])
            for position, result in zip(positions, pool.map(read, positions), strict=True):
                if isinstance(result, str):
                    bar.clear()
                    _log.warning("skipped: %s", result)
                    skipped.append(result)
                else:
                    batch.positions.append(position)
                    batch.images.append(result)
            if batch.images:
                n_read += len(batch.images)
                yield batch
            bar.update(len(positions))
    if not n_read:
        raise ValueError("no image could be read")


def read_grains(labelled: LabelledImages, model: PollenClassifier) -> Grains:
    """Read a labelled set, dropping the rows whose image is unreadable."""
    kept: list[int] = []
    images: list[NDArray[np.uint8]] = []
    skipped: list[str] = []
    for batch in read_batches(
        labelled.files, model, skipped, description="Reading images", verbose=model.verbose
    ):
        kept += batch.positions
        images += batch.images
    rows = LabelledImages(
        files=[labelled.files[row] for row in kept],
        labels=[labelled.labels[row] for row in kept],
        groups=None if labelled.groups is None else [labelled.groups[row] for row in kept],
        folds=None if labelled.folds is None else [labelled.folds[row] for row in kept],
    )
    return Grains(rows, images, skipped)
