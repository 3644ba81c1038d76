"""What holds for all three graph kernels: threads, forks, signals and huge arrays."""

import multiprocessing
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

import pollenfast as pf
from tests.graphs import test_knn, test_rotation

# Each takes a square matrix whose side is a multiple of 100.
KERNELS = {
    "knn": lambda X: pf.knn_graph(X, 3, n_threads=2).data,
    "rotation": lambda X: pf.rotation_graph(X.reshape(len(X), 10, -1), n_threads=2).distance,
    "medoids": lambda X: pf.k_medoids(X, 3, n_threads=2).labels,
}
each_kernel = pytest.mark.parametrize("name", KERNELS)


def run(name):
    return KERNELS[name](np.random.default_rng(0).random((600, 600)))


def line_distances(n):
    """|i − j|, as an n × n view of 2n numbers."""
    return sliding_window_view(abs(np.arange(1 - n, n, dtype=np.float32)), n)[::-1]


def test_knn_is_exact_when_a_stripe_takes_several_tasks(isa):
    X = test_knn.points(15_000, 3)
    distances, indices = KDTree(X).query(X, 6)
    graph = pf.knn_graph(X, 5)
    np.testing.assert_array_equal(graph.indices, indices[:, 1:].ravel())
    np.testing.assert_allclose(graph.data, distances[:, 1:].ravel(), rtol=1e-6)


def test_threads_do_not_change_the_neighbours(isa):
    X = test_knn.points(2500, 12)
    test_knn.assert_same(pf.knn_graph(X, 9, n_threads=1), pf.knn_graph(X, 9, n_threads=5))


def test_threads_do_not_change_the_poses(isa):
    images = test_rotation.noise(150, 16, 16)
    images[70] = np.rot90(images[3])
    test_rotation.assert_same(*(pf.rotation_graph(images, n_threads=count) for count in (1, 5)))


@each_kernel
def test_python_threads_get_the_same_result(name):
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(*pool.map(run, [name, name]))


@each_kernel
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_the_same_result(name):
    expected = run(name)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(run, [name]).get(60), expected)


@each_kernel
def test_the_input_is_left_alone(name):
    X = np.random.default_rng(0).random((100, 100), dtype=np.float32)
    before = X.copy()
    KERNELS[name](X)
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: pf.knn_graph(X, 1),
        lambda X: pf.rotation_graph(X.reshape(len(X), 20, -1), reference=np.zeros((1, 20, 50))),
        lambda X: pf.k_medoids(X, 1),
    ],
    ids=list(KERNELS),
)
def test_numpy_makes_no_copy_of_the_input(call):
    X = np.asfortranarray(np.random.default_rng(0).random((1000, 1000)))
    call(X)  # Imports allocate too.
    tracemalloc.start()
    call(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize(
    "long_call",
    [
        lambda: pf.knn_graph(line_distances(2_000_000)[:, :16], 1),
        lambda: pf.k_medoids(line_distances(2_000_000), 2),
    ],
    ids=["knn", "medoids"],
)
def test_a_signal_stops_a_long_call(long_call):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            long_call()
    finally:
        signal.signal(signal.SIGALRM, before)


@each_kernel
def test_rows_more_than_two_billion_entries_apart_are_read(isa, name, tmp_path):
    X = np.random.default_rng(0).integers(0, 256, (100, 100), dtype=np.uint8)
    spread = np.memmap(tmp_path / "holes", np.uint8, "w+", shape=(100, 2**26))[:, :100]
    spread[:] = X
    np.testing.assert_array_equal(KERNELS[name](spread), KERNELS[name](X))


@pytest.mark.slow
def test_medoids_of_more_than_two_billion_distances():
    half = 23_171
    result = pf.k_medoids(line_distances(2 * half + 1), 1)
    assert (result.indices.tolist(), result.loss) == ([half], half * (half + 1))
