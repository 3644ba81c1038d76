import numpy as np
import pytest
from PIL import Image

from pollenfast.io.images import UnreadableImage
from pollenfast.io.squares import (
    background,
    crop,
    crop_all,
    shrink,
    shrink_all,
    square_batches,
    turn,
)

NOISE = np.random.default_rng(0).integers(0, 256, (32, 32, 3), dtype=np.uint8)


def test_a_wide_image_keeps_its_shape_and_is_padded_with_its_background():
    image = np.full((40, 80), 200, dtype=np.uint8)
    image[10:30, 30:50] = 0
    square = shrink(image, 40)
    rows, columns = np.nonzero(square[..., 0] < 100)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (15, 24, 15, 24)
    assert (square[:10] == 200).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (70, 33, 3), (32, 32, 4)])
def test_shrinking_twice_changes_nothing(shape):
    once = shrink(np.random.default_rng(0).random(shape), 32)
    assert once.shape == (32, 32, 3)
    np.testing.assert_array_equal(shrink(once, 32), once)


def test_files_pillow_images_and_other_depths_give_the_same_square(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.png")
    forms = [tmp_path / "a.png", Image.fromarray(NOISE), NOISE / 255, NOISE.astype(np.uint16) * 257]
    np.testing.assert_array_equal(shrink_all(forms, 32), [NOISE] * 4)


def test_a_lazy_source_is_read_a_few_images_ahead_at_most():
    source = iter([NOISE] * 100)
    assert len(next(square_batches(source, 32, batch_size=4, n_threads=2))) == 4
    assert len(list(source)) == 96


def test_a_bad_image_is_named(tmp_path):
    (tmp_path / "empty.png").touch()
    with pytest.raises(UnreadableImage, match=r"empty\.png"):
        shrink_all([NOISE, tmp_path / "empty.png"], 32)
    with pytest.raises(ValueError, match=r"images\[1\].*NaN"):
        shrink_all([NOISE, np.full((9, 9), np.nan)], 32)


def test_one_image_or_path_is_not_taken_for_a_list():
    with pytest.raises(ValueError, match="one image"):
        shrink_all(NOISE, 32)
    with pytest.raises(TypeError, match="one path"):
        shrink_all("grain.png", 32)


@pytest.mark.parametrize("quarters", range(4))
def test_quarter_turns_and_mirror_images_are_exact(quarters):
    np.testing.assert_array_equal(turn(NOISE, 90 * quarters, False), np.rot90(NOISE, quarters))
    np.testing.assert_array_equal(
        turn(NOISE, 90 * quarters, True), np.rot90(np.fliplr(NOISE), quarters)
    )


@pytest.mark.parametrize("image", [np.eye(9), Image.new("RGB", (9, 9))])
def test_one_grey_or_pillow_image_is_not_taken_for_a_list(image):
    with pytest.raises((TypeError, ValueError), match=r"pass \[image\]"):
        shrink_all(image, 32)


@pytest.mark.parametrize("shape", [(50, 31), (31, 50, 2), (9, 20, 3), (40, 40, 4), (5, 20, 32, 3)])
@pytest.mark.parametrize("opaque", [False, True])
def test_bytes_give_the_square_that_floats_give(shape, opaque):
    image = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    if opaque:
        image[..., -1] = 255
    np.testing.assert_array_equal(shrink(image, 32), shrink(image / 255, 32))


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (31, 32)])
def test_the_background_is_the_median_of_the_border(shape):
    pixels = NOISE[: shape[0], : shape[1]]
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    np.testing.assert_array_equal(background(pixels), np.rint(np.median(border, axis=0)))


def test_a_crop_is_an_image_that_keeps_its_width():
    made = crop(NOISE[:20], 16, pixel_size=0.5)
    np.testing.assert_array_equal(np.asarray(made), shrink(NOISE[:20], 16))
    assert made.width == crop(made, 8).width == crop(made, 16, pixel_size=9).width == 16
    with pytest.raises(ValueError, match="already shrunk"):
        crop(crop(NOISE, 16), 16, pixel_size=0.5)
    with pytest.raises(TypeError, match=r"pass \[image\]"):
        crop_all(made, 16)


@pytest.mark.parametrize(
    ("pixel_size", "widths"),
    [(None, [np.nan] * 2), (2, [64, 64]), ([None, 1], [np.nan, 32]), (np.array([1, 2]), [32, 64])],
)
def test_pixel_sizes_are_none_one_or_one_an_image(pixel_size, widths):
    crops = crop_all(iter([NOISE] * 2), 16, pixel_size=pixel_size)
    np.testing.assert_array_equal(crops.widths, widths)


@pytest.mark.parametrize("pixel_size", [0, -1, np.nan, np.inf, "1", True, [1], [1, 0], [1, 1, 1]])
@pytest.mark.parametrize("kind", [list, iter])
def test_a_bad_pixel_size_is_refused(pixel_size, kind):
    with pytest.raises(ValueError, match="pixel_size"):
        crop_all(kind([NOISE] * 2), 16, pixel_size=pixel_size)
