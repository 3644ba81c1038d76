import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import models
from torchvision.transforms import functional

from pollenfast import PatchExtractor
from pollenfast.features.backbones import BACKBONES
from pollenfast.features.weights import find_weights, read_tensors

IMAGES = np.random.default_rng(0).integers(0, 256, (18, 64, 64, 3), dtype=np.uint8)
SMALL = PatchExtractor("resnet18", "layer2", size=64)


def test_patches_are_the_scaled_activations_of_the_plain_network():
    plain = models.resnet18().eval()
    plain.load_state_dict(read_tensors(find_weights(BACKBONES["resnet18"]).path))
    pixels = functional.normalize(
        functional.to_tensor(IMAGES[17]), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    )
    with torch.no_grad():
        grid = torch.nn.Sequential(*list(plain.children())[:6])(pixels[None])[0].numpy()
    patches = SMALL.transform(IMAGES)
    last = patches.image_index == 17
    x, y = (8 * patches.positions[last]).astype(int).T
    expected = grid[:, y, x].T
    expected /= np.maximum(1, np.linalg.norm(expected, axis=1, keepdims=True))
    assert last.sum() == 64
    np.testing.assert_allclose(patches.features[last], expected, atol=1e-5)


def test_paths_and_streams_give_what_arrays_do(tmp_path):
    Image.fromarray(IMAGES[0]).save(tmp_path / "grain.png")
    (streamed,) = SMALL.stream(iter([tmp_path / "grain.png"]))
    np.testing.assert_array_equal(streamed.features, SMALL.transform(IMAGES[:1]).features)


def test_foreground_patches_are_a_subset_of_the_grid():
    grid = SMALL.transform(IMAGES[:2])
    some = PatchExtractor("resnet18", "layer2", size=64, n_patches=10).transform(IMAGES[:2])
    rows = 64 * some.image_index + (8 * some.positions).astype(int) @ [1, 8]
    assert len(set(rows)) == 20
    np.testing.assert_array_equal(some.features, grid.features[rows])


def test_no_images_give_no_patches():
    assert SMALL.transform([]).features.shape == (0, 128)


def test_torch_keeps_its_thread_count():
    before = torch.get_num_threads()
    PatchExtractor("resnet18", "layer2", size=64, n_threads=before + 1).transform(IMAGES[:1])
    assert torch.get_num_threads() == before


@pytest.mark.parametrize("backbone", BACKBONES.values(), ids=BACKBONES)
def test_each_layer_has_the_channels_that_the_table_gives(backbone):
    with torch.device("meta"):
        modules = dict(models.get_model(backbone.name).named_modules())
    for layer in backbone.layers.values():
        *_, last = modules[layer.module].parameters()
        assert len(last) == layer.channels


def test_conv4_3_is_the_tenth_convolution_of_vgg16_and_the_eleventh_of_vgg19():
    for name, ordinal in [("vgg16", 10), ("vgg19", 11)]:
        with torch.device("meta"):
            modules = models.get_model(name).named_modules()
        convolutions = [path for path, module in modules if isinstance(module, torch.nn.Conv2d)]
        assert BACKBONES[name].layers["conv4_3"].module == convolutions[ordinal - 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "alexnet"}, "backbone must be one of convnext_tiny"),
        ({"layer": "conv4_3"}, "layer must be one of stage1"),
        ({"size": 8}, "size"),
        ({"n_patches": 0}, "n_patches"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        PatchExtractor(**options)
