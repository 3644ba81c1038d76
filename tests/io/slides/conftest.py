import numpy as np
import pytest

from pollenfast.io.slides.sample import open_sample


@pytest.fixture
def stack():
    """Five RGB planes of 70 × 90 pixels."""
    return np.random.default_rng(0).integers(0, 256, (5, 70, 90, 3), np.uint8)


@pytest.fixture
def whole():
    return lambda field: field.read(0, 0, field.width, field.height)


@pytest.fixture
def only():
    def only(path):
        sample = open_sample(path)
        assert sample.unreadable == []
        (field,) = sample.fields
        return field

    return only


@pytest.fixture
def refusal():
    def refusal(path):
        sample = open_sample(path)
        assert sample.fields == []
        (message,) = sample.unreadable
        assert str(path) in message
        return message

    return refusal
