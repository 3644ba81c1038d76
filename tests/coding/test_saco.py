import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pollenfast as pf
from tests.coding import reference
from tests.coding.reference import unit_rows

pytestmark = pytest.mark.usefixtures("backend")

ATOMS = {
    "independent": lambda rng: unit_rows(rng, 37, 50, shared=1),
    "overcomplete": lambda rng: unit_rows(rng, 70, 21),
    "repeated": lambda rng: np.tile(unit_rows(rng, 12, 50), (3, 1)),
    "nearly repeated": lambda rng: (
        np.tile(unit_rows(rng, 12, 50), (2, 1)) + 1e-6 * unit_rows(rng, 24, 50)
    ),
    "some zero": lambda rng: unit_rows(rng, 20, 30) * (np.arange(20)[:, None] % 3 > 0),
    "unnormalised": lambda rng: unit_rows(rng, 20, 30) * np.geomspace(0.1, 10, 20)[:, None],
    "all zero": lambda rng: np.zeros((3, 5)),
    "one": lambda rng: np.full((1, 1), 2),
}


def weights_of(kind, rng, n, k):
    """What is passed, and the numbers that it stands for."""
    if kind == "none":
        return None, 1.0
    if kind in ("scattered", "grid"):
        p, q = rng.random((n, 2)), rng.random((k, 2))
        if kind == "grid":  # Many weights are then exactly zero.
            p, q = np.round(p * 2), np.round(q * 2)
        return pf.SpatialWeights(p, q), reference.spatial_weights(p, q)
    w = rng.random(k) if kind == "atom" else rng.random((n, k)) * np.geomspace(0.1, 30, n)[:, None]
    return w, w


@pytest.mark.parametrize("coder", ["saco1", "saco2"])
@pytest.mark.parametrize("kind", ATOMS)
@pytest.mark.parametrize("weighting", ["none", "atom", "sample", "scattered", "grid"])
def test_codes_follow_the_formula(coder, kind, weighting):
    rng = np.random.default_rng(0)
    atoms = np.float32(ATOMS[kind](rng))
    X = unit_rows(rng, 25, atoms.shape[1], shared=0.5)
    weights, values = weights_of(weighting, rng, len(X), len(atoms))
    codes = getattr(pf, coder)(X, atoms, 0.02, weights)
    expected = getattr(reference, coder)(X, atoms, 0.02, values)
    assert_allclose(codes, expected, atol=2e-4 * np.abs(expected).max())
    assert codes.violation is None


def test_directions_are_cut_at_a_ten_thousandth_of_the_largest():
    codes = pf.saco1([[1, 1, 1]], np.diag([1, 1.1e-4, 0.9e-4]), 0)
    assert_allclose(codes, [[1, 1 / 1.1e-4, 0]], rtol=1e-4, atol=1e-3)


def test_saco1_is_the_lasso_for_orthonormal_atoms():
    rng = np.random.default_rng(1)
    atoms = np.linalg.qr(rng.normal(size=(40, 19)))[0].T
    X, w = unit_rows(rng, 30, 40), rng.random(19)
    assert_allclose(pf.saco1(X, atoms, 0.1, w), pf.weighted_lasso(X, atoms, 0.1, w), atol=2e-5)


@pytest.mark.parametrize("ridge", [0, 1e-4, 100])
def test_saco2_holds_for_any_ridge(ridge):
    rng = np.random.default_rng(2)
    X, atoms, w = unit_rows(rng, 9, 30), unit_rows(rng, 45, 30), rng.uniform(0.1, 1, (9, 45))
    expected = reference.saco2(X, atoms, 0, w, ridge)
    assert_allclose(pf.saco2(X, atoms, 0, w, ridge), expected, atol=2e-4 * np.abs(expected).max())


def test_saco2_holds_for_weights_of_very_different_sizes():
    rng = np.random.default_rng(3)
    X, atoms = unit_rows(rng, 6, 20), unit_rows(rng, 40, 20)
    w = 10 ** rng.uniform(-2, 2, (6, 40))
    expected = reference.saco2(X, atoms, 0, w)
    assert_allclose(pf.saco2(X, atoms, 0, w), expected, atol=2e-4 * np.abs(expected).max())


