"""ConvNeXt-T's first three stages, in the core and in torch, with the weights already loaded."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pollenfast.features.network import Network
from pollenfast.features.torch_trunk import TorchTrunk

BACKBONE, LAYERS = "convnext_tiny", ("stage1", "stage2", "stage3")
# Multiply-adds of the blocks' two products for each pixel: 8 × 96² / 4² in each of 15 blocks.
PRODUCTS_A_PIXEL = 15 * 8 * 96**2 // 4**2


@pytest.mark.parametrize(
    ("n_images", "side"),
    [
        pytest.param(16, 128, id="16 grains"),
        pytest.param(1, 128, id="one grain"),
        pytest.param(1, 640, id="one field"),
    ],
)
def test_convnext(race, benchmark, threads, n_images, side):
    """torch runs channels-last, in inference mode. Neither's time depends on what is pictured."""
    images = np.random.default_rng(0).integers(0, 256, (n_images, side, side, 3), dtype=np.uint8)
    network = Network(BACKBONE, LAYERS, n_threads=threads)
    by_torch = TorchTrunk(BACKBONE, LAYERS, network.weights, threads, network.placement)

    benchmark.extra_info["flops"] = 2 * PRODUCTS_A_PIXEL * n_images * side**2
    answers = race(lambda: network(images), {"torch": lambda: by_torch(images)}, target=2)
    for layer in LAYERS:
        assert_allclose(answers["pollenfast"][layer], answers["torch"][layer], atol=2e-5)
