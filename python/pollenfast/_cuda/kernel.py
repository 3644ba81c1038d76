"""Names and source text of the CUDA kernels."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .. import _core

# Beside the extension, which is where an editable install puts it too.
SOURCES = Path(_core.__file__).parent / "cuda"
# Only a written fma is fused, so a GPU rounds as the source reads, and as the tests' shim does.
COMPILER_OPTIONS = ("--std=c++17", "--fmad=false")


@dataclass(frozen=True)
class Kernel:
    """An `extern "C" __global__` function in one of the .cu files."""

    file: str
    name: str


@cache
def source_text(file: str) -> str:
    """A file with its headers written in, so that a cache of compiled code sees them change."""
    seen = set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (SOURCES / name).read_text("utf-8").replace("#pragma once", "")
        return re.sub(r'^#include "(.+)"$', lambda match: expand(match[1]), text, flags=re.M)

    return expand(file)
