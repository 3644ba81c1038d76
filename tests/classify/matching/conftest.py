import numpy as np
import pytest


@pytest.fixture(scope="session")
def gratings():
    """Draws noisy images of several sizes, whose label is the angle of their stripes."""

    def draw(angles, n_each, seed=0):
        rng, labels, images = np.random.default_rng(seed), np.repeat(angles, n_each), []
        for angle in np.radians(labels):
            y, x = np.indices(rng.integers(44, 56, 2))
            wave = np.sin(0.7 * (x * np.cos(angle) + y * np.sin(angle)) + rng.uniform(0, 7))
            images.append((120 + 60 * wave + rng.uniform(-60, 60, x.shape)).astype(np.uint8))
        return images, labels

    return draw
