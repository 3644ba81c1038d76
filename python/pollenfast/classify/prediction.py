"""From images to probabilities, a block at a time."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..io.progress import progress
from ..io.squares import ImageLike, PixelSizes, crop_batches
from .pipeline import Pipeline, Trained
from .svm import Verdicts
from .training import measure

# Grains predicted together: enough to keep every thread busy, few enough to keep memory flat.
_BLOCK = 256


def predict_each(
    pipeline: Pipeline,
    models: Sequence[Trained],
    images: Iterable[ImageLike],
    pixel_size: PixelSizes = None,
) -> list[NDArray[np.float64]]:
    """Return the probabilities of `judge_each`."""
    return [found.probabilities for found in judge_each(pipeline, models, images, pixel_size)]


def judge_each(
    pipeline: Pipeline,
    models: Sequence[Trained],
    images: Iterable[ImageLike],
    pixel_size: PixelSizes = None,
) -> list[Verdicts]:
    """Return the verdicts of models that share their views, running the network once."""
    quiet, first = replace(pipeline, verbose=False), models[0]
    blocks = [[Verdicts(np.empty((0, len(m.svm.classes_))), np.empty(0)) for m in models]]
    total = len(images) if isinstance(images, Sized) else None
    batches = crop_batches(
        images, pipeline.recipe.size, _BLOCK, pipeline.n_threads, pixel_size=pixel_size
    )
    with progress(total=total, description="Predicting", enabled=pipeline.verbose) as bar:
        for number, crops in enumerate(batches):
            sizes = measure(crops, number * _BLOCK) if first.uses_size else None
            described = quiet.describe(crops.squares, first.codebook.views, 1, sizes)
            rows = np.arange(len(described))
            blocks.append([quiet.judge(trained, described, rows) for trained in models])
            bar.update(len(rows))
    return [
        Verdicts(*map(np.concatenate, zip(*of_model, strict=True)))
        for of_model in zip(*blocks, strict=True)
    ]
