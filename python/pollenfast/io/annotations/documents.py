"""Annotation files as text and as JSON, and the images that they name."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ..labels import locate, names_by_folded_name

# Parsed JSON takes about ten times its size in memory. This holds a million COCO boxes.
MAX_FILE_BYTES = 256 * 2**20

Record = dict[str, Any]


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Read UTF-8, with or without a byte-order mark."""
    if path.stat().st_size > max_bytes:
        raise ValueError(f"{path}: past the limit of {max_bytes >> 20} MiB for such a file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ValueError(f"{path}: nested too deeply to be annotations") from None


def records(source: Path, items: object, noun: str, *keys: str) -> Iterator[tuple[str, Record]]:
    """Yield the place ("shape 1") and content of each object in a list. Each must have `keys`."""
    if not isinstance(items, list):
        raise ValueError(f"{source}: expected a list with each {noun}, not {str(items)[:60]}")
    for number, item in enumerate(items, start=1):
        if not isinstance(item, dict):
            raise ValueError(f"{source}, {noun} {number}: expected an object, not {str(item)[:60]}")
        for key in keys:
            if item.get(key) is None:
                raise ValueError(f"{source}, {noun} {number}: {key!r} is missing")
        yield f"{noun} {number}", item


class Finder:
    """Finds files as Windows or macOS would, listing each folder once."""

    def __init__(self) -> None:
        self.listing = cache(names_by_folded_name)

    def first(self, folders: Iterable[Path], *typed: str) -> Path | None:
        """Return the first of the paths that exists under one of the folders."""
        found = (locate(folder, name, self.listing) for folder in folders for name in typed)
        return next(filter(None, found), None)
