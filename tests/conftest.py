import pytest

from pollenfast import _core
from pollenfast._cuda import choice
from tests.cuda.shim.gpu import ShimGpu

SHIMS = {"shim": {}, "shim-backwards": {"backwards": True}}


def pytest_addoption(parser):
    parser.addoption(
        "--gpu", action="store_true", help="run the CUDA kernels on a real GPU, not the shim"
    )


def pytest_generate_tests(metafunc):
    real = metafunc.config.getoption("--gpu")
    gpus = [pytest.param(name, marks=pytest.mark.cuda) for name in (["cuda"] if real else SHIMS)]
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", [*_core.supported_isas(), *gpus], indirect=True)
    if "gpu" in metafunc.fixturenames:
        metafunc.parametrize("gpu", gpus, indirect=True)


def pytest_collection_modifyitems(config, items):
    for item in items:
        if "cupy" in item.fixturenames:
            item.add_marker(pytest.mark.cuda)


@pytest.fixture(params=_core.supported_isas())
def isa(request):
    """Runs the test once on each instruction set that this CPU has."""
    yield from on_isa(request.param)


@pytest.fixture
def backend(request, monkeypatch):
    """Runs the test on each instruction set, and with every kernel call sent to a GPU."""
    if request.param in _core.supported_isas():
        yield from on_isa(request.param)
    else:
        yield send_to_gpu(request.param, monkeypatch).name


@pytest.fixture
def gpu(request, monkeypatch):
    """Sends kernel calls to a GPU, but for those with device="cpu". Set `.budget` to shrink it."""
    return send_to_gpu(request.param, monkeypatch)


@pytest.fixture
def cupy(request):
    """For tests that only a real GPU can run."""
    if not request.config.getoption("--gpu"):
        pytest.skip("needs --gpu")
    import cupy

    return cupy


def on_isa(name):
    before = _core.active_isa()
    _core.set_isa(name)
    yield name
    _core.set_isa(before)


class GpuSettings:
    def __init__(self, name):
        self.name = name
        self.budget = None
        self.edit = None  # The shim only: (file, source) -> source.


def send_to_gpu(name, monkeypatch):
    settings, open_real = GpuSettings(name), choice.open_gpu

    def open_gpu(index=None, data=None):
        gpu = open_real(index, data) if name == "cuda" else ShimGpu(**SHIMS[name])
        gpu.budget = settings.budget or gpu.budget
        if settings.edit:
            gpu.edit = settings.edit
        return gpu

    monkeypatch.setattr(choice, "open_gpu", open_gpu)
    monkeypatch.setattr(choice, "HOST_DEVICE", "cuda")
    return settings
