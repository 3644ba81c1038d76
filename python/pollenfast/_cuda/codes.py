"""Codes as compressed sparse rows."""

from typing import Any

import numpy as np

from .block_coder import Coding, Fit
from .coding import code_blocks
from .gpu import Array, Gpu, ceil_div
from .kernel import Kernel

_COUNT = Kernel("codes.cu", "count_codes")
_COMPRESS = Kernel("codes.cu", "compress_codes")
_EXPAND = Kernel("codes.cu", "expand_codes")
_WARPS = 8


def encode(gpu: Gpu, coding: Coding) -> tuple[Array, Array, Array, Array]:
    """The data, indices, indptr and violation, as `_core.encode` gives them."""
    xp, home = gpu.xp, np if gpu.to_host else gpu.xp
    data, indices = [home.empty(0, np.float32)], [home.empty(0, np.int32)]
    indptr = home.zeros(len(coding.X) + 1, np.int64)
    violation = home.zeros(len(coding.X), np.float32)

    def compress(rows: slice, fit: Fit, first_fault: Array) -> None:
        arguments, counts = fit.arguments(gpu, first_fault), xp.empty(len(fit.values), np.int64)
        _launch(gpu, _COUNT, len(counts), *arguments, counts)
        ends = xp.cumsum(counts)
        size = int(ends[-1])
        atoms, values = xp.empty(size, np.int32), xp.empty(size, np.float32)
        _launch(gpu, _COMPRESS, len(counts), *arguments, ends, atoms, values)
        data.append(gpu.deliver(values))
        indices.append(gpu.deliver(atoms))
        indptr[rows.start + 1 : rows.stop + 1] = indptr[rows.start] + gpu.deliver(ends)
        if fit.violation is not None:
            violation[rows] = gpu.deliver(fit.violation)

    def join(parts: list[Array]) -> Array:
        whole = parts[1] if len(parts) == 2 else home.concatenate(parts)
        parts.clear()
        return whole

    # Codes that stay on the device are the result, and no part of a block's scratch.
    code_blocks(gpu, coding, compress, 24 + gpu.to_host * 8 * coding.dictionary.n_atoms)
    return join(data), join(indices), indptr, violation


def expand(gpu: Gpu, data: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> Array:
    """The dense form of codes on the device."""
    dense = gpu.xp.zeros(shape, np.float32)
    if len(data):
        sizes = np.int64(shape[0]), np.int32(shape[1])
        _launch(gpu, _EXPAND, shape[0], data, indices, indptr, *sizes, dense)
    return dense


def _launch(gpu: Gpu, kernel: Kernel, n_rows: int, *arguments: Any) -> None:
    gpu.launch(kernel, ceil_div(n_rows, _WARPS), 32 * _WARPS, *arguments)
