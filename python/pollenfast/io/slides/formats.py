"""From a file to the fields in it. The content picks the reader, never the name."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ..decoding import TIFF_SIGNATURES
from ..images import IMAGE_SUFFIXES, UnreadableImage, blaming
from .ome import open_ome
from .stack import Fault, Stack
from .tiff import open_tiff
from .whole import open_ordinary

_READABLE = (".svs", ".ndpi", ".btf", ".tf2", ".tf8", ".companion.ome")
# These are found too, so that they are named as unreadable and not passed over in silence.
_UNREADABLE = (".mrxs", ".vsi", ".vms", ".scn", ".bif", ".isyntax", ".zvi", ".oir", ".ims", ".dcm")
SLIDE_SUFFIXES = IMAGE_SUFFIXES + _READABLE + _UNREADABLE


def open_file(path: Path) -> Sequence[Stack | Fault]:
    """Describe the fields that a file holds, or that its set of OME files does."""
    try:
        with blaming(path):
            return _open_file(path)
    except UnreadableImage as error:
        return [Fault((path,), str(error))]


def _open_file(path: Path) -> Sequence[Stack | Fault]:
    with path.open("rb") as file:
        start = file.read(16)
    if path.suffix.lower() in (*_UNREADABLE, ".lif"):
        raise ValueError("this format is not read; export it as OME-TIFF")
    if start.startswith(TIFF_SIGNATURES):
        return open_tiff(path)
    if path.suffix.lower() == ".ome":
        return open_ome(path, ElementTree.parse(path).getroot())
    return [open_ordinary(path)]
