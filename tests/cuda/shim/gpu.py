"""A `Gpu` that runs the real .cu source on the CPU, with NumPy arrays for device memory."""

import ctypes
import hashlib
import math
import os
import re
import subprocess
import threading
from functools import cache
from pathlib import Path

import numpy as np
import scipy.sparse

from pollenfast._cuda.gpu import Gpu
from pollenfast._cuda.kernel import source_text

HERE = Path(__file__).parent
BUILT = HERE.parents[2] / "build" / "shim"
FLAGS = [
    "-std=c++20",
    "-O2",
    "-fPIC",
    "-shared",
    "-fno-strict-aliasing",
    "-fcf-protection=none",
    "-ffp-contract=off",
    "-fsanitize=alignment",
    "-fno-sanitize-recover=all",
    "-Wl,-Bsymbolic",
]
# Fibres' stacks are not AddressSanitizer's own, so it watches the heap and shared memory.
SANITIZED = ["-fsanitize=address", "--param=asan-stack=0", "-g1"]
ONE_LAUNCH_AT_A_TIME = threading.Lock()


class Launch(ctypes.Structure):
    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_size_t),
        ("backwards", ctypes.c_bool),
    )


def kernel_names(source):
    return re.findall(r"__global__\s+void\s+(?:__launch_bounds__\([^)]*\)\s*)?(\w+)\s*\(", source)


@cache
def build(source):
    """The source as a shared library, which is kept on disk under the hash of all its inputs."""
    flags = FLAGS + (SANITIZED if "asan" in os.environ.get("LD_PRELOAD", "") else [])
    exports = "".join(f"SHIM_EXPORT({name})\n" for name in kernel_names(source))
    text = f'#include "cuda.hpp"\n{source}\n{exports}'
    inputs = [text, *flags, *(path.read_text() for path in sorted(HERE.glob("*pp")))]
    library = BUILT / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()[:20]}.so"
    if not library.exists():
        BUILT.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        command = ["g++", *flags, f"-I{HERE}", HERE / "fibres.cpp", "-xc++", "-", "-o", partial]
        subprocess.run(
            command, input=text, text=True, check=True, env=os.environ | {"LD_PRELOAD": ""}
        )
        partial.replace(library)
    return ctypes.CDLL(library)


def marshal(value, expected):
    """The argument's bytes, once its type has matched the parameter's: a GPU would not check."""
    if expected.startswith("*"):
        if value is not None:
            assert value.flags.c_contiguous, "a kernel got an array with gaps"
            assert expected[1] == "V" or value.dtype.str[1:] == expected[1:], (
                value.dtype,
                expected,
            )
        return np.array(0 if value is None else value.ctypes.data, np.uintp)
    assert isinstance(value, np.generic) or value.dtype.names, f"{value!r} is no NumPy scalar"
    assert value.dtype.str[1:] == expected, (value.dtype, expected)
    return np.array(value)


def triple(extent):
    return (*np.atleast_1d(extent).tolist(), 1, 1)[:3]


class ShimGpu(Gpu):
    """`edit` changes a file's source before it is built."""

    xp = np
    multiprocessors = 2
    max_shared = 99 * 1024  # The least of any GPU from sm_80 on.

    def __init__(self, backwards=False, budget=1 << 30, edit=lambda file, source: source):
        self.backwards, self.budget, self.edit = backwards, budget, edit
        # One order takes input to be on the host and the other on the device, so both paths run.
        self.to_host = not backwards

    def __exit__(self, *error):
        pass

    def launch(self, kernel, grid, block, *args, shared=0):
        grid, block = triple(grid), triple(block)
        assert min(grid) > 0 and grid[0] < 2**31 and max(grid[1:]) < 2**16, grid  # noqa: PT018
        assert 0 < math.prod(block) <= 1024, block
        assert 0 <= shared <= self.max_shared, shared
        library = build(self.edit(kernel.file, source_text(kernel.file)))
        signature, run = (
            getattr(library, f"{job}_{kernel.name}") for job in ("signature", "launch")
        )
        signature.restype = run.restype = ctypes.c_char_p
        held = [marshal(*pair) for pair in zip(args, signature().decode().split(), strict=True)]
        addresses = (ctypes.c_void_p * len(held))(*(value.ctypes.data for value in held))
        with ONE_LAUNCH_AT_A_TIME:
            failure = run(ctypes.byref(Launch(grid, block, shared, self.backwards)), addresses)
        assert failure is None, f"{kernel.name}: {failure.decode()}"

    def address(self, array):
        return array.ctypes.data

    def upload(self, array, dtype=np.float32):
        return np.require(super().upload(array, dtype), requirements="A")  # As device memory is.

    def download(self, array):
        return np.asarray(array)

    def csr(self, data, indices, indptr, shape):
        return scipy.sparse.csr_array((data, indices, indptr), shape=shape)
