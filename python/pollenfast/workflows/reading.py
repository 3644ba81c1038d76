"""The one reader behind every workflow: parallel, streaming, and tolerant of damaged files."""

import logging
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from .. import _core
from ..classify.classifier import PollenClassifier
from ..classify.recipe import find_recipe
from ..io.images import UnreadableImage, find_images
from ..io.labels import LabelledImages
from ..io.progress import progress
from ..io.squares import Crop
from .sizing import PixelSize, all_or_none, check_sized, read_crop

_log = logging.getLogger(__name__)

# Enough images to fill the network's batches; shrunk, they take a few megabytes.
_BATCH = 128


class Batch(NamedTuple):
    """Shrunk images, and the position of each in the list of files."""

    positions: list[int]
    crops: list[Crop]


class Grains(NamedTuple):
    """The readable rows of a labelled set, their shrunk images, and why others were left out."""

    rows: LabelledImages
    crops: list[Crop]
    skipped: list[str]

    @property
    def have_size(self) -> bool:
        return all(crop.width is not None for crop in self.crops)


def find_inputs(inputs: Sequence[Path]) -> list[Path]:
    """List the images among these files and folders, refusing inputs that hold none at all."""
    files = find_images(inputs)
    if inputs and not files:
        raise ValueError(f"no images found in {', '.join(map(str, inputs))}")
    return files


def read_batches(
    files: Sequence[Path],
    model: PollenClassifier,
    skipped: list[str],
    *,
    description: str,
    verbose: bool,
    pixel_size: PixelSize = "metadata",
) -> Generator[Batch, None, None]:
    """Yield the images in order, shrunk to the size that `model` needs.

    The next batch is read while the caller works on this one, and only one image a thread is ever
    held at full size. An unreadable file is logged and its message appended to `skipped`; it is an
    error only if no file can be read.
    """

    def read(file: Path) -> Crop | str:
        try:
            return read_crop(model, file, pixel_size)
        except UnreadableImage as error:
            return str(error)  # The error's traceback would keep the decoded pixels alive.

    def begin(start: int) -> Iterator[Crop | str]:
        return pool.map(read, files[start : start + _BATCH])

    n_read = 0
    pool = ThreadPoolExecutor(model.n_threads or _core.available_threads())
    try:
        with progress(total=len(files), description=description, enabled=verbose) as bar:
            ahead = begin(0)
            for start in range(0, len(files), _BATCH):
                results, ahead = list(ahead), begin(start + _BATCH)
                batch = Batch([], [])
                for position, result in enumerate(results, start):
                    if isinstance(result, str):
                        bar.clear()
                        _log.warning("skipped: %s", result)
                        skipped.append(result)
                    else:
                        batch.positions.append(position)
                        batch.crops.append(result)
                if batch.crops:
                    n_read += len(batch.crops)
                    yield batch
                bar.update(len(results))
    finally:
        pool.shutdown(cancel_futures=True)
    if not n_read:
        raise ValueError("no image could be read")


def read_grains(
    labelled: LabelledImages, model: PollenClassifier, pixel_size: PixelSize = "metadata"
) -> Grains:
    """Read a labelled set, dropping the rows whose image is unreadable."""
    skipped: list[str] = []
    kept, crops = _read_all(labelled.files, model, skipped, pixel_size)
    rows = LabelledImages(
        files=[labelled.files[row] for row in kept],
        labels=[labelled.labels[row] for row in kept],
        groups=None if labelled.groups is None else [labelled.groups[row] for row in kept],
        folds=None if labelled.folds is None else [labelled.folds[row] for row in kept],
    )
    return Grains(rows, crops, skipped)


def read_training(
    labelled: LabelledImages, model: PollenClassifier, pixel_size: PixelSize
) -> Grains:
    """Read a set to train on. Its crops have widths only if the model will use size."""
    wanted = find_recipe(model.preset).size_weight
    grains = read_grains(labelled, model, pixel_size if wanted else "none")
    return grains._replace(crops=all_or_none(grains.rows.files, grains.crops))


def read_test(
    labelled: LabelledImages, model: PollenClassifier, pixel_size: PixelSize, training: Grains
) -> Grains:
    """Read a set to test on, which needs a pixel size exactly if `training` has one."""
    if not training.have_size:
        return read_grains(labelled, model, "none")
    check_sized(model, labelled.files, pixel_size, "--test-pixel-size")
    return read_grains(labelled, model, pixel_size)


def read_unlabelled(
    files: Sequence[Path], model: PollenClassifier, skipped: list[str]
) -> list[Crop] | None:
    """Read images to adapt to, if there are any. Their look matters, and their size does not."""
    return _read_all(files, model, skipped, "none").crops if files else None


def _read_all(
    files: Sequence[Path], model: PollenClassifier, skipped: list[str], pixel_size: PixelSize
) -> Batch:
    whole = Batch([], [])
    for batch in read_batches(
        files,
        model,
        skipped,
        description="Reading images",
        verbose=model.verbose,
        pixel_size=pixel_size,
    ):
        whole.positions.extend(batch.positions)
        whole.crops.extend(batch.crops)
    return whole
