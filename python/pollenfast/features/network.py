"""A pretrained network, cut off after the last layer that is wanted."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..io.squares import Squares
from . import convnext
from .backbones import find_backbone
from .placement import Placement
from .weights import WeightsPath, find_weights

# On a CPU, larger batches fall out of the cache; a GPU needs this many to be kept busy.
_BATCH_SIZES = {"cpu": 16, "cuda": 128}

_ON_CPU = Placement()


class Network:
    """Turns stacks of squares into grids of patch features, one grid for each of `layers`.

    `weights` is a file, or None for the hub's. With `sha256`, any other weights are refused.
    """

    def __init__(
        self,
        backbone: str,
        layers: tuple[str, ...],
        weights: WeightsPath | None = None,
        sha256: str | None = None,
        n_threads: int | None = None,
        placement: Placement = _ON_CPU,
    ) -> None:
        self.placement = placement
        self.batch_size = _BATCH_SIZES[placement.network]
        self.weights = find_weights(find_backbone(backbone, layers), weights, sha256)
        self._trunk: Callable[[Squares], dict[str, NDArray[np.float32]]]
        if backbone == convnext.NAME and placement.network == "cpu":
            self._trunk = convnext.NativeTrunk(layers, self.weights, n_threads)
        else:
            from .torch_trunk import TorchTrunk  # Importing torch takes seconds.

            self._trunk = TorchTrunk(backbone, layers, self.weights, n_threads, placement)

    def __call__(self, squares: Squares) -> dict[str, NDArray[np.float32]]:
        """Return (n, side, side, channels) for each layer, each patch x over max(1, ‖x‖).

        Where the kernels run on the GPU, these are CuPy's views of the network's own output.
        """
        return self._trunk(squares)
