"""Every kernel compiles with NVRTC, which needs no GPU."""

import pytest

from pollenfast._cuda.kernel import COMPILER_OPTIONS, SOURCES, source_text
from tests.cuda.shim.gpu import kernel_names

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")


def compile_cubin(file, architecture, *extra):
    """The machine code, and the compiler's log."""
    _, program = nvrtc.nvrtcCreateProgram(source_text(file).encode(), file.encode(), 0, [], [])
    options = [
        o.encode() for o in (*COMPILER_OPTIONS, f"--gpu-architecture={architecture}", *extra)
    ]
    nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1] or 0)
    nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    return cubin, log.decode().strip("\0")


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize("file", sorted(path.name for path in SOURCES.glob("*.cu")))
def test_each_file_compiles_without_warnings(file, architecture):
    cubin, log = compile_cubin(file, architecture)
    assert log == ""
    names = kernel_names(source_text(file))
    assert names
    assert [name for name in names if b"\0" + name.encode() + b"\0" not in cubin] == []
