"""Codes pooled by group as they are made."""

import numpy as np

from .. import _core
from .block_coder import Coding, Fit
from .coding import code_blocks
from .gpu import Array, Gpu, ceil_div, struct
from .kernel import Kernel

_SUMS = Kernel("pooling.cu", "pool_sums")
_MAXIMA = Kernel("pooling.cu", "pool_maxima")
_CARRIES = Kernel("pooling.cu", "add_carries")
_CHUNK = 32  # kChunk
_MOST_WARPS = 10
_SORTING_BYTES = 48  # A row's group and place, and the sort's copies of both.


def encode_pooled(
    gpu: Gpu, coding: Coding, groups: Array, n_groups: int, pooling: _core.Pooling
) -> Array:
    """As `_core.encode_pooled`. `groups` may be on the host or the GPU."""
    is_sorted = _check_groups(gpu, groups, len(coding.X), n_groups)
    n_atoms, is_max = coding.dictionary.n_atoms, pooling is _core.Pooling.max
    # A result too large for the device stays on the host, and each block borrows its own groups.
    on_host = gpu.to_host and 12 * n_groups * n_atoms > gpu.budget // 2
    home = np if on_host else gpu.xp
    totals, sizes = home.zeros((n_groups, n_atoms)), home.zeros(n_groups, np.uint64)

    def pool(rows: slice, fit: Fit, first_fault: Array) -> None:
        members, own_totals, own_sizes = gpu.upload(groups[rows], np.int64), totals, sizes
        if on_host:
            present, members = gpu.xp.unique(members, return_inverse=True)
            present = gpu.download(present)
            own_totals = gpu.upload(totals[present], np.float64)
            own_sizes = gpu.upload(sizes[present], np.uint64)
        order = None if is_sorted else gpu.xp.argsort(members, kind="stable")
        _pool_block(gpu, fit, first_fault, members, order, own_totals, own_sizes, is_max)
        if on_host:
            totals[present], sizes[present] = gpu.download(own_totals), gpu.download(own_sizes)

    code_blocks(gpu, coding, pool, _SORTING_BYTES + 8 * n_atoms // (1 if on_host else _CHUNK))
    pooled = home.empty(totals.shape, np.float32)
    home.divide(totals, 1 if is_max else home.maximum(sizes, 1)[:, None], out=pooled)
    return pooled if on_host else gpu.deliver(pooled)


def _check_groups(gpu: Gpu, groups: Array, n_rows: int, n_groups: int) -> bool:
    """Refuse bad groups as the CPU would, and say whether they are in rising order."""
    if len(groups) == n_rows:
        is_sorted = not (groups[1:] < groups[:-1]).any()
        if n_rows == 0:
            return True
        least, most = (groups[0], groups[-1]) if is_sorted else (groups.min(), groups.max())
        if int(least) >= 0 and int(most) < n_groups:
            return is_sorted
    _core.check_groups(gpu.download(groups), n_rows, n_groups)
    raise AssertionError


def _pool_block(
    gpu: Gpu,
    fit: Fit,
    first_fault: Array,
    groups: Array,
    order: Array,
    totals: Array,
    sizes: Array,
    is_max: bool,
) -> None:
    n_rows, n_atoms = fit.values.shape
    warps = ceil_div(n_atoms, 32)
    grid = ceil_div(n_rows, _CHUNK), ceil_div(warps, _MOST_WARPS)
    threads = 32 * ceil_div(warps, grid[1])
    carries = gpu.xp.empty((grid[0], n_atoms))
    pool = struct(
        groups=gpu.pointer(groups),
        order=gpu.pointer(order),
        totals=gpu.pointer(totals),
        sizes=gpu.pointer(sizes),
        carries=gpu.pointer(carries),
        is_max=np.bool_(is_max),
    )
    gpu.launch(_MAXIMA if is_max else _SUMS, grid, threads, *fit.arguments(gpu, first_fault), pool)
    gpu.launch(_CARRIES, grid, threads, pool, np.int32(n_atoms))
