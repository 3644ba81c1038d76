"""Atoms with the set-up that coders keep between calls."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import as_array, gpu_index
from .._cuda.choice import open_gpu
from .._cuda.dictionary import GpuDictionary


class Dictionary:
    """A copy of the atoms that keeps its Gram matrix and inverses between calls.

    Pass it as `atoms` to any coder. Each part is worked out on first use, and stays on each GPU
    that has used it. Threads may share one, and a pickle holds just the atoms.

    Args:
        atoms: (n_atoms, n_features), at most 32,768 rows. They need not have unit length.

    Example:
        >>> Dictionary([[1, 0], [0.6, 0.8]])
        Dictionary(n_atoms=2, n_features=2)
    """

    def __init__(self, atoms: ArrayLike) -> None:
        if (index := gpu_index(atoms)) is not None:
            with open_gpu(index, atoms) as gpu:
                atoms = gpu.download(gpu.view(atoms, "atoms"))
        self._core = _core.Dictionary(as_array(atoms, "atoms"))
        self._gpu = GpuDictionary(self._core)

    @property
    def atoms(self) -> NDArray[np.float32]:
        """The (n_atoms, n_features) atoms, read-only and in host memory."""
        return self._core.atoms

    def __len__(self) -> int:
        return len(self.atoms)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.atoms,)

    def __repr__(self) -> str:
        return "Dictionary(n_atoms={}, n_features={})".format(*self.atoms.shape)
