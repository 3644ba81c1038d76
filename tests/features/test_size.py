import numpy as np
import pytest

from pollenfast.features.size import grain_sizes
from pollenfast.io.squares import crop_all


def ellipse(side, long=80, short=50, degrees=30, shift=(0, 0)):
    y, x = np.indices((side, side)) + 0.5 - side / 2 - np.reshape(shift, (2, 1, 1))
    turned = (x + 1j * y) * np.exp(1j * np.radians(degrees))
    return np.hypot(turned.real / long, turned.imag / short) < 0.5


def measure(mask, ground=210, grain=90):
    noise = np.random.default_rng(0).normal(0, 3, mask.shape)
    image = (np.where(mask, grain, ground) + noise).clip(0, 255).astype(np.uint8)
    return np.exp(grain_sizes(*crop_all([image], 128, pixel_size=0.5))[0])


@pytest.mark.parametrize("side", [84, 120, 200, 300])
@pytest.mark.parametrize(("ground", "grain"), [(210, 90), (5, 160)])
def test_an_ellipse_has_its_own_axes_whatever_the_margin_and_the_ground(side, ground, grain):
    expected = [np.sqrt(40 * 25), 40, 25]
    np.testing.assert_allclose(measure(ellipse(side), ground, grain), expected, rtol=0.08)


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_a_slender_grain_keeps_its_tips(degrees):
    np.testing.assert_allclose(measure(ellipse(110, 90, 30, degrees))[1:], [45, 15], rtol=0.1)


def test_a_pale_interior_and_a_gap_in_the_wall_do_not_matter():
    wall = ellipse(120) & ~ellipse(120, 70, 40)
    wall[57:63, 60:] = False
    np.testing.assert_allclose(measure(wall), measure(ellipse(120)), rtol=0.03)


@pytest.mark.parametrize(("distance", "tolerance"), [(75, 0.01), (60, 0.1)])
def test_a_neighbour_at_the_edge_is_not_measured(distance, tolerance):
    grain, neighbour = ellipse(120, 80, 80), ellipse(120, 44, 44, shift=(0, distance))
    np.testing.assert_allclose(measure(grain | neighbour), measure(grain), rtol=tolerance)


def test_blank_images_specks_and_noise_give_finite_sizes():
    rng = np.random.default_rng(0)
    specks = rng.random((200, 64, 64, 1)) < np.geomspace(1e-5, 0.9, 200)[:, None, None, None]
    sizes = grain_sizes(np.repeat(specks * np.uint8(255), 3, axis=3), np.full(200, 30))
    assert sizes.dtype == np.float32
    assert np.isfinite(sizes).all()
    np.testing.assert_allclose(np.exp(sizes[0]), 30, rtol=0.01)


def test_no_grains_give_no_rows():
    assert grain_sizes(*crop_all([], 32)).shape == (0, 3)


def test_a_missing_width_is_named():
    with pytest.raises(ValueError, match=r"widths\[1\].*nan"):
        grain_sizes(np.zeros((2, 8, 8, 3), dtype=np.uint8), [1, np.nan])
