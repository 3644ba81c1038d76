"""Dictionaries of cluster centres, and the search for a row's nearest atoms."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import as_array
from ..graphs.lloyd import lloyd
from .dictionary import Dictionary
from .samples import Samples, require_count


def k_means(
    X: ArrayLike, n_atoms: int, *, random_state: int | None = 0, n_threads: int | None = None
) -> Dictionary:
    """Find atoms that lower Σ_i min_k ‖x_i − atoms[k]‖², by Lloyd's rounds."""
    samples, rng = Samples(X), np.random.default_rng(random_state)
    require_count("n_atoms", n_atoms, len(samples), "rows of X")
    rows = samples.draw(256 * n_atoms, rng)
    centres = rows[rng.choice(len(rows), n_atoms, replace=False)]
    lloyd(rows, centres, 20, n_threads)
    return Dictionary(centres)


def nearest_atoms(
    X: ArrayLike, atoms: ArrayLike | Dictionary, k: int = 1, *, n_threads: int | None = None
) -> NDArray[np.int32]:
    """The indices of each row's k nearest atoms, nearest first: (n_samples, k)."""
    dictionary = atoms if isinstance(atoms, Dictionary) else Dictionary(atoms)
    require_count("k", k, len(dictionary), "atoms")
    return _core.nearest_centres(as_array(X, "X"), dictionary.atoms, k, n_threads).reshape(-1, k)
