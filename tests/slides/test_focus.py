import numpy as np
import pytest
from scipy import ndimage

from pollenfast.slides.focus import fuse, sharpest


@pytest.fixture(scope="module")
def scene():
    """A texture, and a stack whose plane i is sharp in the i-th band of 100 columns."""
    rng = np.random.default_rng(0)
    texture = 128 + 150 * ndimage.gaussian_filter(rng.normal(size=(93, 300, 3)), (1.5, 1.5, 0))
    blurred = [ndimage.gaussian_filter(texture, (2 * i, 2 * i, 0)) for i in range(3)]
    planes = [
        np.hstack([blurred[abs(i - band)][:, 100 * band : 100 * band + 100] for band in range(3)])
        for i in range(3)
    ]
    return (planes + rng.normal(0, 2, (3, 93, 300, 3))).clip(0, 255).astype(np.uint8)


def test_fusing_takes_each_part_from_its_sharp_plane(scene):
    fused = fuse(scene)
    for plane, columns in enumerate([slice(0, 68), slice(132, 168), slice(232, 300)]):
        np.testing.assert_array_equal(fused[:, columns], scene[plane, :, columns])


def test_fusing_is_local(scene):
    np.testing.assert_array_equal(fuse(scene[:, :, 64:])[:, 32:], fuse(scene)[:, 96:])


def test_one_plane_is_its_own_fusion(scene):
    np.testing.assert_array_equal(fuse(scene[:1]), scene[0])


def test_the_sharpest_plane_is_that_of_the_box(scene):
    assert [sharpest(scene, np.array([x, 10, 60, 60])) for x in (20, 120, 260)] == [0, 1, 2]


def test_a_picture_is_refused_as_a_stack(scene):
    with pytest.raises(ValueError, match=r"stack must be .* got uint8 \(93, 300, 3\)"):
        fuse(scene[0])
