"""From a model file and images to a table of labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..classify.labelling import Answer, choose_labels
from ..io.labels import UNKNOWN
from ..io.tables import write_table
from .load import load
from .outputs import prepare_output
from .reading import find_inputs, read_batches
from .sizing import PixelSize, check_sized


class Prediction(NamedTuple):
    """How many images got a row, how many of them "unknown", and why others got none."""

    n_images: int
    n_unknown: int
    skipped: list[str]


def predict(
    model_file: Path,
    inputs: Sequence[Path],
    output: Path,
    *,
    pixel_size: PixelSize = "metadata",
    weights: Path | None = None,
    n_threads: int | None = None,
    device: str = "auto",
    verbose: bool = False,
) -> Prediction:
    """Label the images and folders in `inputs`, writing one row an image to the table `output`.

    Images are read, labelled and written a batch at a time, so only their names add up in memory.
    """
    files = find_inputs(inputs)
    # The one bar is the reader's, over all the files; the model would draw one for each batch.
    model = load(model_file, weights, device).set_params(n_threads=n_threads, verbose=False)
    prepare_output(output, [model_file, model.weights, *files])
    if model.uses_size_:
        check_sized(model, files, pixel_size, "--pixel-size")
    else:
        pixel_size = "none"
    skipped: list[str] = []
    counts: Counter[str] = Counter()
    batches = read_batches(
        files, model, skipped, description="Labelling", verbose=verbose, pixel_size=pixel_size
    )

    def rows() -> Iterator[tuple[str, str, str, float]]:
        for batch in batches:
            answers = choose_labels(
                model.classes_, model.predict_proba(batch.crops), model.threshold_
            )
            counts.update(answer.label for answer in answers)
            for position, answer in zip(batch.positions, answers, strict=True):
                yield (str(files[position]), *answer)

    with closing(batches):
        write_table(output, ["file", *Answer._fields], rows())
    return Prediction(counts.total(), counts[UNKNOWN], skipped)
