"""Which device a call runs on."""

import re
from typing import Any

from .._arrays import gpu_index
from .gpu import Gpu

HOST_DEVICE = "cpu"
"""Where input in host memory is worked on, unless the call names a device."""


class NoGpuError(RuntimeError):
    """CUDA was asked for, and cannot be had."""


def find_gpu(data: Any, device: str | None) -> Gpu | None:
    """The GPU for a call whose main input is `data`, or None for the CPU.

    `device` is None to follow the input, or "cpu", "cuda" or "cuda:N".
    """
    held = gpu_index(data)
    if device is None:
        device = HOST_DEVICE if held is None else "cuda"
    named = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device))
    if not named:
        raise ValueError(f"device must be None, 'cpu', 'cuda' or 'cuda:N', but is {device!r}")
    index = int(named[1]) if named[1] else held
    if held is not None and (named[0] == "cpu" or index != held):
        raise ValueError(f"device is {device!r}, but the input is on cuda:{held}")
    return None if named[0] == "cpu" else open_gpu(index, data)


def open_gpu(index: int | None = None, data: Any = None) -> Gpu:
    """Device `index`, or the current one. There is no falling back to the CPU."""
    try:
        from .cupy_gpu import CupyGpu, device_count

        count = device_count()
    except (ImportError, RuntimeError) as error:
        raise NoGpuError(f"CUDA is not available: {str(error).strip().splitlines()[0]}") from error
    if index is not None and index >= count:
        raise NoGpuError(f"there is no cuda:{index}; this machine has {count} GPU(s)")
    return CupyGpu(index, data)
