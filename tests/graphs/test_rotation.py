import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import pollenfast as pf

pytestmark = pytest.mark.usefixtures("backend")


def radii(height, width):
    y, x = np.indices((height, width))
    return np.hypot(y - (height - 1) / 2, x - (width - 1) / 2)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, dtype=np.float32)


def blobs(n, side=40, seed=0):
    """Smooth random images that fade out at the rim."""
    smooth = ndimage.gaussian_filter(noise(n, side, side, seed=seed) - 0.5, (0, 1.5, 1.5))
    return smooth * np.clip((side / 2 - 1 - radii(side, side)) / 5, 0, 1).astype(np.float32)


def posed(image, degrees, flipped):
    image = Image.fromarray(np.fliplr(image) if flipped else image)
    return np.asarray(image.rotate(float(degrees), Image.Resampling.BICUBIC))


def rendered_distances(images, n_angles, flip):
    """[i, j, flipped, bin]: the pixel distance from image i to that pose of image j."""
    sides = [images, images[:, :, ::-1]][: 1 + flip]
    turns = np.arange(n_angles) * 360 / n_angles
    poses = np.array([[ndimage.rotate(s, t, (1, 2), reshape=False) for t in turns] for s in sides])
    squares = [((poses - image) ** 2).sum((-2, -1)) for image in images]
    return np.sqrt(squares).transpose(0, 3, 1, 2)


def assert_same(a, b, part=np.s_[:]):
    np.testing.assert_array_equal(a.distance, b.distance[part])
    np.testing.assert_array_equal(a.angle, b.angle[part])
    np.testing.assert_array_equal(a.flipped, b.flipped[part])


@pytest.mark.parametrize(
    ("n_angles", "flip", "side"),
    [(36, True, 40), (36, False, 31), (1, False, 24), (2, True, 24), (7, True, 25), (10, True, 24)],
)
def test_matches_rendered_poses(n_angles, flip, side):
    images = blobs(9, side)
    rendered = rendered_distances(images, n_angles, flip)
    best = rendered.min((2, 3))
    graph = pf.rotation_graph(images, n_angles, flip)
    np.testing.assert_allclose(graph.distance, best, rtol=0.02, atol=1e-5)
    i, j = np.indices(best.shape)
    bins = np.rint(graph.angle * n_angles / 360).astype(int)
    at_the_reported_pose = rendered[i, j, graph.flipped.astype(int), bins]
    np.testing.assert_allclose(at_the_reported_pose, best, rtol=0.01, atol=1e-5)


@pytest.mark.parametrize("side", [5, 40, 41])
@pytest.mark.parametrize("offset", [0, 1000])
def test_quarter_turns_and_mirrors_are_recovered(side, offset):
    image = noise(side, side) + offset
    poses = [np.rot90(base, turns) for base in (image, np.fliplr(image)) for turns in range(4)]
    graph = pf.rotation_graph(poses, reference=image[None])
    assert graph.angle.ravel().tolist() == [0, 90, 180, 270] * 2
    assert graph.flipped.ravel().tolist() == [False] * 4 + [True] * 4
    assert graph.distance.max() < 1e-6 * np.linalg.norm(image)
    assert pf.rotation_graph(poses).distance.max() < 1e-6 * np.linalg.norm(image)


@pytest.mark.parametrize("n_angles", [36, 45, 360])
@pytest.mark.parametrize("flipped", [False, True])
def test_every_bin_is_recovered_as_pillow_turns(n_angles, flipped):
    image = blobs(1)[0]
    turns = np.arange(n_angles) * 360 / n_angles
    images = [posed(image, degrees, flipped) for degrees in turns]
    graph = pf.rotation_graph(images, n_angles, reference=image[None])
    np.testing.assert_array_equal(graph.angle.ravel(), turns)
    assert (graph.flipped == flipped).all()


def test_a_small_difference_is_not_lost_to_rounding():
    image, change = blobs(2)
    graph = pf.rotation_graph([image, np.rot90(image + 1e-4 * change)])
    assert graph.distance[0, 1] == pytest.approx(1e-4 * np.linalg.norm(change), rel=0.02)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 110), st.integers(3, 14), st.integers(3, 14), st.integers(1, 40))
