import numpy as np
import pytest

from pollenfast.classify.framing import as_framing, find_framing
from pollenfast.io.squares import shrink_all


def crop(height, width, seed):
    """An ellipse of 100 × 60 pixels on a noisy ground."""
    y, x = np.ogrid[:height, :width]
    inside = np.hypot((x - width / 2) / 50, (y - height / 2) / 30) < 1
    return np.random.default_rng(seed).normal(0.8, 0.01, (height, width)) - 0.5 * inside


@pytest.mark.parametrize(
    ("shape", "margin", "square"),
    [((66, 106), 0.03, False), ((160, 200), 0.5, False), ((150, 150), 0.25, True)],
)
def test_the_margin_and_shape_of_training_crops_are_recovered(shape, margin, square):
    found = find_framing(shrink_all([crop(*shape, seed) for seed in range(3)], 160))
    assert found.margin == pytest.approx(margin, abs=0.07)
    assert found.square is square


@pytest.mark.parametrize("stored", [None, [0.1], [-0.1, True], ["0.1", True], [0.1, 1]])
def test_a_damaged_framing_is_refused(stored):
    with pytest.raises(ValueError, match="framing cannot be"):
        as_framing(stored)
