"""The lasso against its peers, with set-up included and every answer checked.

In the family, a short pilot drops the peers that are over twice as slow as the best, and only the
fastest is raced at full size.
"""

from functools import cache, partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import pollenfast as pf
from bench import data, lasso_data, lasso_peers
from bench.lasso_peers import TOLERANCE, Task
from bench.peers import on_best_threads, peer
from tests.coding.reference import violation

FLOOR = 0.25

# The data, the atoms, alpha and the rows. Spatial cases weight the CNN's patches by position.
FAMILY = [
    ("spatial", 300, 0.1, 20_000),
    ("spatial", 300, 0.02, 10_000),
    ("spatial", 1024, 0.1, 10_000),
    ("spatial", 1024, 0.02, 3000),
    ("spatial", 4096, 0.05, 3000),
    ("cnn", 1024, 0.2, 10_000),
    ("sift", 512, 0.2, 20_000),
    ("sift", 1024, 0.05, 4000),
    ("sift", 4096, 0.1, 3000),
    ("mnist", 500, 0.1, 10_000),
    ("mnist", 2048, 0.015, 1500),
    ("gaussian64", 512, 0.3, 20_000),
    ("gaussian256", 1024, 0.07, 2000),
]


@pytest.fixture(scope="module")
def patches(data_dir):
    return data.patches(data_dir)


@pytest.fixture(scope="module")
def rows_of(data_dir, patches):
    sources = {
        "spatial": lambda: patches.features,
        "cnn": lambda: patches.features,
        "sift": partial(lasso_data.sift, data_dir),
        "mnist": partial(lasso_data.mnist, data_dir),
        "gaussian64": partial(lasso_data.gaussian, 64),
        "gaussian256": partial(lasso_data.gaussian, 256),
    }
    return cache(lambda kind: sources[kind]())


def check(task, answers):
    assert task.violations(answers.pop("pollenfast")).max() <= TOLERANCE
    assert all(task.is_solved_by(codes) for codes in answers.values())


@pytest.mark.parametrize(("kind", "n_atoms", "alpha", "n_rows"), FAMILY)
def test_lasso_family(
    race, benchmark, threads, alone, patches, rows_of, kind, n_atoms, alpha, n_rows
):
    atoms, X, _ = np.split(rows_of(kind), [n_atoms, n_atoms + n_rows])
    task, weights = Task(X, atoms, alpha, threads), None
    if kind == "spatial":
        q, p, _ = np.split(patches.positions, [n_atoms, n_atoms + n_rows])
        task.weights, weights = np.float32(cdist(p, q) + FLOOR), pf.SpatialWeights(p, q, FLOOR)
    ours = partial(pf.weighted_lasso, X, atoms, alpha, weights, n_threads=threads)
    benchmark.extra_info["note"] = f"{X.shape[1]} dimensions, {ours().nnz / n_rows:.0f} non-zeros"
    benchmark.extra_info["flops"] = 2 * int(np.count_nonzero(X)) * n_atoms + n_atoms * atoms.size
    check(task, race(ours, {} if alone else lasso_peers.fastest(task), target=5))


@pytest.mark.parametrize("n_rows", [1, 50])
@pytest.mark.parametrize(
    ("kind", "n_atoms", "alpha"), [("cnn", 300, 0.1), ("sift", 1024, 0.1), ("mnist", 2048, 0.1)]
)
def test_lasso_few_rows(race, benchmark, threads, alone, rows_of, kind, n_atoms, alpha, n_rows):
    """A round is many calls, each on other rows, with the Gram matrix made beforehand."""
    calls = 200 // n_rows
    atoms, X, _ = np.split(rows_of(kind), [n_atoms, n_atoms + calls * n_rows])
    dictionary, gram = pf.Dictionary(atoms), atoms @ atoms.T
    whole = Task(X, atoms, alpha, threads, ready_gram=gram)
    batches = np.split(X, calls)

    def call_each(solver, n_threads):
        return [solver(Task(x, atoms, alpha, n_threads, ready_gram=gram)) for x in batches]

    peers = {
        name: on_best_threads(partial(call_each, found[1]), threads)[0]
        for name, settings in ({} if alone else lasso_peers.installed()).items()
        if name in ("SPAMS", "scikit-learn") and (found := lasso_peers.accurate(settings, whole))
    }
    benchmark.extra_info["note"] = f"{calls} calls"
    answers = race(
        lambda: [pf.weighted_lasso(x, dictionary, alpha, n_threads=threads) for x in batches],
        peers,
        target=5,
    )
    stacked = {
        name: np.vstack([lasso_peers.dense(part) for part in parts])
        for name, parts in answers.items()
    }
    check(whole, stacked)


def test_lasso_stains(race, threads, alone):
    atoms, X = lasso_data.stains(4_000_000)
    spams, alpha = peer("spams"), 0.01

    def by_spams(n_threads):
        return spams.lasso(X.T, atoms.T, lambda1=alpha, pos=True, numThreads=n_threads).T

    answers = race(
        lambda: pf.weighted_lasso(X, atoms, alpha, positive=True, n_threads=threads),
        {"SPAMS": on_best_threads(by_spams, threads)[0]} if spams and not alone else {},
        target=5,
    )
    for name, codes in answers.items():
        breaches = violation(X, atoms, alpha, codes.toarray(), positive=True)
        assert (breaches.max() if name == "pollenfast" else np.median(breaches)) <= TOLERANCE
