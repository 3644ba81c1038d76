import multiprocessing
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from pollenfast import facility_location
from tests.selection.reference import plain_facility_location

SMALL = np.array([[8, 7, 1, 0], [7, 8, 2, 0], [1, 2, 8, 4], [0, 0, 4, 6]])


def gaussian(n_rows, n_cols, seed=0):
    rng = np.random.default_rng(seed)
    squares = cdist(rng.normal(size=(n_rows, 4)), rng.normal(size=(n_cols, 4)), "sqeuclidean")
    return np.exp(-squares).astype(np.float32)


def assert_plain(similarity, k):
    picks = facility_location(similarity, k)
    indices, gains = plain_facility_location(similarity, k)
    assert picks.indices.tolist() == indices
    assert_allclose(picks.gains, gains, rtol=1e-12)


def assert_same_bits(a, b):
    assert_array_equal(a.indices, b.indices)
    assert_array_equal(a.gains, b.gains)


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array])
def test_gives_the_picks_worked_out_on_paper(backend, form):
    picks = facility_location(form(SMALL), 4)
    assert picks.indices.tolist() == [1, 2, 3, 0]
    assert picks.gains.tolist() == [17, 10, 2, 1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (33, 17), (90, 1003), (70, 4500)])
def test_equals_plain_greedy_on_any_shape(backend, shape):
    assert_plain(gaussian(*shape), shape[0])


@pytest.mark.parametrize("seed", range(12))
def test_equals_plain_greedy_among_ties_zero_rows_and_negative_entries(backend, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 40), rng.choice([5, 31, 700])
    similarity = rng.integers(-2, 4, shape) * (rng.random(shape) < rng.choice([0.03, 0.3, 1]))
    similarity[0, 0] = 1
    similarity[1] = 0
    similarity = similarity[rng.permutation(np.tile(np.arange(shape[0]), 2))]
    assert_plain(similarity, len(similarity))
    assert_same_bits(
        facility_location(sparse.csr_array(similarity), len(similarity)),
        facility_location(similarity, len(similarity)),
    )


def test_tells_apart_gains_that_float32_sums_cannot(backend):
    rng = np.random.default_rng(0)
    similarity = rng.permuted(np.tile(1 + rng.random(5000, np.float32), (30, 1)), axis=1)
    similarity[17, 0] = np.nextafter(similarity[17, 0], np.float32(3))
    assert facility_location(similarity, 1).indices.tolist() == [17]


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**-20, 2.0**20, 2.0**126])
def test_scaling_the_matrix_scales_only_the_gains(backend, scale):
    similarity = gaussian(50, 600) + np.float32(0.5)
    plain, scaled = facility_location(similarity, 20), facility_location(similarity * scale, 20)
    assert_array_equal(scaled.indices, plain.indices)
    assert_array_equal(scaled.gains, plain.gains * scale)


def test_bits_do_not_depend_on_threads_or_storage(isa):
    similarity = gaussian(900, 2100)
    expected = facility_location(similarity, 80, n_threads=1)
    assert_same_bits(facility_location(similarity, 80, n_threads=5), expected)
    assert_same_bits(facility_location(sparse.csr_array(similarity), 80, n_threads=3), expected)


def test_reads_any_dtype_and_layout_and_changes_nothing(backend, tmp_path):
    import torch

    similarity = np.round(gaussian(60, 500) * 200)
    np.save(tmp_path / "s.npy", similarity)
    expected = facility_location(similarity, 30)
    for form in [
        similarity.astype(np.float64),
        similarity.astype(np.uint8),
        np.asfortranarray(similarity),
        np.repeat(similarity, 2, axis=1)[:, ::2],
        similarity[::-1].copy()[::-1],
        np.load(tmp_path / "s.npy", mmap_mode="r"),
        torch.tensor(similarity),
    ]:
        assert_same_bits(facility_location(form, 30), expected)
        assert_array_equal(form, similarity)


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array])
def test_does_not_copy_a_float64_input(form):
    similarity = form(gaussian(500, 1000).astype(np.float64))
    tracemalloc.start()
    facility_location(similarity, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * 1000


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, np.int64, bool])
def test_every_sparse_format_equals_its_dense_form(backend, layout, dtype):
    similarity = np.floor(gaussian(30, 45) * 9).astype(dtype)
    picks = facility_location(sparse.csr_matrix(similarity).asformat(layout), 30)
    assert_same_bits(picks, facility_location(similarity, 30))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["to_sparse_coo", "to_sparse_csr", "to_sparse_csc"])
