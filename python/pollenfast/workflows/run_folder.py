"""A run's folder: the model's own answers, a person's corrections, and what is made from both."""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..io.atomic import atomic_write
from ..io.corrections import read_corrections
from ..report.count import render_count
from ..slides.corrections import apply_corrections
from ..slides.counter import Finding
from ..slides.counts import Counts, tabulate
from ..slides.grains import FieldView, Grain, Run, Sample
from ..slides.tables import TABLES, write_tables
from .outputs import prepare_output
from .running.journal import Journal, open_journal

RUN, CORRECTIONS, REPORT = "run.json", "corrections.csv", "report.html"
PROGRESS = ".progress"
RUN_FORMAT = 1


def prepare_folder(directory: Path, inputs: Sequence[Path | None]) -> None:
    """Make sure, before the long work, that `save_run` and `publish` will succeed."""
    for name in (RUN, REPORT, *TABLES):
        prepare_output(directory / name, inputs)
        if (directory / name).exists() and not (directory / RUN).exists():
            raise ValueError(
                f"cannot write {directory / name}: it is not from an earlier count; "
                "move it, or name another folder"
            )
    if (directory / CORRECTIONS).exists():
        read_corrections(directory / CORRECTIONS)


def hold_folder(directory: Path) -> AbstractContextManager[Journal]:
    """Keep every other `count` and `review` out of the folder, and open its record of tiles."""
    return open_journal(directory / PROGRESS, directory)


def pack_finding(finding: Finding) -> dict[str, Any]:
    """Return a tile's finding as JSON can hold it."""
    return json.loads(_to_json(finding._asdict()))


def unpack_finding(packed: dict[str, Any]) -> Finding:
    return Finding(_grains(packed["grains"]), b64decode(packed["picture"]), packed["fault"])


def save_run(directory: Path, run: Run) -> None:
    """Record the model's answers, before any correction."""
    content = {"format": RUN_FORMAT} | vars(run) | {"samples": [vars(s) for s in run.samples]}
    with atomic_write(directory / RUN) as file:
        file.write(_to_json(content).encode())


def require_run(directory: Path) -> None:
    """Refuse a folder that holds no run."""
    if not (directory / RUN).is_file():
        raise ValueError(f"{directory} has no {RUN}; name a folder that `pollenfast count` wrote")


def load_run(directory: Path) -> Run:
    """Return what `save_run` recorded. It needs neither the model nor the images."""
    require_run(directory)
    path = directory / RUN
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("format")
        if version <= RUN_FORMAT:
            return Run(**content | {"samples": [_sample(**row) for row in content["samples"]]})
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise ValueError(f"{path} is damaged; run `pollenfast count` again") from error
    raise ValueError(f"{path} is from a newer release; run: pip install --upgrade pollenfast")


def publish(directory: Path, run: Run) -> Counts:
    """Write the tables and the report, with the folder's corrections applied."""
    table = directory / CORRECTIONS
    corrected = apply_corrections(run, read_corrections(table) if table.exists() else [])
    run, counts = corrected.run, tabulate(corrected.run)
    page = render_count(run, counts, corrected.unmatched)
    write_tables(directory, run, counts)
    with atomic_write(directory / REPORT) as file:
        file.write(page.encode(errors="replace"))  # A file name need not be valid Unicode.
    return counts


def _to_json(content: dict[str, Any]) -> str:
    return json.dumps(content, default=lambda jpeg: b64encode(jpeg).decode())


def _grains(rows: list[list]) -> list[Grain]:
    grains = (Grain(*row) for row in rows)
    return [grain._replace(thumbnail=b64decode(grain.thumbnail)) for grain in grains]


def _sample(fields: list[list], grains: list[list], **rest: Any) -> Sample:
    views = [FieldView(*row) for row in fields]
    return Sample(
        fields=[
            view._replace(
                offset=view.offset and (view.offset[0], view.offset[1]),
                picture=b64decode(view.picture),
            )
            for view in views
        ],
        grains=_grains(grains),
        **rest,
    )