def test_the_graph_is_symmetric_and_agrees_with_references(n, height, width, n_angles):
    images = noise(n, height, width, seed=n)
    graph = pf.rotation_graph(images, n_angles)
    np.testing.assert_array_equal(graph.distance, graph.distance.T)
    np.testing.assert_array_equal(graph.flipped, graph.flipped.T)
    undone = np.where(graph.flipped, graph.angle.T, (360 - graph.angle.T) % 360)
    np.testing.assert_allclose(graph.angle, undone, atol=1e-4)
    for field in (graph.distance, graph.angle, graph.flipped):
        assert not field.diagonal().any()
    against = pf.rotation_graph(images, n_angles, reference=images)
    np.testing.assert_allclose(graph.distance, against.distance, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (40, 40), (21, 30), (30, 21)])
def test_flat_images_differ_by_the_root_of_the_disc_area(shape):
    graph = pf.rotation_graph([np.zeros(shape), np.full(shape, 3)])
    assert graph.distance[0, 1] == pytest.approx(3 * np.sqrt(np.pi) * min(shape) / 2, rel=1e-5)


def test_blank_images_match_unturned():
    graph = pf.rotation_graph(np.zeros((3, 8, 8)))
    for field in (graph.distance, graph.angle, graph.flipped):
        assert not field.any()


def test_pixels_outside_the_disc_are_ignored():
    images = noise(5, 20, 26)
    assert_same(pf.rotation_graph(images * (radii(20, 26) <= 10)), pf.rotation_graph(images))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_distances_scale_with_the_images(scale):
    images = blobs(6)
    scaled, graph = pf.rotation_graph(images * scale), pf.rotation_graph(images)
    np.testing.assert_allclose(scaled.distance, graph.distance * scale, rtol=1e-5)
    np.testing.assert_array_equal(scaled.angle, graph.angle)


def test_batches_do_not_change_the_bits():
    images = noise(150, 16, 16)
    images[70] = np.rot90(images[3])
    whole = pf.rotation_graph(images, reference=images[:37])
    assert_same(pf.rotation_graph(images[70:71], reference=images[2:9]), whole, np.s_[70:71, 2:9])


def test_any_dtype_and_layout_gives_the_same_graph(tmp_path):
    images = np.floor(noise(20, 12, 12) * 255)
    np.save(tmp_path / "images.npy", images)
    expected = pf.rotation_graph(images)
    for form in (
        images.astype(np.float64),
        images.astype(np.uint8),
        np.asfortranarray(images),
        np.pad(images, 1)[1:-1, 1:-1, 1:-1],
        images[::-1, ::-1].copy()[::-1, ::-1],
        np.load(tmp_path / "images.npy", mmap_mode="r"),
        torch.from_numpy(images),
    ):
        assert_same(pf.rotation_graph(form), expected)


def test_no_images_give_an_empty_graph():
    none, some = np.empty((0, 8, 8)), noise(3, 8, 8)
    assert pf.rotation_graph(none).distance.shape == (0, 0)
    assert pf.rotation_graph(none, reference=some).angle.shape == (0, 3)
    assert pf.rotation_graph(some, reference=none).flipped.shape == (3, 0)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e30])
def test_a_bad_pixel_is_located(value):
    images = noise(30, 8, 8)
    images[21, 0, 7] = value
    with pytest.raises(ValueError, match=r"images\[21, 0, 7\]"):
        pf.rotation_graph(images)
    with pytest.raises(ValueError, match=r"reference\[21, 0, 7\]"):
        pf.rotation_graph(images[:2], reference=images)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((8, 8), {}, "images"),
        ((2, 8, 8, 3), {}, "images"),
        ((2, 0, 8), {}, "images.*0 x 8"),
        ((2, 513, 513), {}, "images.*512.*513 x 513"),
        ((2, 8, 8), {"n_angles": 0}, "n_angles.*0"),
        ((2, 8, 8), {"n_angles": -4}, "n_angles.*-4"),
        ((2, 8, 8), {"n_angles": 3601}, "n_angles.*3600.*3601"),
        ((2, 8, 8), {"reference": np.zeros((1, 4, 16))}, "reference.*8 x 8.*4 x 16"),
    ],
)
def test_bad_shapes_and_options_are_named(shape, options, message):
    with pytest.raises(ValueError, match=message):
        pf.rotation_graph(np.zeros(shape), **options)
