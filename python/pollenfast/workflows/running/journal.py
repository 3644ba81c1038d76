"""The record of a run's finished units: one small file each, in a folder that one run holds."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...io.atomic import all_or_nothing, atomic_write


@dataclass(frozen=True)
class Journal:
    """Holds one result a place, with a key for all that it was worked out from."""

    folder: Path

    def record(self, name: str, key: str, result: dict[str, Any]) -> None:
        with all_or_nothing(), atomic_write(self._file(name)) as file:
            file.write(json.dumps({"key": key, "result": result}).encode())

    def find(self, name: str, key: str) -> dict[str, Any] | None:
        """Return the result, or None if it is missing, damaged or for another key."""
        try:
            entry = json.loads(self._file(name).read_bytes())
            return entry["result"] if entry["key"] == key else None
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return None

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.json"


@contextmanager
def open_journal(folder: Path, output: Path) -> Iterator[Journal]:
    """Hold `folder`, or refuse if another run on `output` does. A killed run holds nothing."""
    try:
        held = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise RuntimeError(
            f"another run is writing {output}; wait for it, or name another output"
        ) from None
    with held:
        yield Journal(folder)
