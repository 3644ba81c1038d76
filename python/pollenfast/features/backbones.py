"""The torchvision networks that can supply patches, and the names of their layers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# ImageNet's channel statistics, in 8-bit levels, with which every backbone here was trained.
MEAN = 255 * np.array([0.485, 0.456, 0.406], dtype=np.float32)
STD = 255 * np.array([0.229, 0.224, 0.225], dtype=np.float32)


class Layer(NamedTuple):
    """The module whose output a layer is, and the length of its patches."""

    module: str
    channels: int


@dataclass(frozen=True)
class Backbone:
    """A torchvision architecture with a source of pretrained weights."""

    name: str
    """The name of its builder in `torchvision.models`."""
    repository: str
    """The Hugging Face repository whose `model.safetensors` holds its weights."""
    layers: Mapping[str, Layer]
    usual_layers: tuple[str, ...]
    """Those used unless others are named: an early one, a middle one, and the one to code."""


def _convnext(name: str, repository: str) -> Backbone:
    layers = {f"stage{i + 1}": Layer(f"features.{2 * i + 1}", 96 * 2**i) for i in range(4)}
    return Backbone(name, repository, layers, ("stage1", "stage2", "stage3"))


def _resnet(name: str, repository: str, channels: int) -> Backbone:
    layers = {f"layer{i + 1}": Layer(f"layer{i + 1}", channels * 2**i) for i in range(4)}
    return Backbone(name, repository, layers, ("layer1", "layer2", "layer3"))


def _vgg(name: str, repository: str, convolutions_per_block: tuple[int, ...]) -> Backbone:
    """Name each convolution's output, which is taken before its ReLU."""
    layers, index = {}, 0
    for block, n_convolutions in enumerate(convolutions_per_block):
        for i in range(n_convolutions):
            layers[f"conv{block + 1}_{i + 1}"] = Layer(f"features.{index}", min(64 * 2**block, 512))
            index += 2  # The convolution and its ReLU.
        index += 1  # The block's pooling.
    return Backbone(name, repository, layers, ("conv2_2", "conv3_3", "conv4_3"))


BACKBONES = {
    backbone.name: backbone
    for backbone in (
        _convnext("convnext_tiny", "timm/convnext_tiny.fb_in22k_ft_in1k"),
        _resnet("resnet18", "timm/resnet18.tv_in1k", channels=64),
        _resnet("resnet50", "timm/resnet50.a1_in1k", channels=256),
        _vgg("vgg16", "timm/vgg16.tv_in1k", (2, 2, 3, 3, 3)),
        _vgg("vgg19", "timm/vgg19.tv_in1k", (2, 2, 4, 4, 4)),
    )
}


def find_backbone(name: str, layers: tuple[str, ...] = ()) -> Backbone:
    """Return the backbone of this name, having checked that it has these layers."""
    if name not in BACKBONES:
        raise ValueError(f"backbone must be one of {', '.join(BACKBONES)}, got {name!r}")
    backbone = BACKBONES[name]
    for layer in layers:
        if layer not in backbone.layers:
            raise ValueError(
                f"layer must be one of {', '.join(backbone.layers)} for {name}, got {layer!r}"
            )
    return backbone
