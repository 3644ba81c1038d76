"""Which device a call gets, and what a real one does with streams and foreign arrays."""

import sys

import numpy as np
import pytest
import torch

import pollenfast as pf
from pollenfast._cuda.choice import NoGpuError, find_gpu, open_gpu


def test_host_input_stays_on_the_cpu():
    assert [find_gpu(x, d) for x in (np.ones(1), torch.ones(1), [1]) for d in (None, "cpu")] == [
        None
    ] * 6


def test_an_unknown_device_is_named():
    with pytest.raises(ValueError, match=r"device must be .* but is 'gpu'"):
        find_gpu([1], "gpu")


def test_cuda_without_cupy_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.delitem(sys.modules, "pollenfast._cuda.cupy_gpu", raising=False)
    with pytest.raises(NoGpuError, match=r"CUDA is not available: .*pip install.*cuda"):
        find_gpu([1], "cuda")


def test_a_missing_device_is_named(cupy):
    with pytest.raises(NoGpuError, match="there is no cuda:99"):
        find_gpu([1], "cuda:99")


def test_gpu_input_is_never_moved_to_the_cpu_in_silence(cupy):
    with pytest.raises(ValueError, match="the input is on cuda:0"):
        find_gpu(cupy.ones(1), "cpu")


@pytest.mark.parametrize("side_stream", [False, True])
def test_a_tensor_is_viewed_in_place_on_its_own_stream(cupy, side_stream):
    stream = torch.cuda.Stream() if side_stream else torch.cuda.default_stream()
    with torch.cuda.stream(stream):
        tensor = torch.ones(4, 3, device="cuda", requires_grad=True)
        with find_gpu(tensor, None) as gpu:
            assert cupy.cuda.get_current_stream().ptr == stream.cuda_stream
            assert gpu.address(gpu.upload(gpu.view(tensor, "X"))) == tensor.data_ptr()
    assert cupy.cuda.get_current_stream().ptr == 0


def test_a_call_on_torchs_stream_waits_for_cupys(cupy):
    X, weights, ones = torch.ones(1, 1).cuda(), cupy.zeros((1, 1), "f"), cupy.ones((1, 1), "f")
    dictionary = pf.Dictionary([[1]])
    pf.saco1(X, dictionary, 0.25, weights)  # Compiles, which would outlast the sleep.
    torch.cuda._sleep(10**8)
    weights[...] = ones
    with torch.cuda.stream(torch.cuda.Stream()):
        assert pf.saco1(X, dictionary, 0.25, weights).data.tolist() == [0.75]


def test_subnormal_numbers_are_not_taken_for_zero(gpu):
    assert pf.facility_location(np.float32([[1e-41], [1e-40]]), 1).indices.tolist() == [1]


def test_products_keep_float32_precision_when_tf32_is_on(cupy):
    core = cupy._core
    a = np.random.default_rng(0).random((512, 512), np.float32)
    before = core.get_compute_type(np.float32)
    core.set_compute_type(np.float32, core._routines_linalg.COMPUTE_TYPE_TF32)
    try:
        with open_gpu() as gpu:
            product = gpu.download(gpu.product(gpu.upload(a), gpu.upload(a)))
    finally:
        core.set_compute_type(np.float32, before)
    np.testing.assert_allclose(product, np.float64(a) @ a.T, rtol=5e-6)


def test_the_budget_keeps_to_the_memory_pools_limit(cupy):
    pool = cupy.get_default_memory_pool()
    pool.set_limit(pool.used_bytes() + 10**8)
    try:
        assert 0 < open_gpu().budget < 10**8
    finally:
        pool.set_limit(0)
