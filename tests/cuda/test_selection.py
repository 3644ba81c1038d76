"""What is particular to selection on a GPU. tests/selection/ runs there too."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pollenfast import facility_location, knn_graph, select_exemplars
from pollenfast.selection.exemplars import select_exemplars_on_graph
from tests.cuda.faults import assert_noticed
from tests.selection.test_exemplars import patches
from tests.selection.test_facility import assert_same_bits, gaussian


def assert_same_picks(picks, expected):
    assert picks.indices.tolist() == expected.indices.tolist()
    assert_allclose(picks.gains.tolist(), expected.gains, rtol=1e-12, atol=1e-14)


def check_facility_location():
    similarity = gaussian(40, 1100)
    assert_same_picks(
        facility_location(similarity, 12), facility_location(similarity, 12, device="cpu")
    )


def check_exemplars():
    features, *context = patches(150, n_classes=4)
    graph = knn_graph(features, 70, device="cpu")
    assert_same_picks(
        select_exemplars_on_graph(graph, *context, 12),
        select_exemplars_on_graph(graph, *context, 12, device="cpu"),
    )


@pytest.mark.parametrize("check", [check_facility_location, check_exemplars])
def test_picks_are_those_of_the_cpu(gpu, check):
    check()


@pytest.mark.parametrize("shape", [(3000, 20), (5, 40_000)])
def test_many_rows_to_a_thread_and_many_entries_to_a_thread(gpu, shape):
    similarity = gaussian(*shape)
    assert_same_picks(
        facility_location(similarity, 5), facility_location(similarity, 5, device="cpu")
    )


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("budget", [1, 20_000])
@pytest.mark.parametrize("levels", [2, 1000])
def test_a_matrix_larger_than_the_budget_gives_the_same_bits(gpu, form, budget, levels):
    similarity = form(np.floor(np.tile(gaussian(15, 300), (2, 1)) * levels) / 7)
    expected = facility_location(similarity, 30)
    gpu.budget = budget
    assert_same_bits(facility_location(similarity, 30), expected)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_bad_entry_in_a_later_block_is_named(gpu, form):
    similarity = gaussian(30, 50)
    similarity[27, 9] = np.nan
    gpu.budget = 2000
    with pytest.raises(ValueError, match=r"similarity\[27, 9\] is NaN"):
        facility_location(form(similarity), 2)


def test_exemplars_do_not_depend_on_the_budget(gpu):
    data = patches(100)
    expected = select_exemplars(*data, 15)
    gpu.budget = 1000
    assert_same_bits(select_exemplars(*data, 15), expected)


@pytest.mark.parametrize(
    ("check", "old", "new"),
    [
        (check_facility_location, "(cover + column)", "(cover + column / 2)"),
        (check_exemplars, "__syncthreads();  // Every patch has", "//"),
        (check_exemplars, "c.count[t] - leaving_tally[t]", "c.count[first]"),
    ],
)
def test_a_missing_barrier_or_a_wrong_index_is_noticed(gpu, check, old, new):
    if gpu.name != "shim":
        pytest.skip("one order of the shim is enough")
    assert_noticed(gpu, check, old, new)


def test_dense_gpu_input_of_any_kind_gives_results_on_the_gpu(cupy):
    similarity = np.round(gaussian(300, 700) * 200)
    expected = facility_location(similarity, 140)
    held = cupy.asarray(similarity)
    for form in [
        held,
        cupy.asfortranarray(held),
        cupy.asarray(np.repeat(similarity, 2, axis=1))[:, ::2],
        *(
            torch.tensor(similarity, dtype=t).cuda()
            for t in (torch.half, torch.float, torch.double)
        ),
    ]:
        picks = facility_location(form, 140)
        assert isinstance(picks.indices, cupy.ndarray)
        assert isinstance(picks.gains, cupy.ndarray)
        assert_same_picks(picks, expected)
    assert_array_equal(held.get(), similarity)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_sparse_gpu_input_gives_results_on_the_gpu(cupy):
    from cupyx.scipy.sparse import csr_matrix

    similarity = np.floor(gaussian(300, 700) * 20)
    expected = facility_location(similarity, 50)
    tensor = torch.tensor(similarity).cuda()
    for form in [
        csr_matrix(sparse.csr_matrix(similarity)),
        tensor.to_sparse(),
        tensor.to_sparse_csr(),
    ]:
        picks = facility_location(form, 50)
        assert isinstance(picks.indices, cupy.ndarray)
        assert_same_picks(picks, expected)


def test_exemplars_of_tensors_on_a_side_stream(cupy):
    data = patches(4000, n_classes=7)
    expected = select_exemplars(*data, 300)
    with torch.cuda.stream(torch.cuda.Stream()):
        features, *context = (torch.tensor(array).cuda() for array in data)
        picks = select_exemplars(features, *context, 300)
        on_graph = select_exemplars_on_graph(knn_graph(features, 11), *context, 300)
    assert isinstance(picks.indices, cupy.ndarray)
    assert_same_picks(picks, expected)
    assert_same_picks(on_graph, expected)


def test_a_gpu_matrix_may_have_more_than_two_to_the_31_entries(cupy):
    if cupy.cuda.Device().mem_info[0] < 10**10:
        pytest.skip("needs 10 GB of free device memory")
    similarity = cupy.zeros((2**16 + 1, 2**15), np.float32)
    similarity[-1, -1:].set(np.float32([3]))
    picks = facility_location(similarity, 2)
    del similarity
    cupy.get_default_memory_pool().free_all_blocks()
    assert (picks.indices.tolist(), picks.gains.tolist()) == ([2**16, 0], [3, 0])
