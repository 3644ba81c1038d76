"""The lasso's peers behind one interface, and the pilot that finds the fastest.

Each peer is a function of a Task. Its time includes the Gram matrix, from NumPy, where it takes
one. Compilation happens before any timing.
"""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from time import perf_counter

import numpy as np
import torch
from scipy.sparse import issparse
from threadpoolctl import ThreadpoolController

from bench.peers import on_best_threads, peer
from tests.coding.reference import violation

TOLERANCE = 1e-4
# A peer with a tolerance of its own gets the loosest of these at which it is accurate.
OWN_TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
PILOT_ROWS = 128
# A peer this many times slower than the best in the pilot is not run at full size.
FAR_SLOWER = 2
FISTA_ROWS = 512
FISTA_STEPS_A_CHECK = 10


class OutOfTime(Exception):
    pass


def dense(codes):
    return codes.toarray() if issparse(codes) else np.asarray(codes)


@dataclass
class Task:
    X: np.ndarray
    atoms: np.ndarray
    alpha: float
    threads: int
    weights: np.ndarray | None = None  # One row a sample.
    ready_gram: np.ndarray | None = None
    deadline: float = np.inf

    def gram(self):
        return self.atoms @ self.atoms.T if self.ready_gram is None else self.ready_gram

    def head(self, n):
        return replace(self, X=self.X[:n], weights=self.weights if self.plain else self.weights[:n])

    @property
    def plain(self):
        return self.weights is None

    def row_weights(self, i):
        return np.ones(len(self.atoms), np.float32) if self.plain else self.weights[i]

    def check_time(self):
        if perf_counter() > self.deadline:
            raise OutOfTime

    def each_row(self, solve):
        def checked(i):
            self.check_time()
            return solve(i)

        rows = range(len(self.X))
        with warnings.catch_warnings(action="ignore"):
            if min(self.threads, len(rows)) == 1:
                return np.array([checked(i) for i in rows])
            with ThreadPoolExecutor(self.threads) as pool:
                return np.array(list(pool.map(checked, rows)))

    def violations(self, codes):
        weights = 1 if self.plain else self.weights
        return violation(self.X, self.atoms, self.alpha, dense(codes), weights)

    def is_solved_by(self, codes):
        """Half of a peer's rows must be as exact as all of pollenfast's."""
        return np.median(self.violations(codes)) <= TOLERANCE


def spams(task):
    library, X, atoms = peer("spams"), task.X, task.atoms
    options = {"lambda1": task.alpha, "numThreads": task.threads}
    if task.plain:
        return library.lasso(X.T, Q=task.gram().T, q=(X @ atoms.T).T, **options).T
    return library.lassoWeighted(X.T, atoms.T, task.weights.T, **options).T


def scikit_learn(task, tol):
    from sklearn.linear_model import lasso_path

    gram, design, correlations = task.gram(), task.atoms.T, task.X @ task.atoms.T
    options = {"alphas": [task.alpha / len(design)], "tol": tol, "check_input": False}

    def solve(i):
        # Weights are a scaling of the atoms.
        w = task.row_weights(i)
        scaled = gram if task.plain else gram / w / w[:, None]
        path = lasso_path(design, task.X[i], precompute=scaled, Xy=correlations[i] / w, **options)
        return path[1][:, 0] / w

    return task.each_row(solve)


def celer(task, tol):
    design = task.atoms.T
    path = partial(peer("celer").celer_path, pb="lasso", alphas=[task.alpha / len(design)], tol=tol)
    return task.each_row(lambda i: path(design, task.X[i], weights=task.row_weights(i))[1][:, 0])


def skglm(task, tol):
    # Its solver compiles only in double precision.
    library, design, X = peer("skglm"), np.float64(task.atoms.T), np.float64(task.X)
    solver = library.solvers.AndersonCD(tol=tol / len(design), fit_intercept=False)

    def solve(i):
        weights = np.float64(task.row_weights(i))
        penalty = library.penalties.WeightedL1(task.alpha / len(design), weights)
        return solver.solve(design, X[i], library.datafits.Quadratic(), penalty)[0]

    return task.each_row(solve)


