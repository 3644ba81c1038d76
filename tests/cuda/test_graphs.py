"""What the graphs' GPU path adds to tests/graphs: blocks, devices, and proof that faults show."""

import numpy as np
import pytest
import torch

import pollenfast as pf
from tests.cuda.faults import assert_noticed
from tests.graphs import test_knn, test_rotation
from tests.graphs.test_knn import assert_exact, points
from tests.graphs.test_rotation import blobs, noise


def assert_as_on_the_cpu(images, n_angles=36, flip=True, reference=None):
    found, expected = (
        pf.rotation_graph(images, n_angles, flip, reference=reference, device=device)
        for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(found.distance, expected.distance, rtol=1e-4, atol=1e-5)
    same_pose = (found.angle == expected.angle) & (found.flipped == expected.flipped)
    assert same_pose.mean() > 0.995  # Rounding may tip a near tie.


@pytest.mark.parametrize(
    "X",
    [
        points(203, 9),
        np.sort(points(203, 1), axis=0),
        np.float64(points(203, 9)) + 1e9,
        np.random.default_rng(0).integers(0, 2, (203, 3)),
    ],
    ids=["random", "sorted", "far", "ties"],
)
@pytest.mark.parametrize(("k", "budget"), [(4, 1), (4, 110_000), (70, 1)])
def test_knn_is_exact_in_small_stripes(gpu, X, k, budget):
    gpu.budget = budget
    assert_exact(X, k)


def test_knn_is_exact_in_a_stripe_of_more_than_32_words(gpu):
    assert_exact(points(1100, 2), 1)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e39])
def test_a_bad_value_in_a_later_stripe_is_located(gpu, value):
    gpu.budget, X = 1, np.float64(points(100, 4))
    X[77, 2] = value
    with pytest.raises(ValueError, match=r"X\[77, 2\]"):
        pf.knn_graph(X, 3)


@pytest.mark.parametrize(
    ("n_angles", "flip", "side"),
    [(36, True, 40), (39, True, 17), (40, False, 17), (3600, True, 9), (4, True, 70)],
)
def test_poses_agree_with_the_cpu(gpu, n_angles, flip, side):
    images = noise(35, side, side)
    assert_as_on_the_cpu(images, n_angles, flip)
    assert_as_on_the_cpu(images[:5], n_angles, flip, reference=images[5:])


@pytest.mark.parametrize("n_references", [None, 45])
def test_small_blocks_give_the_same_poses(gpu, n_references):
    images = noise(75, 12, 12)
    images[70] = np.rot90(images[3])
    reference = n_references and images[:n_references]
    whole = pf.rotation_graph(images, reference=reference)
    gpu.budget = 1
    test_rotation.assert_same(pf.rotation_graph(images, reference=reference), whole)


def test_a_bad_pixel_in_a_later_block_is_located(gpu):
    gpu.budget, images = 1, noise(70, 8, 8)
    images[66, 1, 2] = np.nan
    with pytest.raises(ValueError, match=r"images\[66, 1, 2\]"):
        pf.rotation_graph(images)


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("knn.cu", "__syncwarp();  // Every lane has read its place.", ""),
        ("knn.cu", "i * own_step + j * other_step", "j * own_step + i * other_step"),
        ("rotation.cu", "__syncthreads();  // The chunk is complete.", ""),
        ("rotation.cu", "a[p * kStride + q]", "a[p * kChunk + q]"),
    ],
    ids=["knn-barrier", "knn-index", "rotation-barrier", "rotation-index"],
)
def test_a_broken_kernel_fails_its_check(gpu, file, right, wrong):
    if gpu.name != "shim-backwards":
        pytest.skip("the fault is planted once, on the shim")

    def check():
        assert_exact(points(64, 9), 5) if file == "knn.cu" else assert_as_on_the_cpu(blobs(20))

    gpu.budget = 1
    assert_noticed(gpu, check, right, wrong)


def device_forms(cupy, array):
    """The same whole numbers, held on the GPU in several ways."""
    tensor = torch.from_numpy(array).cuda()
    spaced = cupy.asarray(np.repeat(array, 2, axis=-1))[..., ::2]
    return [cupy.asarray(array), spaced, tensor, tensor.half(), tensor.double(), tensor.byte()]


def test_neighbours_of_gpu_arrays_stay_on_the_gpu(cupy):
    X = np.floor(noise(9000, 24) * 100)
    expected = pf.knn_graph(X, 7)
    with torch.cuda.stream(torch.cuda.Stream()):
        for form in device_forms(cupy, X):
            graph = pf.knn_graph(form, 7)
            assert isinstance(graph.data, cupy.ndarray)
            test_knn.assert_same(graph.get(), expected)


@pytest.mark.parametrize("with_reference", [False, True])
def test_poses_of_gpu_arrays_stay_on_the_gpu(cupy, with_reference):
    images = np.floor(noise(4200, 8, 8) * 100)
    reference = images[:50] if with_reference else None
    expected = pf.rotation_graph(images, reference=reference, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for form in device_forms(cupy, images):
            graph = pf.rotation_graph(form, reference=reference)
            for name, field in vars(graph).items():
                assert (field == cupy.asarray(getattr(expected, name))).all()


def test_many_images_agree_with_the_cpu(cupy):
    assert_as_on_the_cpu(noise(4500, 20, 20))


def test_k_medoids_asks_for_a_copy_on_the_host():
    class OnGpu:
        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(ValueError, match=r"distance is on cuda:0.*copy it to the host"):
        pf.k_medoids(OnGpu(), 1)
