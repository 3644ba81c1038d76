"""Writes that happen completely or not at all."""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

# In `all_or_nothing`: each target, with the draft that will replace it, or None to remove it.
_staged: ContextVar[dict[Path, Path | None] | None] = ContextVar("staged", default=None)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Hold back the block's `atomic_write`s and `remove`s until every file is safely on disk.

    No other process may write these files meanwhile: each draft has a fixed name, so that the
    next run clears away those of a killed one.
    """
    staged: dict[Path, Path | None] = {}
    token = _staged.set(staged)
    try:
        yield
        for target, draft in staged.items():
            draft.replace(target) if draft else target.unlink()
    finally:
        _staged.reset(token)
        for draft in filter(None, staged.values()):
            draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file: now, or at the end of `all_or_nothing`."""
    if (staged := _staged.get()) is None:
        path.unlink()
    else:
        staged[path] = None


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block ends without error.

    Until then an earlier file is untouched. Missing folders are created, a symbolic link is
    written through, and the file keeps the earlier one's permissions or gets the usual ones.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        # A pipe or device must not be replaced, and a folder fails here, before any work.
        with path.open("wb") as file:
            yield file
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = _staged.get()
    name = secrets.token_bytes() if staged is None else os.fsencode(target.name)
    # Beside the target, because a rename is atomic only within one file system.
    draft = target.with_name(f".pollenfast-{hashlib.sha256(name).hexdigest()[:16]}.part")
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if staged is None:
            draft.replace(target)
        else:
            staged[target] = draft
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
