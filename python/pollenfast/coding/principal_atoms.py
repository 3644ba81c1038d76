"""A dictionary in its principal axes, the set-up of group and tree coding."""

from functools import cache
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .._core import PrincipalAtoms
from .dictionary import Dictionary

# Eigenvalues below this share of the largest are the rounding of float32 atoms.
_NEGLIGIBLE = 1e-14

_kept: WeakKeyDictionary[Dictionary, PrincipalAtoms] = WeakKeyDictionary()
_lock = Lock()  # The limit on BLAS's threads holds for the whole process.


def principal_atoms(dictionary: Dictionary) -> PrincipalAtoms:
    """Worked out on first use, and kept as long as the dictionary."""
    with _lock:
        if dictionary not in _kept:
            with _thread_pools().limit(limits=1, user_api="blas"):  # Threads would change the bits.
                _kept[dictionary] = _decompose(dictionary)
        return _kept[dictionary]


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _decompose(dictionary: Dictionary) -> PrincipalAtoms:
    atoms = dictionary.atoms.astype(np.float64)
    lengths = np.linalg.norm(atoms, axis=1)
    length = float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
    atoms /= length
    if len(atoms) >= atoms.shape[1]:
        axes = np.linalg.eigh(atoms.T @ atoms)[1].T
    else:
        values, vectors = np.linalg.eigh(atoms @ atoms.T)
        singular = np.sqrt(np.where(values > _NEGLIGIBLE * values[-1], values, np.inf))
        axes = (vectors / singular).T @ atoms
    return PrincipalAtoms(atoms @ axes.T, axes, length)