def fista(task):
    """Batched, with adaptive restarts, on the Gram matrix if that is the cheaper."""
    atoms, X = torch.from_numpy(task.atoms), torch.from_numpy(task.X)
    factors = [atoms, atoms.T]
    if len(atoms) < 2 * atoms.shape[1]:
        factors = [torch.from_numpy(task.gram())]
    direction = torch.ones(len(atoms))
    for _ in range(20):
        direction = atoms @ (direction @ atoms) / direction.norm()
    step = 0.95 / direction.norm()

    def solve(rows):
        correlations = X[rows] @ atoms.T
        penalty = task.alpha * torch.as_tensor(task.row_weights(rows))
        allowed, threshold = TOLERANCE * correlations.abs().amax(1), step * penalty
        code, ahead = torch.zeros_like(correlations), torch.zeros_like(correlations)
        age = torch.zeros(len(code), 1)
        while True:
            task.check_time()
            for _ in range(FISTA_STEPS_A_CHECK):
                moved = ahead + step * (correlations - torch.linalg.multi_dot([ahead, *factors]))
                moved -= moved.clamp(-threshold, threshold)
                change = moved - code
                age = (age + 1) * (((ahead - moved) * change).sum(1, keepdim=True) <= 0)
                code, ahead = moved, moved + age / (age + 3) * change
            gradient = correlations - torch.linalg.multi_dot([code, *factors])
            breach = (gradient - code.sign() * penalty).abs() - (code == 0) * penalty
            if (breach.amax(1) / allowed).quantile(0.5) <= 0.9:
                return code.numpy()

    return np.vstack([solve(slice(i, i + FISTA_ROWS)) for i in range(0, len(X), FISTA_ROWS)])


@cache
def installed():
    """Each peer's settings, from the loosest to the tightest."""
    peers = {"SPAMS": [spams]} if peer("spams") else {}
    for name, module, solver in [
        ("scikit-learn", "sklearn", scikit_learn),
        ("celer", "celer", celer),
        ("skglm", "skglm", skglm),
    ]:
        if peer(module):
            peers[name] = [partial(solver, tol=tol) for tol in OWN_TOLERANCES]
    peers["FISTA in torch"] = [fista]
    atoms = np.float32([[1, 0], [0.6, 0.8], [0, 1]])
    for settings in peers.values():
        settings[-1](Task(atoms[:2] + 1, atoms, 0.1, 1))
    return peers


def accurate(settings, task, seconds=np.inf):
    """The first setting that solves the task and its time, or None if one runs out of time."""
    for solver in settings:
        start = perf_counter()
        try:
            codes = solver(replace(task, deadline=start + seconds))
        except OutOfTime:
            break
        taken = perf_counter() - start
        if task.is_solved_by(codes):
            return taken, solver
    return None


def _heat(peers, task, margin):
    """The time and setting of each peer that is within `margin` times the best."""
    results, allowed = {}, np.inf
    for name, settings in peers.items():
        if result := accurate(settings, task, allowed):
            results[name] = result
            allowed = min(allowed, margin * result[0])
    return {name: result for name, result in results.items() if result[0] <= allowed}


def _fastest(task):
    close = _heat(installed(), replace(task.head(PILOT_ROWS), ready_gram=task.gram()), FAR_SLOWER)
    if len(close) > 1:
        close = _heat({name: [solver] for name, (_, solver) in close.items()}, task, 1)
    name = min(close, key=lambda name: close[name][0])
    return name, close[name][1]


def fastest(task):
    """The fastest accurate peer, as a race takes it."""
    finalists = {}
    for threads in {1, task.threads}:
        with ThreadpoolController().limit(limits=threads):
            finalists.update([_fastest(replace(task, threads=threads))])
    timed = {
        name: on_best_threads(
            lambda n, solver=solver: solver(replace(task, threads=n)), task.threads
        )
        for name, solver in finalists.items()
    }
    name = min(timed, key=lambda name: timed[name][1])
    return {name: timed[name][0]}