@pytest.mark.parametrize("small", [1e-4, 3e-3])
def test_saco2_holds_where_repeated_atoms_have_next_to_no_ridge(small):
    rng = np.random.default_rng(5)
    X, atoms, w = unit_rows(rng, 6, 30), unit_rows(rng, 21, 30), rng.uniform(0.5, 1, (6, 21))
    atoms[1] = atoms[0] + small * unit_rows(rng, 1, 30)[0] / 100
    w[:, :2] = small, 2 * small
    expected = reference.saco2(X, atoms, 0, w)
    assert_allclose(pf.saco2(X, atoms, 0, w), expected, atol=2e-4 * np.abs(expected).max())


@pytest.mark.parametrize("length", [30, 1e3, 3e3, 1e6])
def test_saco2_holds_where_long_atoms_bring_the_cut_near_the_ridge(length):
    rng = np.random.default_rng(6)
    X, atoms, w = unit_rows(rng, 6, 9), length * unit_rows(rng, 21, 9), rng.random((6, 21)) * 2
    expected = reference.saco2(X, atoms, 0, w)
    assert_allclose(pf.saco2(X, atoms, 0, w), expected, atol=2e-4 * np.abs(expected).max())


@pytest.mark.parametrize("coder", [pf.saco1, pf.saco2])
@pytest.mark.parametrize("scale", [1e-20, 1e-6, 1e6, 1e20])
def test_scaled_data_gives_scaled_codes(coder, scale):
    rng = np.random.default_rng(4)
    X, atoms, w = unit_rows(rng, 9, 30), unit_rows(rng, 20, 30), rng.random((9, 20))
    scaled = coder(X * scale, atoms, 0.02 * scale, w).toarray() / scale
    assert_allclose(scaled, coder(X, atoms, 0.02, w), atol=1e-5)


def grid_problem(n_rows):
    """Patches on the atoms' 5 × 5 grid, but for every tenth."""
    rng = np.random.default_rng(7)
    X, atoms = unit_rows(rng, n_rows, 60, shared=1), unit_rows(rng, 83, 60, shared=1)
    p, q = (rng.integers(0, 5, (n, 2)) / 4 for n in (n_rows, 83))
    p[::10] += 0.01
    return X, atoms, p, q


def test_a_dictionary_follows_changes_of_grid_floor_and_ridge():
    X, atoms, p, q = grid_problem(60)
    dictionary = pf.Dictionary(atoms)
    for places, floor, ridge in [(q, 0.25, 0.1), (q, 0, 0.1), (q, 0, 1), (q[::-1], 0, 1)]:
        codes = pf.saco2(X, dictionary, 0.01, pf.SpatialWeights(p, places, floor), ridge)
        w = reference.spatial_weights(p, places, floor)
        assert_allclose(codes, reference.saco2(X, atoms, 0.01, w, ridge), atol=5e-5)


def test_a_row_on_a_grid_has_the_same_bits_alone_and_in_any_batch():
    X, atoms, p, q = grid_problem(9000)

    def code(rows, n_threads=1):
        weights = pf.SpatialWeights(p[rows], q, 0.25)
        return pf.saco2(X[rows], atoms, 0.01, weights, n_threads=n_threads, device="cpu").toarray()

    batch = code(slice(None))
    np.testing.assert_array_equal(code(slice(None), n_threads=5), batch)
    for rows in ([0], [1], [8999], slice(500)):
        np.testing.assert_array_equal(code(rows), batch[rows])


def test_a_grid_does_not_trust_a_poor_factor_for_close_atoms_without_a_ridge():
    rng = np.random.default_rng(8)
    for _ in range(150):
        X, atoms = unit_rows(rng, 4, 12), unit_rows(rng, 5, 12)
        atoms[1] = atoms[0] + rng.uniform(0.005, 0.015) * unit_rows(rng, 1, 12)[0]
        p, q = np.zeros((4, 1)), np.array([[0], [0], [1], [1], [1]])
        codes = pf.saco2(X, atoms, 0, pf.SpatialWeights(p, q, 0), 10, device="cpu")
        expected = reference.saco2(X, atoms, 0, reference.spatial_weights(p, q), 10)
        assert_allclose(codes, expected, atol=5e-4 * np.abs(expected).max())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_wide_rows_on_a_grid_are_converted_in_blocks_of_bounded_size():
    script = """
import re, numpy as np, pollenfast as pf
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
X, atoms = np.broadcast_to(1.0, (8192, 8192)), np.eye(2, 8192)
weights = pf.SpatialWeights(np.zeros((8192, 1)), [[0], [1]], 0.25)
before = peak()
pf.saco2(X, atoms, 0.1, weights, n_threads=1)
print(peak() - before)
"""
    kibibytes = int(subprocess.check_output([sys.executable, "-c", script]))
    assert kibibytes < 100 << 10
