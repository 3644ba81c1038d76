"""ConvNeXt-T on the CPU, through the C++ core, which needs no torch."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..io.squares import Squares
from .backbones import MEAN, STD, find_backbone
from .weights import Shapes, Weights, read_parameters

NAME = "convnext_tiny"
_DEPTHS = (3, 3, 9, 3)


class NativeTrunk:
    """The stages up to the last of `layers`."""

    def __init__(self, layers: tuple[str, ...], weights: Weights, n_threads: int | None) -> None:
        self._stages = {layer: list(find_backbone(NAME).layers).index(layer) for layer in layers}
        self._network = _load(weights, max(self._stages.values()) + 1)
        self._n_threads = n_threads

    def __call__(self, squares: Squares) -> dict[str, NDArray[np.float32]]:
        grids = self._network.run(squares, set(self._stages.values()), self._n_threads)
        return {layer: grids[stage] for layer, stage in self._stages.items()}


@lru_cache(maxsize=2)
def _load(weights: Weights, n_stages: int) -> _core.ConvNeXt:
    wanted, known = parameter_shapes(n_stages), parameter_shapes(len(_DEPTHS))
    parameters = read_parameters(weights.path, NAME, wanted, known)
    arranged = [1 / STD, -MEAN / STD, *map(_channels_last, parameters.values())]
    return _core.ConvNeXt(_DEPTHS[:n_stages], arranged)


def _channels_last(parameter: NDArray[np.float32]) -> NDArray[np.float32]:
    if parameter.ndim < 4:
        return parameter
    is_depthwise = parameter.shape[1] == 1
    return np.moveaxis(parameter, 0 if is_depthwise else 1, -1)


def parameter_shapes(n_stages: int) -> Shapes:
    """The state dict of torchvision's module up to the end of a stage, in its order."""
    shapes: dict[str, tuple[int, ...]] = {}

    def add(module: str, *shape: int) -> None:
        shapes[f"features.{module}.weight"] = shape
        shapes[f"features.{module}.bias"] = shape[:1]

    for stage, layer in enumerate(list(find_backbone(NAME).layers.values())[:n_stages]):
        channels = layer.channels
        if stage == 0:
            add("0.0", channels, 3, 4, 4)
            add("0.1", channels)
        else:
            add(f"{2 * stage}.0", channels // 2)
            add(f"{2 * stage}.1", channels, channels // 2, 2, 2)
        for index in range(_DEPTHS[stage]):
            block = f"{2 * stage + 1}.{index}"
            shapes[f"features.{block}.layer_scale"] = (channels, 1, 1)
            add(f"{block}.block.0", channels, 1, 7, 7)
            add(f"{block}.block.2", channels)
            add(f"{block}.block.3", 4 * channels, channels)
            add(f"{block}.block.5", channels, 4 * channels)
    return shapes
