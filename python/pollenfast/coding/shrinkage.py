"""A fixed number of shrinkage steps: ISTA, or a network trained from it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .._core import inner_products

# A batch of this many rows keeps its steps in the second-level cache.
_BATCH = 192


class Shrinkage(NamedTuple):
    """The steps a ← soft(encoder·x + feedback·a, thresholds[step]), from a = 0."""

    encoder: NDArray[np.float32]
    """(n_atoms, n_features)."""
    feedback: NDArray[np.float32]
    """(n_atoms, n_atoms)."""
    thresholds: NDArray[np.float32]
    """(n_steps, n_atoms)."""

    def encode(self, X: NDArray[np.float32]) -> csr_array:
        """Code a block of rows, on this thread."""
        codes = inner_products(X, self.encoder)
        for start in range(0, len(X), _BATCH):
            drive = codes[start : start + _BATCH]
            step = _soft(drive.copy(), self.thresholds[0])
            for threshold in self.thresholds[1:]:
                step = inner_products(step, self.feedback)
                step += drive
                _soft(step, threshold)
            drive[:] = step
        # Several times as fast as SciPy's own conversion.
        places = np.flatnonzero(codes != 0).astype(np.int32)
        n_rows, n_atoms = codes.shape
        starts = places.searchsorted(np.arange(n_rows + 1) * n_atoms).astype(np.int32)
        return csr_array((codes.take(places), places % n_atoms, starts), codes.shape)


def ista(atoms: NDArray[np.float32], alpha: float, n_steps: int) -> Shrinkage:
    """Proximal gradient descent on the lasso, with the step 1/L for L = ‖atoms‖₂²."""
    gram = atoms.astype(np.float64) @ atoms.T
    step = 1 / (np.linalg.eigvalsh(gram)[-1] or 1)
    thresholds = np.full((n_steps, len(atoms)), step * alpha)
    parts = step * atoms, np.eye(len(atoms)) - step * gram, thresholds
    return Shrinkage(*(part.astype(np.float32) for part in parts))


def _soft(values: NDArray[np.float32], threshold: NDArray[np.float32]) -> NDArray[np.float32]:
    """Shrink in place."""
    values -= np.minimum(np.maximum(values, -threshold), threshold)
    return values
