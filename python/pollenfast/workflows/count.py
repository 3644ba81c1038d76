"""From a model file and slides to count tables and a report."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..io.images import UnreadableImage
from ..io.progress import progress
from ..io.sample_sheet import read_sample_sheet
from ..io.slides.field import Field
from ..io.slides.sample import SampleFiles
from ..slides.counter import Counter, Finding, Job
from ..slides.counts import Counts, resolve_taxon
from ..slides.grains import Grain, Run
from ..slides.samples import assemble
from .info import installed_version
from .opening import open_samples
from .run_folder import prepare_folder, publish, save_run
from .sizing import PixelSize

_log = logging.getLogger(__name__)

# The report shows this many fields, shared among the samples, each with at most this side.
_N_PICTURES, _PICTURE_SIDE = 24, 1200


@dataclass(frozen=True)
class CountOptions:
    """What `pollenfast count` takes besides the model, the slides and the folder."""

    samples: Path | None = None
    marker: str | None = None
    exclude: Sequence[str] = ()
    positions: Path | None = None
    pixel_size: PixelSize = "metadata"


class Counted(NamedTuple):
    """The model's own answers, and the counts after any corrections."""

    run: Run
    counts: Counts


def count(
    counter: Counter,
    slides: Sequence[Path],
    directory: Path,
    options: CountOptions | None = None,
    *,
    model_file: Path | None = None,
    verbose: bool = False,
) -> Counted:
    """Count each of `slides` as one sample, and write the run into `directory`.

    Everything that can be refused is checked before the first tile is read.
    """
    options = options or CountOptions()
    classes = [str(name) for name in counter.classifier.classes_]
    marker = None if options.marker is None else resolve_taxon(options.marker, classes, "--marker")
    excluded = [resolve_taxon(name, classes, "--exclude") for name in options.exclude]
    inputs = [model_file, options.samples, options.positions]
    samples = open_samples(slides, options.positions, [directory, *inputs])
    names = [sample.name for sample in samples]
    sheet = {} if options.samples is None else read_sample_sheet(options.samples, names)
    if marker is None and any("markers_added" in row for row in sheet.values()):
        raise ValueError(f"{options.samples} gives markers_added; name their class by --marker")
    n_pictures = max(_N_PICTURES // len(samples), 1)
    plans = [list(_plan(counter, sample, options.pixel_size, n_pictures)) for sample in samples]
    prepare_folder(directory, inputs)

    jobs = [job for plan in plans for job in plan]
    with progress(total=len(jobs), description="Counting", enabled=verbose) as bar:

        def findings() -> Iterator[Finding]:
            for job in jobs:
                finding = counter.count(job)
                bar.update()
                yield finding

        stream = findings()
        counted = [
            assemble(s.name, zip(plan, islice(stream, len(plan)), strict=True), s.unreadable)
            for s, plan in zip(samples, plans, strict=True)
        ]
    for message in (message for sample in counted for message in sample.unreadable):
        _log.warning("skipped: %s", message)
    given = {"model": model_file, "samples": options.samples, "positions": options.positions}
    settings = {name: str(value) for name, value in given.items() if value is not None}
    run = Run(
        classes,
        [replace(sample, sheet=sheet.get(sample.name, {})) for sample in counted],
        marker,
        excluded,
        settings | {"version": str(installed_version("pollenfast"))},
    )
    save_run(directory, run)
    return Counted(run, publish(directory, run))


def count_field(counter: Counter, field: Field, pixel_size: PixelSize = "metadata") -> list[Grain]:
    """Return the grains of one field. Raises `UnreadableImage` if any part of it cannot be read."""
    jobs = counter.jobs(field.name, field, _pixel_size(counter, field, pixel_size))
    sample = assemble(field.name, ((job, counter.count(job)) for job in jobs))
    if sample.unreadable:
        raise UnreadableImage(sample.unreadable[0])
    return sample.grains


def _plan(
    counter: Counter, sample: SampleFiles, pixel_size: PixelSize, n_pictures: int
) -> Iterator[Job]:
    for number, field in enumerate(sample.fields):
        scale = min(_PICTURE_SIDE / max(field.width, field.height), 1) * (number < n_pictures)
        for job in counter.jobs(sample.name, field, _pixel_size(counter, field, pixel_size)):
            yield job._replace(picture_scale=scale)


def _pixel_size(counter: Counter, field: Field, choice: PixelSize) -> float | None:
    size = None if choice == "none" else field.pixel_size if choice == "metadata" else choice
    if size is None and counter.classifier.uses_size_:
        cause = field.pixel_size_fault or "no pixel size is known"
        raise ValueError(
            f"the model uses grain size, but for {field.file} {cause}; give --pixel-size UM"
        )
    return size
