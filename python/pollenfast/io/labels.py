"""Labelled images, from a folder with one sub-folder a class or from a table."""

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from .images import find_images, visible_entries
from .tables import Row, read_table

_log = logging.getLogger(__name__)

UNKNOWN = "unknown"
"""The label of doubtful grains, which no class may take."""


@dataclass(frozen=True)
class LabelledImages:
    """Image files with their labels, and their groups and folds where a table gives them."""

    files: list[Path]
    labels: list[str]
    groups: list[str] | None = None
    folds: list[str] | None = None


def read_labelled(path: str | os.PathLike[str]) -> LabelledImages:
    """Read a folder with one sub-folder a class, or a CSV file with columns ``file,label``.

    A table may add ``group`` and ``fold``; its paths are absolute or relative to it. No image is
    opened. Anything doubtful raises a `ValueError` that names the line or the folder.
    """
    path = Path(path)
    return _from_folder(path) if path.is_dir() else _from_table(path)


def _from_folder(root: Path) -> LabelledImages:
    folders = [root / entry.name for entry in visible_entries(root) if entry.is_dir()]
    classes = {folder: files for folder in folders if (files := find_images(folder))}
    if not classes:
        raise ValueError(f"{root}: no sub-folder holds images; put each class in one of its own")
    if loose := [file for file in find_images(root) if file.parent == root]:
        _log.warning(
            "warning: not using %d of the images, such as %s: they are in no class's folder",
            len(loose),
            loose[0],
        )
    check_class_names(root, ((f"folder {f.name!r}", composed(f.name)) for f in classes))
    return LabelledImages(
        files=[file for files in classes.values() for file in files],
        labels=[composed(folder.name) for folder, files in classes.items() for _ in files],
    )


def _from_table(table: Path) -> LabelledImages:
    rows = read_table(table, required=("file", "label"), optional=("group", "fold"))
    if not rows:
        raise ValueError(f"{table}: no rows under the header")
    for row in rows:
        for column in ("group", "fold"):  # pandas writes 3 as 3.0 in a column with blanks.
            row.cells[column] = re.sub(r"^(\d+)[.,]0$", r"\1", row.cells[column])
    has_groups = any(row.cells["group"] for row in rows)
    has_folds = any(row.cells["fold"] for row in rows)
    for row in rows:
        for column in ("file", "label", "fold") if has_folds else ("file", "label"):
            if not row.cells[column]:
                raise ValueError(f"{table}, line {row.line}: the {column} is missing")

    labels = [composed(row.cells["label"]) for row in rows]
    check_class_names(table, zip((f"line {row.line}" for row in rows), labels, strict=True))
    files = _locate_files(table, rows)
    _check_listed_once(table, rows, files)
    _check_groups_whole(table, rows)
    # An image without a group is related to no other.
    groups = [row.cells["group"] or f"(line {row.line})" for row in rows]
    folds = [row.cells["fold"] for row in rows]
    return LabelledImages(
        files, labels, groups if has_groups else None, folds if has_folds else None
    )


def composed(name: str) -> str:
    """Spell look-alikes one way: macOS stores é as two characters, and pasted spaces vary."""
    return unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ")


def folded(name: str) -> str:
    """Return what names share if they differ only in letter case, spacing or accent form."""
    return " ".join(composed(name).casefold().split())


def check_class_names(source: Path, places_and_labels: Iterable[tuple[str, str]]) -> None:
    """Refuse a reserved name, control characters, and two spellings of one class."""
    spellings: dict[str, tuple[str, str]] = {}
    for place, label in places_and_labels:
        key = folded(label)
        if key == UNKNOWN:
            raise ValueError(
                f"{source}, {place}: the class name {label!r} is reserved for doubtful grains; "
                "rename the class (to 'other', say) or leave these images out"
            )
        if re.search(r"[\x00-\x1f]", label):
            raise ValueError(
                f"{source}, {place}: {label!r} holds a line break or control character; remove it"
            )
        first_place, first = spellings.setdefault(key, (place, label))
        if label != first:
            raise ValueError(
                f"{source}, {place}: {label!r} differs from {first!r} ({first_place}) only in "
                "letter case or spacing; spell each class one way"
            )


def _locate_files(table: Path, rows: list[Row]) -> list[Path]:
    list_folder = cache(names_by_folded_name)
    files = [locate(table.parent, row.cells["file"], list_folder) for row in rows]
    missing = [row for row, file in zip(rows, files, strict=True) if file is None]
    if missing:
        others = f", nor {len(missing) - 1} more of the {len(rows)} listed" if missing[1:] else ""
        raise ValueError(
            f"{table}, line {missing[0].line}: cannot find the file '{missing[0].cells['file']}'"
            f"{others}; paths are absolute or relative to the table"
        )
    return [file for file in files if file is not None]


def locate(
    base: Path, typed: str, list_folder: Callable[[Path], dict[str, list[str]]]
) -> Path | None:
    """Find a file as Windows or macOS would: either slash, any letter case, either accent form."""
    if os.path.isfile(base / typed):  # noqa: PTH113 (Path.is_file raises on overlong names)
        return base / typed
    path = base
    for part in Path(PureWindowsPath(typed).as_posix()).parts:
        if not os.path.exists(path / part):  # noqa: PTH110
            matches = list_folder(path).get(folded(part), [])
            if len(matches) != 1:
                return None
            part = matches[0]
        path /= part
    return path if path.is_file() else None


def names_by_folded_name(folder: Path) -> dict[str, list[str]]:
    """List a folder for `locate`."""
    names: dict[str, list[str]] = {}
    for path in folder.iterdir() if folder.is_dir() else ():
        names.setdefault(folded(path.name), []).append(path.name)
    return names


def _check_listed_once(table: Path, rows: list[Row], files: list[Path]) -> None:
    resolve = cache(Path.resolve)
    first_rows: dict[tuple[Path, str], Row] = {}
    for row, file in zip(rows, files, strict=True):
        first = first_rows.setdefault((resolve(file.parent), file.name), row)
        if first is not row:
            labels = first.cells["label"], row.cells["label"]
            conflict = f", as {labels[0]!r} and as {labels[1]!r}" if labels[0] != labels[1] else ""
            raise ValueError(
                f"{table}, lines {first.line} and {row.line}: '{row.cells['file']}' is listed "
                f"twice{conflict}; keep one row"
            )


def _check_groups_whole(table: Path, rows: list[Row]) -> None:
    first_rows: dict[str, Row] = {}
    for row in rows:
        group, fold = row.cells["group"], row.cells["fold"]
        first = first_rows.setdefault(group, row)
        if group and fold != first.cells["fold"]:
            raise ValueError(
                f"{table}, lines {first.line} and {row.line}: group {group!r} is split over folds "
                f"{first.cells['fold']!r} and {fold!r}, so it would be both trained and tested on; "
                "give it one fold"
            )
