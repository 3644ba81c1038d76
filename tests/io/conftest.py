import numpy as np
import pytest


@pytest.fixture
def rgb():
    """A small 8-bit picture with no symmetry, which stops short of black and of white."""
    return np.random.default_rng(0).integers(20, 200, (24, 32, 3), dtype=np.uint8)


@pytest.fixture
def touch(tmp_path):
    """Creates empty files under tmp_path and returns their paths."""

    def create(*names):
        paths = [tmp_path / name for name in names]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        return paths

    return create
