"""Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2010)."""

import numpy as np
from numpy.typing import ArrayLike

from .dictionary import Dictionary
from .lasso import weighted_lasso
from .samples import Samples, require_count


def learn_dictionary(
    X: ArrayLike,
    n_atoms: int,
    alpha: float,
    *,
    positive: bool = False,
    n_updates: int | None = None,
    random_state: int | None = 0,
    n_threads: int | None = None,
) -> Dictionary:
    """Find unit atoms that lower the mean over rows x of min_a ½‖x − a·atoms‖² + alpha·‖a‖₁."""
    samples, rng = Samples(X), np.random.default_rng(random_state)
    require_count("n_atoms", n_atoms)
    atoms = samples.read(rng.choice(len(samples), n_atoms, replace=n_atoms > len(samples)))
    atoms += 1e-3 * (atoms.std() or 1) * rng.random(atoms.shape, np.float32)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    usage, target = np.zeros((n_atoms, n_atoms), np.float32), np.zeros_like(atoms)
    for _ in range(n_updates or 30):
        rows = samples.draw(max(256, 2 * n_atoms), rng)
        codes = weighted_lasso(rows, atoms, alpha, positive=positive, n_threads=n_threads).tocsr()
        usage = 0.7 * usage + (codes.T @ codes).toarray()
        target = 0.7 * target + codes.T @ rows
        for k in range(n_atoms):
            atom = target[k] - usage[k] @ atoms + usage[k, k] * atoms[k]
            atom = np.maximum(atom, 0) if positive else atom
            if length := np.linalg.norm(atom):
                atoms[k] = atom / length
    return Dictionary(atoms)
