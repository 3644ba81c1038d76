"""CSV tables, read as spreadsheets save them and written so that spreadsheets show text as text."""

import codecs
import csv
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .atomic import atomic_write

# A million labelled images need about a third of this.
MAX_TABLE_BYTES = 256 * 2**20
# How far down the header may stand, under titles and notes.
MAX_HEADER_LINE = 100

_DELIMITERS = ",;\t|"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Text that a spreadsheet would evaluate. Leading apostrophes match too, so that the one added in
# writing is the only one removed in reading.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Row:
    """One row of a table."""

    line: int
    """Where the row starts in the file, counting from 1."""
    cells: dict[str, str]
    """The text under each wanted column, without outer spaces; empty where there is none."""


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write a UTF-8 CSV file atomically, taking the rows one at a time.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. A table that is not
    plain ASCII starts with a byte-order mark, without which Excel garbles it.
    """
    with atomic_write(path) as file, tempfile.TemporaryFile() as body:
        # A file name that is not valid Unicode is spelt out and does not stop the table.
        writer = csv.writer(codecs.getwriter("utf-8")(body, "backslashreplace"))
        writer.writerow(map(_as_text, header))
        writer.writerows(map(_as_text, row) for row in rows)
        body.seek(0)
        if not all(map(bytes.isascii, body)):
            file.write(codecs.BOM_UTF8)
        body.seek(0)
        shutil.copyfileobj(body, file)


def read_table(
    path: str | os.PathLike[str], required: Sequence[str], optional: Sequence[str] = ()
) -> list[Row]:
    """Read the named columns (in lower case) of a CSV file. No cell is converted from text.

    The header is the first line that has the required columns, in any order and letter case, and
    its separator is the table's. Blank rows and repeats of the header are dropped.
    """
    path = Path(path)
    lines = io.StringIO(_read_text(path), newline="").readlines()
    start, delimiter = _find_header(path, lines, required)
    records = _records(path, lines, start, delimiter)
    header = _column_names(next(records)[1])
    wanted = [*required, *optional]
    for name in wanted:
        if header.count(name) > 1:
            raise ValueError(f"{path}, line {start + 1}: two columns are named {name!r}")

    rows = []
    for line, cells in records:
        if not any(cells) or _column_names(cells) == header:
            continue
        if any(cells[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} columns; "
                f"put text that contains {delimiter!r} in double quotes"
            )
        named = dict(zip(header, cells, strict=False))
        rows.append(Row(line, {name: _as_typed(named.get(name, "")) for name in wanted}))
    return rows


def _as_text(cell: object) -> object:
    if isinstance(cell, os.PathLike):
        cell = os.fspath(cell)
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path}: past the limit of {MAX_TABLE_BYTES >> 20} MiB for a table")
    content = path.read_bytes()
    if content.startswith(_WORKBOOK_SIGNATURES):
        raise ValueError(f"{path}: a workbook or archive, not a table; save it as CSV UTF-8")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        # Guessing a code page would garble some names without a word.
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text; save it as CSV UTF-8") from None


def _column_names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str]:
    """Return the header's index and its separator."""
    for index, line in enumerate(lines[:MAX_HEADER_LINE]):
        for delimiter in _DELIMITERS:
            clipped = [line[: csv.field_size_limit()]]
            cells = next(csv.reader(clipped, delimiter=delimiter, skipinitialspace=True))
            if set(required) <= set(_column_names(cells)):
                return index, delimiter
    first = next((line.strip() for line in lines if line.strip()), None)
    found = "the file is empty" if first is None else f"the file starts {first[:60]!r}"
    raise ValueError(f"{path}: no header with the columns {' and '.join(required)}; {found}")


def _records(
    path: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's line number and cells, from the header on."""
    # Strict, because otherwise a quote that is never closed swallows the rows below it.
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, line {line}: check the double quotes ({error})") from None
