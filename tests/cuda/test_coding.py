"""What the GPU's coding driver, SACO and pooling add to the tests of tests/coding."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import pollenfast as pf
from pollenfast import _core
from pollenfast._cuda import choice
from pollenfast._cuda.codes import expand
from tests.coding import reference
from tests.coding.reference import unit_rows
from tests.coding.test_saco import weights_of
from tests.cuda.faults import assert_noticed

WEIGHTINGS = ["none", "atom", "sample", "scattered"]
SACO = pytest.mark.parametrize("coder", ["saco1", "saco2"])


def problem(weighting="scattered", n=150, d=40, k=35):
    rng = np.random.default_rng(0)
    return unit_rows(rng, n, d), unit_rows(rng, k, d), 0.02, weights_of(weighting, rng, n, k)[0]


def assert_close(actual, expected):
    expected = np.asarray(expected)
    assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@SACO
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_codes_made_in_blocks_are_the_cpus(gpu, coder, weighting):
    gpu.budget = 60_000
    code = getattr(pf, coder)
    assert_close(code(*problem(weighting)), code(*problem(weighting), device="cpu"))


@pytest.mark.parametrize("n_axes", [0, 1, 3])
def test_positions_may_have_any_number_of_axes(gpu, n_axes):
    X, atoms, alpha, _ = problem()
    rng = np.random.default_rng(1)
    p, q = rng.random((len(X), n_axes)), rng.random((len(atoms), n_axes))
    expected = reference.saco1(X, atoms, alpha, reference.spatial_weights(p, q, 0.5))
    assert_close(pf.saco1(X, atoms, alpha, pf.SpatialWeights(p, q, 0.5)), expected)


GROUPS = {
    "one": np.zeros(150, int),
    "a row each": np.arange(150),
    "whole warps": np.arange(150) // 32,
    "uneven": np.repeat([0, 2, 3, 4, 7], [1, 95, 1, 32, 21]),
    "shuffled": np.random.default_rng(2).integers(0, 3, 150),
    "many, shuffled": np.random.default_rng(3).integers(0, 400, 150),
}


def check_pooling(groups, pooling="mean", **sizes):
    X, atoms, alpha, weights = problem(**sizes)
    arguments = X, atoms, alpha, groups, "saco1", weights, pooling
    assert_close(pf.encode_pooled(*arguments), pf.encode_pooled(*arguments, device="cpu"))


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("pooling", ["mean", "max"])
@pytest.mark.parametrize("budget", [None, 60_000])
def test_groups_of_any_size_and_order_are_pooled_across_blocks(gpu, groups, pooling, budget):
    gpu.budget = budget
    check_pooling(GROUPS[groups], pooling)


def test_pooling_reaches_every_atom_of_a_wide_dictionary(gpu):
    check_pooling(GROUPS["uneven"], k=333)


@SACO
def test_bad_values_in_a_later_block_are_named_by_their_own_row(gpu, coder):
    gpu.budget = 30_000
    X, atoms, alpha, weights = problem("sample")
    X[140, 3] = np.nan
    with pytest.raises(ValueError, match=r"X\[140, 3\] is NaN"):
        pf.encode_pooled(X, atoms, alpha, GROUPS["shuffled"], coder, weights)
    weights[100, 2] = -1
    with pytest.raises(ValueError, match=r"weights\[100, 2\] is -1"):
        getattr(pf, coder)(X, atoms, alpha, weights)


def dependent_atoms_without_a_ridge():
    """Odd rows leave two equal atoms next to no ridge; all rows leave some others none."""
    X, atoms, _, _ = problem(n=12, d=50, k=70)
    atoms[60] = atoms[3]
    weights = np.random.default_rng(4).uniform(0.5, 1, (12, 70))
    weights[:, 10:45] = 0
    weights[1::2, [3, 60]] = 1e-4, 2e-4
    return X, atoms, 0, weights


def check_only_singular_rows_reach_the_host(monkeypatch):
    arguments, solve, sent = dependent_atoms_without_a_ridge(), _core.direct_ridge_fits, []
    monkeypatch.setattr(_core, "direct_ridge_fits", lambda X, *a: sent.extend(X) or solve(X, *a))
    assert_close(pf.saco2(*arguments), reference.saco2(*arguments))
    assert_array_equal(sent, arguments[0][1::2])


def test_only_singular_rows_reach_the_host(gpu, monkeypatch):
    check_only_singular_rows_reach_the_host(monkeypatch)


def test_a_dictionary_keeps_its_device_arrays_but_does_not_pickle_them(gpu, monkeypatch):
    X, atoms, alpha, weights = problem(n=5)
    dictionary, invert, calls = pf.Dictionary(atoms), _core.ridge_inverse, []
    pickled = pickle.dumps(dictionary)
    monkeypatch.setattr(_core, "ridge_inverse", lambda *a: calls.append(a) or invert(*a))
    assert_array_equal(*(pf.saco1(X, dictionary, alpha, weights) for _ in range(2)))
    assert len(calls) == 1
    assert pickle.dumps(dictionary) == pickled


def test_codes_are_expanded_on_the_device(gpu):
    codes = pf.saco1(*problem(), device="cpu")
    with choice.open_gpu() as device:
        parts = (device.upload(a, a.dtype) for a in (codes.data, codes.indices, codes.indptr))
        assert_array_equal(device.download(expand(device, *parts, codes.shape)), codes)


def check_long_groups(_):
    check_pooling(np.repeat([0, 1], [32, 118]))


def check_codes(_):
    assert_close(pf.saco1(*problem()), pf.saco1(*problem(), device="cpu"))


@pytest.mark.parametrize(
    ("right", "wrong", "check"),
    [
        ("__syncwarp();  // The pivot", "//", check_only_singular_rows_reach_the_host),
        ("add_axis(1, 2)", "add_axis(0, 2)", check_codes),
        ("pool, first - kChunk - 1)", "pool, first - kChunk)", check_long_groups),
    ],
)
def test_a_missing_barrier_or_a_wrong_index_is_noticed(gpu, monkeypatch, right, wrong, check):
    if gpu.name != "shim-backwards":
        pytest.skip("one order of the shim is enough")
    assert_noticed(gpu, lambda: check(monkeypatch), right, wrong)


FORMS = {
    "cupy": lambda cupy, a: cupy.asarray(a),
    "half": lambda cupy, a: cupy.asarray(a, "f2"),
    "double": lambda cupy, a: cupy.asarray(a, "f8"),
    "strided": lambda cupy, a: cupy.asarray(np.repeat(a, 2, 1))[:, ::2],
    "torch": lambda _, a: torch.tensor(a, device="cuda", requires_grad=True),
    "torch transposed": lambda _, a: torch.tensor(a.T.copy(), device="cuda").T,
}


@SACO
@pytest.mark.parametrize("form", FORMS)
def test_gpu_input_of_any_form_gives_codes_that_stay_there(cupy, coder, form):
    X, atoms, alpha, w = problem()
    host = [np.float32(np.float16(a)) for a in (X, atoms, w.patch_positions, w.atom_positions)]
    expected = getattr(pf, coder)(*host[:2], alpha, pf.SpatialWeights(*host[2:]))
    X, atoms, p, q = (FORMS[form](cupy, a) for a in host)
    codes = getattr(pf, coder)(X, atoms, alpha, pf.SpatialWeights(p, q))
    dense, csr = codes.toarray(), codes.tocsr()
    assert {type(a) for a in (codes.data, codes.indices, codes.indptr, dense)} == {cupy.ndarray}
    assert csr.data.data.ptr == codes.data.data.ptr
    assert_close(np.asarray(codes), expected)
    assert_array_equal(dense.get(), codes)
    assert_array_equal(csr.get().toarray(), codes)


@pytest.mark.parametrize("coder", ["lasso", "saco1", "saco2"])
@pytest.mark.parametrize("weighting", WEIGHTINGS[1:3])
@pytest.mark.parametrize("on_gpu", ["X", "X groups", "X groups weights atoms", "groups weights"])
def test_each_argument_may_be_on_either_side(cupy, coder, weighting, on_gpu):
    X, atoms, alpha, weights = problem(weighting)
    host = {"X": X, "atoms": atoms, "groups": np.int32(GROUPS["shuffled"]), "weights": weights}
    mixed = host | {name: cupy.asarray(host[name]) for name in on_gpu.split()}
    mixed["atoms"] = pf.Dictionary(mixed["atoms"])
    pooled = pf.encode_pooled(**mixed, alpha=alpha, coder=coder, device="cuda")
    assert type(pooled) is type(mixed["X"])
    assert_close(cupy.asnumpy(pooled), pf.encode_pooled(**host, alpha=alpha, coder=coder))


def test_a_call_waits_for_work_queued_on_torchs_stream(cupy):
    X, atoms, alpha, weights = problem()
    dictionary, source = pf.Dictionary(atoms), torch.tensor(X, device="cuda")
    expected = pf.saco1(source, dictionary, alpha, weights)
    with torch.cuda.stream(torch.cuda.Stream()):
        late = torch.zeros_like(source)
        torch.cuda._sleep(10**8)
        assert_array_equal(pf.saco1(late.copy_(source), dictionary, alpha, weights), expected)


@SACO
def test_a_large_call_gives_the_same_bits_each_time(cupy, coder):
    X, atoms, alpha, weights = problem(n=40_000)
    groups = np.random.default_rng(5).integers(0, 100, len(X))
    rest = pf.Dictionary(atoms), alpha, groups, coder, weights
    first, second = (pf.encode_pooled(cupy.asarray(X), *rest).get() for _ in range(2))
    assert_array_equal(first, second)
    assert_close(first, pf.encode_pooled(X, *rest))


def test_gpu_weights_are_refused_by_a_call_on_the_cpu(cupy):
    with pytest.raises(ValueError, match="weights is on cuda:0, but this call runs on the CPU"):
        pf.saco1([[1]], [[1]], 0, cupy.ones(1))
