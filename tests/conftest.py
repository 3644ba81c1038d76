import pytest

from pollenfast import _core


@pytest.fixture(params=_core.supported_isas())
def isa(request):
    """Runs the test once on each instruction set that this CPU has."""
    before = _core.active_isa()
    _core.set_isa(request.param)
    yield request.param
    _core.set_isa(before)
