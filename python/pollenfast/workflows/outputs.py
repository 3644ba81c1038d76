"""Checks on where results will go, made before the long work starts."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path


def prepare_output(path: Path, inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    """Create the folder for the file `path`, and make sure that writing there will work.

    Raises ValueError if it will not, or if `path` is one of `inputs` under any name.
    """
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder; name a file")
    if path.exists():
        for source in inputs:
            if source is not None and Path(source).exists() and path.samefile(source):
                raise ValueError(f"cannot write {path}: it is also an input; name another output")
        if not os.access(path, os.W_OK):
            raise ValueError(f"cannot write {path}: it is read-only")
        if not path.is_file():
            return  # A pipe or a device is written in place, whatever its folder allows.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except FileExistsError as error:
        raise ValueError(f"cannot write {path}: {error.filename} is not a folder") from error
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from error
