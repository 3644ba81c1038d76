"""HOG against a version that follows the definition pixel by pixel."""

import math

import numpy as np
import pytest

from pollenfast.features.hog import hog


def plain_hog(image, cell):
    image = np.atleast_3d(image).astype(float)
    height, width, _ = image.shape
    rows, columns = height // cell, width // cell
    signed = np.zeros((rows, columns, 18))
    for y, x in np.ndindex(height, width):
        dx = image[y, min(x + 1, width - 1)] - image[y, max(x - 1, 0)]
        dy = image[min(y + 1, height - 1), x] - image[max(y - 1, 0), x]
        colour = np.argmax(dx**2 + dy**2)
        direction = math.floor(math.degrees(math.atan2(dy[colour], dx[colour])) / 20 + 0.5) % 18
        for row, column in np.ndindex(rows, columns):
            down = max(0, 1 - abs((y + 0.5) / cell - row - 0.5))
            across = max(0, 1 - abs((x + 0.5) / cell - column - 0.5))
            signed[row, column, direction] += down * across * math.hypot(dx[colour], dy[colour])
    unsigned = signed[..., :9] + signed[..., 9:]

    features = np.zeros((rows, columns, 31))
    for row, column, down, right in np.ndindex(rows, columns, 2, 2):
        block = np.ix_(
            np.clip([row + down - 1, row + down], 0, rows - 1),
            np.clip([column + right - 1, column + right], 0, columns - 1),
        )
        norm = math.sqrt((unsigned[block] ** 2).sum() + 1e-4)
        capped = np.minimum(signed[row, column] / norm, 0.2)
        features[row, column, :18] += capped / 2
        features[row, column, 18:27] += np.minimum(unsigned[row, column] / norm, 0.2) / 2
        features[row, column, 27 + 2 * down + right] = capped.sum() / math.sqrt(18)
    return features


@pytest.mark.parametrize(("shape", "cell"), [((24, 32, 3), 8), ((15, 19), 4), ((8, 15), 8)])
def test_hog_equals_the_plain_loops(shape, cell):
    image = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    np.testing.assert_allclose(hog(image, cell), plain_hog(image, cell), atol=1e-5)


def test_a_negative_swaps_opposite_directions_and_changes_nothing_else():
    image = np.random.default_rng(1).integers(0, 256, (32, 32))
    order = np.r_[9:18, 0:9, 18:31]
    np.testing.assert_allclose(hog(255 - image), hog(image)[..., order], atol=1e-6)


def test_a_blank_image_has_no_features():
    assert not hog(np.full((16, 16, 3), 200)).any()


@pytest.mark.parametrize("image", [np.zeros((7, 30)), np.zeros(64), np.full((8, 8), np.nan)])
def test_what_is_no_image_is_refused(image):
    with pytest.raises(ValueError, match="image"):
        hog(image)
