"""The model file: arrays and JSON settings in one checksummed safetensors file."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import requires
from .atomic import atomic_write

with requires("lab"):
    import safetensors
    import safetensors.numpy

FORMAT_VERSION = 2

# The only metadata entry: safetensors orders several at random, and equal models should be
# equal files.
_ENTRY = "pollenfast"
# A safetensors file is the length of its JSON header, that header, then the arrays.
_LENGTH_BYTES = 8
_HEADER_START = b'{"__metadata__":{"pollenfast":'

_FOREIGN = "not a pollenfast model; `pollenfast train` makes one"
_CUT_OFF = "the model file is cut off; copy or download it again"
_DAMAGED = "the model file is damaged; copy it again or retrain"


class UnreadableModel(ValueError):
    """A file is cut off, damaged, from a newer release, or no model at all."""


@dataclass(frozen=True)
class StoredModel:
    """What a model file holds: settings that JSON can express, and named numeric arrays."""

    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]


def write_model(path: str | os.PathLike[str], stored: StoredModel) -> None:
    """Write a model atomically. The same model always gives the same bytes."""
    arrays = {name: _storable(name, array) for name, array in stored.arrays.items()}
    entry = {
        "version": FORMAT_VERSION,
        "sha256": _checksum(stored.settings, arrays),
        "settings": stored.settings,
    }
    content = safetensors.numpy.save(arrays, metadata={_ENTRY: json.dumps(entry)})
    with atomic_write(path) as file:
        file.write(content)


def read_model(path: str | os.PathLike[str]) -> StoredModel:
    """Read and verify a model, or raise `UnreadableModel` with the cause. No code is run."""
    path = Path(path)
    with path.open("rb"):  # Python's errors name the file; those of safetensors do not.
        pass
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if _ENTRY not in metadata:
                raise UnreadableModel(f"{path}: {_FOREIGN}")
            entry = json.loads(metadata[_ENTRY])
            if entry["version"] > FORMAT_VERSION:
                raise UnreadableModel(
                    f"{path}: the model is from a newer release (format {entry['version']}; this "
                    f"one reads up to {FORMAT_VERSION}); run: pip install --upgrade pollenfast"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if entry["version"] < 1 or entry["sha256"] != _checksum(entry["settings"], arrays):
            raise UnreadableModel(f"{path}: {_DAMAGED}")
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise UnreadableModel(f"{path}: {_diagnose(path)}") from error
    return StoredModel(entry["settings"], arrays)


def _storable(name: str, array: np.ndarray) -> np.ndarray:
    array = np.asarray(array)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"arrays[{name!r}] has dtype {array.dtype}; only real numbers are stored")
    # safetensors copies the memory as it lies, whatever the strides.
    return np.asarray(array, dtype=array.dtype.newbyteorder("<"), order="C")


def _checksum(settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(settings, allow_nan=False).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _diagnose(path: Path) -> str:
    """Say why a file did not parse."""
    size = path.stat().st_size
    if size == 0:
        return f"{_CUT_OFF} (it is empty)"
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        start = file.read(len(_HEADER_START))
        if not start or not _HEADER_START.startswith(start):
            return _FOREIGN
        if size < _LENGTH_BYTES + header_size:
            return _CUT_OFF
        file.seek(_LENGTH_BYTES)
        header = file.read(header_size)
    try:
        ends = [item.get("data_offsets", [0, 0])[1] for item in json.loads(header).values()]
        return _CUT_OFF if size < _LENGTH_BYTES + header_size + max(ends) else _DAMAGED
    except (ValueError, LookupError, TypeError, AttributeError):
        return _DAMAGED
