"""A pretrained network, cut off after the last layer that is wanted."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .._extras import requires
from ..io.squares import Squares
from .backbones import find_backbone
from .placement import Placement, is_forked
from .weights import Weights, WeightsPath, find_weights, read_tensors

with requires("lab"):
    import torch
    from torchvision.models import get_model
    from torchvision.models.feature_extraction import create_feature_extractor

# On a CPU, larger batches fall out of the cache; a GPU needs this many to be kept busy.
_BATCH_SIZES = {"cpu": 16, "cuda": 128}

# ImageNet's channel statistics, in 8-bit levels, with which every backbone here was trained.
_MEAN = 255 * np.array([0.485, 0.456, 0.406], dtype=np.float32)
_STD = 255 * np.array([0.229, 0.224, 0.225], dtype=np.float32)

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
        with _torch_threads(n_threads):
            self._trunk = _load_trunk(backbone, layers, self.weights, placement.network)
        self._n_threads = n_threads

    def __call__(self, squares: Squares) -> dict[str, NDArray[np.float32]]:
        """Return (n, side, side, channels) for each layer, each patch x over max(1, ‖x‖).

        Where the kernels run on the GPU, these are CuPy's views of the network's own output.
        """
        device = self.placement.network
        precision = _full_precision() if device == "cuda" else nullcontext()
        with torch.inference_mode(), _torch_threads(self._n_threads), precision:
            levels, mean, std = (
                torch.tensor(v, device=device) for v in (np.ascontiguousarray(squares), _MEAN, _STD)
            )
            # Permuting the pixels' own layout gives channels-last, the fastest, for free.
            grids = self._trunk(((levels - mean) / std).permute(0, 3, 1, 2))
            return {layer: self._hand_over(grid) for layer, grid in grids.items()}

    def _hand_over(self, grid: torch.Tensor) -> NDArray[np.float32]:
        patches = torch.nn.functional.normalize(grid.permute(0, 2, 3, 1), dim=3, eps=1)
        if self.placement.kernels == self.placement.network == "cuda":
            import cupy

            return cupy.from_dlpack(patches)
        return patches.cpu().numpy()


@contextmanager
def _full_precision() -> Iterator[None]:
    """Keep cuDNN from its default, TF32, so that a model answers alike on both devices."""
    # cudnn.flags() raises in a program that has set a precision in this way.
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before


@contextmanager
def _torch_threads(n_threads: int | None) -> Iterator[None]:
    """Set torch's thread count, which belongs to the whole process, only for a while."""
    before = torch.get_num_threads()
    # A forked child that asks for OpenMP threads waits for ever.
    torch.set_num_threads(1 if is_forked() else n_threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@lru_cache(maxsize=2)
def _load_trunk(
    name: str, layers: tuple[str, ...], weights: Weights, device: str
) -> torch.nn.Module:
    # On the meta device a network has shapes but no values, so none can be left random.
    with torch.device("meta"):
        whole = get_model(name).eval()
    for module in whole.modules():
        if isinstance(module, torch.nn.ReLU):
            module.inplace = False  # It would overwrite a layer that is taken before its ReLU.
    outputs = {find_backbone(name).layers[layer].module: layer for layer in layers}
    trunk = create_feature_extractor(whole, outputs)

    tensors = read_tensors(weights.path)
    refusal = f"{weights.path} does not hold {name} weights"
    known, parts = whole.state_dict(), tuple(f"{part}." for part, _ in trunk.named_children())
    for key in tensors:
        if key.startswith(parts) and key not in known:
            raise ValueError(f"{refusal}: it has {key}, which {name} lacks")

    state = {}
    for key, empty in trunk.state_dict().items():
        tensor = tensors.get(key)
        if key.endswith("num_batches_tracked"):  # Unused in inference, and absent from old files.
            tensor = torch.zeros(())
        if tensor is None or tensor.squeeze().shape != empty.squeeze().shape:
            raise ValueError(f"{refusal}: it has no {key} of shape {tuple(empty.shape)}")
        # The copy lets go of the file, which safetensors maps into memory.
        state[key] = tensor.reshape(empty.shape).to(empty.dtype, copy=True)
    trunk.load_state_dict(state, assign=True)
    return trunk.to(device, memory_format=torch.channels_last)
