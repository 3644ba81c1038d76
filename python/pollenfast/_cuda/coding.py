"""Runs a coder over X a block at a time, and hands each block's fit on."""

from collections.abc import Callable

import numpy as np

from .._core import Coder
from .block_coder import Block, BlockCoder, Coding, Fit
from .gpu import Array, Gpu
from .lasso import LassoCoder
from .saco import saco1_coder, saco2_coder
from .weights import WeightReader

# Milliseconds of work, beside which the wait for the host between blocks is short.
_BLOCK_BYTES = 1 << 29
_NO_FAULT = np.iinfo(np.int32).max

_CODERS: dict[Coder, Callable[[Gpu, Coding], BlockCoder]] = {
    Coder.lasso: LassoCoder,
    Coder.saco1: saco1_coder,
    Coder.saco2: saco2_coder,
}

Consumer = Callable[[slice, Fit, Array], None]
"""Takes a block's rows, its fit, and the `first_fault` to give to `Fit.arguments`."""


def code_blocks(gpu: Gpu, coding: Coding, consume: Consumer, consumer_bytes: int) -> None:
    """Code the rows in order. `consumer_bytes` is the device memory that `consume` needs a row."""
    X, weights = coding.X, WeightReader(gpu, coding.weights)
    coder = _CODERS[coding.coder](gpu, coding)
    in_place = not gpu.to_host and X.dtype == np.float32 and X.flags.c_contiguous
    row_bytes = coder.row_bytes + weights.row_bytes + consumer_bytes
    row_bytes += 0 if in_place else 4 * X.shape[1]
    first_fault = gpu.xp.full(1, _NO_FAULT, np.int32)
    for rows in gpu.blocks(len(X), row_bytes, _BLOCK_BYTES):
        block = Block(gpu.upload(X[rows]), rows.start, weights.block(rows))
        with np.errstate(over="ignore", invalid="ignore"):  # Such a row is named below.
            consume(rows, coder.code(block), first_fault)
        if (fault := int(gpu.download(first_fault)[0])) != _NO_FAULT:
            block.refuse(gpu, fault)
        del block  # Or two would be held at once.
