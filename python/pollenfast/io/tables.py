"""Tables, read as spreadsheets save them and written so that spreadsheets show text as text."""

import codecs
import csv
import io
import logging
import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._extras import requires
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

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    """One row of a table."""

    line: int
    """Where the row starts in the file, counting from 1."""
    cells: dict[str, str]
    """The text under each wanted column, without outer spaces; empty where there is none."""
    delimiter: str = ","
    """The table's separator, which says something of its decimal mark."""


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
    """Read the named columns (in lower case) of a CSV file or a workbook, as text.

    The header is the first line that has the required columns, in any order and letter case, and
    its separator is the table's. Blank rows and repeats of the header are dropped.
    """
    path = Path(path)
    lines = io.StringIO(_read_text(path, required), newline="").readlines()
    start, delimiter = _find_header(path, lines, required)
    records = _records(path, lines, start, delimiter)
    as_written = [cell.casefold() for cell in next(records)[1]]
    header = _column_names(as_written)
    wanted = [*required, *optional]
    for name in wanted:
        if header.count(name) > 1:
            raise ValueError(f"{path}, line {start + 1}: two columns are named {name!r}")

    rows = []
    for line, cells in records:
        if not any(cells) or [cell.casefold() for cell in cells] == as_written:
            continue
        if any(cells[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} columns; "
                f"put text that contains {delimiter!r} in double quotes"
            )
        named = dict(zip(header, cells, strict=False))
        rows.append(Row(line, {name: _as_typed(named.get(name, "")) for name in wanted}, delimiter))
    return rows


def _as_text(cell: object) -> object:
    if isinstance(cell, os.PathLike):
        cell = os.fspath(cell)
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _read_text(path: Path, required: Sequence[str]) -> str:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path}: past the limit of {MAX_TABLE_BYTES >> 20} MiB for a table")
    content = path.read_bytes()
    if content.startswith(_WORKBOOK_SIGNATURES):
        return _workbook_text(path, content, required)
    with requires("lab"):
        from bs4.dammit import UnicodeDammit

    # A byte-order mark decides; failing that, the first of these that fits. Excel writes all three.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup, decoded.original_encoding
    if text is None or "\0" in text:
        raise ValueError(f"{path}: not a text file; save it as CSV UTF-8")
    if encoding and (decoded.contains_replacement_characters or not encoding.startswith("utf")):
        # Nothing in such a file says which code page it is in.
        _log.warning("%s: read as %s; if accents are wrong, save it as CSV UTF-8", path, encoding)
    return text


def _workbook_text(path: Path, content: bytes, required: Sequence[str]) -> str:
    """Return, as CSV, the one sheet that has the required columns. Formulas give their values."""
    with requires("lab"):
        from python_calamine import CalamineError, load_workbook

    try:
        book = load_workbook(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    except CalamineError as error:
        raise ValueError(
            f"{path}: not a workbook that can be read ({error}); save it as CSV UTF-8"
        ) from None
    fitting = [
        name
        for name, sheet in sheets.items()
        if any(
            set(required) <= {_column_name(str(cell)) for cell in row}
            for row in sheet.to_python(nrows=MAX_HEADER_LINE)
        )
    ]
    if len(fitting) != 1:
        raise ValueError(
            f"{path}: exactly one sheet must have the columns {' and '.join(required)}, "
            f"but {' and '.join(map(repr, fitting)) or 'none'} do"
        )
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"{cell:.15g}" if isinstance(cell, float) else cell for cell in row]
        for row in sheets[fitting[0]].to_python(skip_empty_area=False)
    )
    return text.getvalue()


def _column_names(cells: list[str]) -> list[str]:
    return [_column_name(cell) for cell in cells]


def _column_name(cell: str) -> str:
    """Fold case, and join several words as one name: "Volume (cm³)" is volume_cm3."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).casefold())
    return "_".join(words) if len(words) > 1 else cell.strip().casefold()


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
