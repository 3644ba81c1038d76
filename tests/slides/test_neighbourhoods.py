import numpy as np
import pytest
from scipy import ndimage

from pollenfast.slides.neighbourhoods import block_means, enlarge, smooth, spread


@pytest.fixture(params=[(1, 1), (3, 40), (37, 22)], ids=str)
def pixels(request):
    return np.random.default_rng(0).integers(256, size=(2, *request.param), dtype=np.uint8)


def test_smoothing_is_the_binomial_filter(pixels):
    kernel = np.outer([1, 2, 1], [1, 2, 1])[None] / 16
    expected = ndimage.convolve(pixels.astype(float), kernel, mode="nearest")
    np.testing.assert_array_equal(smooth(pixels), expected)


@pytest.mark.parametrize("radius", range(6))
def test_spreading_is_the_maximum_filter(pixels, radius):
    expected = ndimage.maximum_filter(pixels, 2 * radius + 1, mode="nearest", axes=(1, 2))
    np.testing.assert_array_equal(spread(pixels, radius), expected)


def test_block_means_include_the_blocks_that_are_cut_short(pixels):
    for (channel, i, j), mean in np.ndenumerate(block_means(pixels, 8)):
        assert mean == pytest.approx(pixels[channel, 8 * i :, 8 * j :][:8, :8].mean(), rel=1e-5)


def test_enlarging_is_linear_interpolation(pixels):
    expected = ndimage.zoom(
        pixels.astype(float), (1, 4, 4), order=1, mode="nearest", grid_mode=True
    )
    found = enlarge(pixels.astype(np.float32), 4, expected.shape[1:])
    np.testing.assert_allclose(found, expected, atol=1e-3)
