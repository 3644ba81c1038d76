"""A sample is a file, or a folder with everything under it."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..images import UnreadableImage, find_images, visible_entries
from .field import Field
from .formats import SLIDE_SUFFIXES, open_file
from .plane_files import group_planes, is_plane, join_planes
from .positions import listed_offsets, stated_offsets
from .scale import find_scale
from .stack import Depth, Fault, Stack

_FORMAT_SUFFIX = re.compile(r"(\.companion|\.ome)?\.[^.]+$", re.IGNORECASE)
_CHANNEL_NUMBER = re.compile(r"(?<![^\W\d_])ch\d+", re.IGNORECASE)


@dataclass(frozen=True)
class SampleFiles:
    """The fields of one sample."""

    name: str
    fields: list[Field]
    unreadable: list[str]
    """For each field that was left out, its file and the cause."""
    notes: list[str] = field(default_factory=list)
    """What the person should know about the fields that were read."""


def open_sample(path: str | os.PathLike[str], positions: Path | None = None) -> SampleFiles:
    """List a sample's fields from their headers, and find their intensity scale and offsets.

    `positions` is a table of `file,x,y` in pixels, which goes before the metadata. Raises
    FileNotFoundError if there is no such path, and ValueError if the table does not fit.
    """
    path = Path(path)
    files = find_images(path, SLIDE_SUFFIXES)
    is_folder = path.is_dir()
    found = list(_describe(sorted(files, key=_natural))) if is_folder else _fields_in(path)
    stacks = [entry for entry in found if isinstance(entry, Stack)]
    faults = [entry for entry in found if isinstance(entry, Fault)]
    folder = path if is_folder else path.parent
    names = _names(stacks, folder, found if is_folder else [])

    offsets = stated_offsets(stacks)
    if positions is not None and stacks:
        aliases = [{name} | _paths(s, folder) for name, s in zip(names, stacks, strict=True)]
        aliases += [_paths(fault, folder) for fault in faults]
        offsets = listed_offsets(Path(positions), path, names, aliases)

    alike: dict[Depth, list[Stack]] = defaultdict(list)
    for stack in stacks:
        alike[stack.depth].append(stack)
    scales = {depth: find_scale(group) for depth, group in alike.items()}
    return SampleFiles(
        Path(os.path.normpath(path.absolute())).name
        if is_folder
        else _FORMAT_SUFFIX.sub("", path.name),
        [
            Field(name, stack, scales[stack.depth], offset)
            for name, stack, offset in zip(names, stacks, offsets, strict=True)
        ],
        list(dict.fromkeys(fault.message for fault in faults)),
        list(dict.fromkeys(_notes(stacks))),
    )


def open_field(path: str | os.PathLike[str]) -> Field:
    """Open the one field that a file shows, with its other planes if it is numbered with a z.

    Raises `UnreadableImage`.
    """
    path = Path(path)
    group = [path]
    if path.is_file() and is_plane(path):
        siblings = {path.parent / entry.name for entry in visible_entries(path.parent)} | {path}
        group = next(group for group in group_planes(sorted(siblings)) if path in group)
    found = [entry for entry in _describe(group) if path in entry.files] or _fields_in(path)
    if len(found) > 1:
        raise UnreadableImage(f"{path}: it holds {len(found)} fields, where one is expected")
    if isinstance(stack := found[0], Fault):
        raise UnreadableImage(stack.message)
    return Field(path.name, stack, find_scale([stack]))


def _notes(stacks: Sequence[Stack]) -> Iterator[str]:
    for stack in stacks:
        if stack.n_times > 1:
            yield f"{stack.files[0]}: only the first of its {stack.n_times} time points is read"
        if stack.pixel_size.fault:
            yield f"{stack.files[0]}: has no pixel size, because {stack.pixel_size.fault}"


def _fields_in(path: Path) -> list[Stack | Fault]:
    """Describe a file's own fields: not those others that its OME metadata list as well."""
    found = list(open_file(path))
    return [entry for entry in found if path in entry.files] or found


def _describe(files: Sequence[Path]) -> Iterator[Stack | Fault]:
    """Yield each field once, however many files it lies in."""
    seen: set[Path] = set()
    groups = group_planes(files)
    channels = Counter(_without_channel(group[0]) for group in groups)
    for group in groups:
        planes: list[Stack | Fault] = []
        for file in group:
            if file in seen:
                continue
            found = [entry for entry in open_file(file) if seen.isdisjoint(entry.files)]
            seen.update(file for entry in found for file in entry.files)
            if len(found) == 1 and found[0].files == (file,):
                planes += found
            else:  # Its metadata say what belongs together.
                yield from found
        faults = [entry.message for entry in planes if isinstance(entry, Fault)]
        if planes and channels[_without_channel(group[0])] > 1:
            cause = "is named as one of several channels of a field; keep one, or merge them"
            yield Fault(tuple(group), f"{group[0]}: {cause}")
        elif faults:
            yield Fault(tuple(group), faults[0])
        elif planes:
            yield join_planes([entry for entry in planes if isinstance(entry, Stack)])


def _without_channel(file: Path) -> Path:
    return file.with_name(_CHANNEL_NUMBER.sub("ch0", file.name))


def _natural(file: Path) -> list[list[str | int]]:
    """Order `2.png` before `10.png`."""
    parts = (re.split(r"(\d+)", part) for part in file.parts)
    return [[int(run) if i % 2 else run for i, run in enumerate(runs)] for runs in parts]


def _names(stacks: Sequence[Stack], folder: Path, everything: Sequence[Stack | Fault]) -> list[str]:
    """Name a field by its first file, or by its folder if that holds only this field's planes."""
    n_fields = Counter(entry.files[0].parent for entry in everything)
    names = []
    for stack in stacks:
        file = stack.files[0]
        if len(stack.files) > 1 and n_fields[file.parent] == 1 and file.parent != folder:
            file = file.parent
        names.append(file.relative_to(folder).as_posix() + (f"#{stack.part}" if stack.part else ""))
    return names


def _paths(entry: Stack | Fault, folder: Path) -> set[str]:
    """Return the paths by which a table of positions may know a field."""
    files = {*entry.files, entry.files[0].parent} - {folder}
    return {file.relative_to(folder).as_posix() for file in files}