def test_a_sparse_tensor_equals_its_dense_form(backend, layout):
    import torch

    similarity = np.floor(gaussian(30, 45) * 9)
    tensor = getattr(torch.tensor(similarity), layout)()
    assert_same_bits(facility_location(tensor, 30), facility_location(similarity, 30))


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_unsorted_repeated_and_zero_entries_equal_the_dense_form(backend, index_type):
    rng = np.random.default_rng(0)
    columns, values = rng.integers(0, 25, 600), rng.integers(-2, 6, 600) / 4
    matrix = sparse.csr_array((values.copy(), columns.copy(), np.arange(0, 601, 15)), (40, 25))
    matrix.indices = matrix.indices.astype(index_type)
    matrix.indptr = matrix.indptr.astype(index_type)
    assert_same_bits(facility_location(matrix, 40), facility_location(matrix.toarray(), 40))
    assert_array_equal(matrix.indices, columns)
    assert_array_equal(matrix.data, values)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("similarity", [SMALL, np.zeros((0, 3))])
def test_no_picks_give_an_empty_selection(backend, form, similarity):
    picks = facility_location(form(similarity), 0)
    assert picks.indices.shape == picks.gains.shape == (0,)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "text"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "-inf")])
@pytest.mark.parametrize("column", [3, 36])
def test_names_the_first_entry_that_is_not_finite(backend, form, value, text, column):
    similarity = gaussian(9, 37)
    similarity[[4, 7], column] = value
    with pytest.raises(ValueError, match=rf"similarity\[4, {column}\] is {text}"):
        facility_location(form(similarity), 1)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("similarity", "k", "message"),
    [
        (SMALL, 5, "k must be at most the 4 rows of similarity, but is 5"),
        (SMALL, -1, "k must not be negative, but is -1"),
        (-SMALL, 1, "similarity has no entry above 0"),
        (np.zeros((3, 0)), 1, "similarity has no entry above 0"),
        (np.ones(3), 1, "similarity must have 2 dimensions"),
        (SMALL * 1j, 1, "similarity must hold real numbers"),
    ],
)
def test_refuses_bad_arguments(backend, form, similarity, k, message):
    with pytest.raises(ValueError, match=message):
        facility_location(form(similarity), k)


def test_refuses_a_fractional_k(backend):
    with pytest.raises(TypeError, match="integer"):
        facility_location(SMALL, 1.5)


def test_refuses_a_damaged_sparse_matrix(backend):
    matrix = sparse.csr_array(SMALL)
    matrix.indices[4] = 9
    with pytest.raises(ValueError, match=r"shape \(4, 4\), but an entry at \[1, 9\]"):
        facility_location(matrix, 1)
    matrix.indptr[2] = 99
    with pytest.raises(ValueError, match="offset 2 is 99"):
        facility_location(matrix, 1)


def test_refuses_a_side_past_the_limit(backend):
    with pytest.raises(ValueError, match="at most 2147483647 rows and columns"):
        facility_location(np.broadcast_to(1.0, (1, 2**31)), 1)


def test_handles_more_than_two_to_the_31_entries(isa):
    # Row i is a window on one vector, so only the last row reaches its final entry.
    line = np.zeros(2**16 + 2**15, np.float32)
    line[-1] = 3
    similarity = np.lib.stride_tricks.sliding_window_view(line, 2**15)
    assert similarity.size > 2**31
    picks = facility_location(similarity, 2)
    assert picks.indices.tolist() == [2**16, 0]
    assert picks.gains.tolist() == [3, 0]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_runs_from_two_threads_and_after_fork(isa):
    similarity = gaussian(700, 1000)
    expected = facility_location(similarity, 20, n_threads=2)
    with ThreadPoolExecutor(2) as pool:
        for picks in pool.map(facility_location, [similarity] * 4, [20] * 4):
            assert_same_bits(picks, expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same_bits(pool.apply_async(facility_location, (similarity, 20)).get(60), expected)


def test_a_long_call_answers_ctrl_c():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            facility_location(np.broadcast_to(np.ones(10**6, np.float32), (10**6, 10**6)), 2)
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("width", [1, 0.02], ids=["swept", "listed"])
@pytest.mark.parametrize("guess", ["right", "wrong"])
def test_a_guess_at_the_first_pick_changes_nothing(isa, width, guess):
    line = np.random.default_rng(0).normal(size=700)
    similarity = np.exp(-np.square((line[:, None] - line) / width)) - 0.01
    if guess == "wrong":  # The guess goes by columns, and this one is light.
        similarity[line.argmax(), ::2] = 2
    assert_plain(similarity, 60)
