"""Where the pipeline runs: its network, through torch, and its kernels, through CuPy."""

import os
from typing import NamedTuple

from .._cuda.choice import NoGpuError, open_gpu
from .._extras import requires

with requires("lab"):
    import torch

_DEVICES = ("auto", "cpu", "cuda")

_IMPORTING_PROCESS = os.getpid()


class Placement(NamedTuple):
    """Each is "cpu" or "cuda", the current GPU."""

    network: str = "cpu"
    kernels: str = "cpu"


def choose_placement(device: str) -> Placement:
    """Resolve a device: "cuda" needs a GPU for everything, and "auto" takes one for the network.

    Under "auto" the kernels stay on the CPU, as they have not yet passed their tests on a GPU.
    """
    if device not in _DEVICES:
        raise ValueError(f"device must be one of {', '.join(_DEVICES)}, got {device!r}")
    if device == "cuda":
        if not torch.cuda.is_available():
            raise NoGpuError(f"CUDA is not available: torch {torch.__version__} finds no GPU")
        open_gpu()
        return Placement("cuda", "cuda")
    if device == "cpu" or is_forked() or not torch.cuda.is_available():
        return Placement()
    return Placement(network="cuda")


def is_forked() -> bool:
    """Whether this is a fork's child, which neither torch's threads nor CUDA survive into."""
    return os.getpid() != _IMPORTING_PROCESS
