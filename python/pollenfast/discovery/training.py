"""Many linear SVMs at once, each with a few positives, against one shared pool of negatives.

Detector k minimises, over its positives (y = 1) and all the pool outside its group (y = −1),

    ½‖w‖² + ½(b / BIAS)² + C Σ max(0, 1 − y (w·(x − mean) + b))².

Only a hundred or so of the pool end inside the margin. So one product finds every detector's hard
negatives, each solves exactly on those and its support so far, and the two steps alternate.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from .scanning import Detectors, Floats, Indices

# The value of Singh, Gupta and Efros.
C = 0.1
# A constant feature this large leaves the intercept, which is near −2, almost unpenalised.
BIAS = 10.0
# About as many as end in the support; a solve grows as the square of this.
_NEW_NEGATIVES = 128
# A negative this little inside the margin adds 0.00025 to an objective near 0.4.
_TOLERANCE = 0.05
# On photographs, three passes end 12% above the least objective on average, and four 0.06%.
_MOST_PASSES = 4
# Newton's method takes about six steps, unless it cycles.
_MOST_STEPS = 30
# These bound the scores held at once, and leave the product at full speed.
_DETECTORS_A_BLOCK, _ROWS_A_TASK = 512, 2048


class Pool(NamedTuple):
    """Windows that serve as negatives."""

    rows: Floats
    """(n, n_features), less `mean`."""
    mean: Floats
    groups: Indices
    """(n,): a detector ignores the rows of its own group."""

    @classmethod
    def centring(cls, rows: Floats, groups: Indices) -> "Pool":
        """Take over `rows`, which change in place."""
        mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        rows -= mean
        return cls(rows, mean, groups)


def train(
    positives: Sequence[Floats],
    groups: Indices,
    pool: Pool,
    workers: Executor,
    tolerance: float = _TOLERANCE,
    most_passes: int = _MOST_PASSES,
) -> Detectors:
    """One detector for each (n, n_features) array of positives, whose group is in `groups`.

    A detector is done when no negative outside its support scores over −1 + `tolerance`.
    """
    svms = [
        _Svm(rows - pool.mean, group, pool) for rows, group in zip(positives, groups, strict=True)
    ]
    for start in range(0, len(svms), _DETECTORS_A_BLOCK):
        busy = svms[start : start + _DETECTORS_A_BLOCK]
        for _ in range(most_passes):
            products = _products(np.stack([svm.w for svm in busy]), pool.rows, workers)
            moved = workers.map(partial(_Svm.improve, tolerance=tolerance), busy, products)
            if not (busy := [svm for svm, going in zip(busy, moved, strict=True) if going]):
                break
    coef = np.array([svm.w for svm in svms], np.float32).reshape(len(svms), len(pool.mean))
    return Detectors(coef, np.array([svm.b for svm in svms], np.float32) - coef @ pool.mean)


def _products(coef: Floats, rows: Floats, workers: Executor) -> Floats:
    products = np.empty((len(coef), len(rows)), np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + _ROWS_A_TASK)
        np.matmul(coef, rows[part].T, out=products[:, part])

    list(workers.map(fill, range(0, len(rows), _ROWS_A_TASK)))
    return products


class _Svm:
    """One detector in training."""

    def __init__(self, positives: Floats, group: int, pool: Pool) -> None:
        self.positives, self.group, self.pool = positives, group, pool
        # With an infinite intercept, the first negatives are those most like the positives.
        self.w, self.b = positives.mean(axis=0), np.inf
        self.support = np.empty(0, np.intp)

    def improve(self, products: Floats, tolerance: float) -> bool:
        """Add the hardest negatives and solve again, unless none is hard enough."""
        products[self.pool.groups == self.group] = -np.inf
        products[self.support] = -np.inf
        if products.max() <= tolerance - 1 - self.b and np.isfinite(self.b):
            return False
        hard = np.flatnonzero(products > -1 - self.b)
        if len(hard) > _NEW_NEGATIVES:
            hard = hard[np.argpartition(products[hard], -_NEW_NEGATIVES)[-_NEW_NEGATIVES:]]
        negatives, n = np.concatenate([self.support, hard]), len(self.positives)
        rows = np.concatenate([self.positives, self.pool.rows[negatives]])
        signs = np.where(np.arange(len(rows)) < n, 1.0, -1.0)
        dual = ((rows @ rows.T).astype(np.float64) + BIAS**2) * np.outer(signs, signs)
        dual.flat[:: len(rows) + 1] += 1 / (2 * C)
        weights = solve_dual(dual) * signs
        self.w, self.b = weights.astype(np.float32) @ rows, BIAS**2 * weights.sum()
        self.support = negatives[weights[n:] != 0]
        return True


def solve_dual(Q: NDArray[np.float64], most_steps: int = _MOST_STEPS) -> NDArray[np.float64]:
    """Minimise ½ aᵀQa − Σa over a ≥ 0, for a positive definite Q, by Newton steps on a support."""
    active = np.ones(len(Q), bool)
    for _ in range(most_steps):
        a = np.zeros(len(Q))
        a[active] = np.linalg.solve(Q[active][:, active], np.ones(active.sum()))
        wanted = np.where(active, a > 0, Q @ a < 1)
        if np.array_equal(wanted, active):
            return a
        active = wanted
    # This method is slower, but cannot cycle.
    root = np.linalg.cholesky(Q)
    return nnls(root.T, np.linalg.solve(root, np.ones(len(Q))))[0]
