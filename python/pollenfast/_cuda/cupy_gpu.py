"""A real GPU, through CuPy."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._arrays import gpu_index, is_tensor, require_real
from .._extras import requires
from .gpu import Array, Extent, Gpu
from .kernel import COMPILER_OPTIONS, Kernel, source_text

with requires("cuda"):
    import cupy
    from cupy.cuda import compiler, driver

# The rest of the free memory is left to cuBLAS, the allocator's rounding and other programs.
_BUDGET_SHARE = 0.8
# CuPy's compute type is one setting for all threads.
_COMPUTE_TYPE_LOCK = Lock()


@dataclass
class _ForeignStream:
    """A stream's handle in the CUDA stream protocol, which older torch lacks."""

    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


class CupyGpu(Gpu):
    """Device `index` and its current stream: torch's if `source` is a CUDA tensor, else CuPy's."""

    xp = cupy

    def __init__(self, index: int | None, source: Any) -> None:
        self._device = cupy.cuda.Device(index)
        self._source = source
        self.to_host = gpu_index(source) is None
        self.multiprocessors, self.max_shared = _limits(self._device.id)
        with self._device:
            pool = cupy.get_default_memory_pool()
            free = self._device.mem_info[0] + pool.free_bytes()
            if limit := pool.get_limit():
                free = min(free, limit - pool.used_bytes())
        self.budget = int(_BUDGET_SHARE * free)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._device)
            if is_tensor(self._source) and not self.to_host:
                import torch

                handle = torch.cuda.current_stream(self._device.id).cuda_stream
                stream = cupy.cuda.Stream.from_external(_ForeignStream(handle))
                # Other arguments may be CuPy arrays that CuPy's own stream is still writing.
                stream.wait_event(cupy.cuda.get_current_stream().record())
                stack.enter_context(stream)
            # Results are complete on return, so any stream may read them.
            stack.callback(cupy.cuda.get_current_stream().synchronize)
            self._leave = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._leave.__exit__(*error)

    def launch(
        self, kernel: Kernel, grid: Extent, block: Extent, *args: Any, shared: int = 0
    ) -> None:
        _function(kernel, self._device.id)(_tuple(grid), _tuple(block), args, shared_mem=shared)

    def address(self, array: Array) -> int:
        return array.data.ptr

    def download(self, array: Array) -> NDArray[Any]:
        return cupy.asnumpy(array)

    def csr(self, data: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> Any:
        from cupyx.scipy.sparse import csr_array

        return csr_array((data, indices, indptr), shape=shape)

    def view(self, value: Any, name: str) -> Array:
        if (index := gpu_index(value)) is None:
            return super().view(value, name)
        if index != self._device.id:
            raise ValueError(
                f"{name} is on cuda:{index}, but this call runs on cuda:{self._device.id}"
            )
        if is_tensor(value):
            import torch

            value = (value.float() if value.dtype == torch.bfloat16 else value).detach()
        # DLPack makes this call's stream wait for the producer's.
        return require_real(
            value if isinstance(value, cupy.ndarray) else cupy.from_dlpack(value), name
        )

    def upload(self, array: Array, dtype: DTypeLike = np.float32) -> Array:
        if isinstance(array, np.ndarray):  # CuPy lacks some of NumPy's types and byte orders.
            with np.errstate(over="ignore"):
                array = np.require(array, dtype, ["C", "A"])
        return super().upload(array, dtype)

    def product(self, a: Array, b: Array, out: Array = None) -> Array:
        # CUPY_TF32=1 would leave 10 bits of each factor, which no tolerance here survives.
        core = cupy._core
        with _COMPUTE_TYPE_LOCK:
            chosen = core.get_compute_type(a.dtype)
            core.set_compute_type(a.dtype, core._routines_linalg.COMPUTE_TYPE_DEFAULT)
            try:
                return super().product(a, b, out)
            finally:
                core.set_compute_type(a.dtype, chosen)


def device_count() -> int:
    """The number of GPUs; raises what the driver does where there is none."""
    return cupy.cuda.runtime.getDeviceCount()


def _tuple(extent: Extent) -> tuple[int, ...]:
    return extent if isinstance(extent, tuple) else (extent,)


@cache
def _limits(index: int) -> tuple[int, int]:
    attributes = cupy.cuda.Device(index).attributes
    return attributes["MultiProcessorCount"], attributes["MaxSharedMemoryPerBlockOptin"]


@cache
def _module(file: str, index: int) -> Any:
    """A file's kernels on one device, which is current."""
    # RawModule would force -ftz=true, and so take subnormal input for zero, unlike the CPU.
    code, _ = compiler.compile_using_nvrtc(
        source_text(file), COMPILER_OPTIONS, cache_in_memory=True
    )
    module = cupy.cuda.Module()
    module.load(code)
    return module


@cache
def _function(kernel: Kernel, index: int) -> Any:
    """The kernel on one device, allowed all the shared memory that it has."""
    function = _module(kernel.file, index).get_function(kernel.name)
    static = driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function.ptr)
    limit = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    driver.funcSetAttribute(function.ptr, limit, _limits(index)[1] - static)
    return function
