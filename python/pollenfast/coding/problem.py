"""One coding call's arguments, in the form that the kernels take."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arrays import as_array
from .codes import Codes
from .dictionary import Dictionary
from .weights import SpatialWeights, Weights


class Problem:
    """Samples, atoms and options for one coder."""

    def __init__(
        self,
        coder: _core.Coder,
        X: ArrayLike,
        atoms: ArrayLike | Dictionary,
        alpha: float,
        weights: Weights,
        *,
        positive: bool = False,
        ridge: float = 0.0,
    ) -> None:
        self.coder = coder
        self.X = as_array(X, "X")
        self.dictionary = atoms if isinstance(atoms, Dictionary) else Dictionary(atoms)
        self.options = _core.CodingOptions(
            alpha, positive=bool(positive), ridge=ridge, **_weight_arguments(weights)
        )

    def encode(self, n_threads: int | None) -> Codes:
        data, indices, indptr, violation = _core.encode(
            self.X, self.dictionary._core, self.coder, self.options, n_threads
        )
        exact = self.coder is _core.Coder.lasso
        shape = len(self.X), len(self.dictionary)
        return Codes(shape, data, indices, indptr, violation if exact else None)

    def pool(
        self, groups: NDArray[Any], n_groups: int, pooling: _core.Pooling, n_threads: int | None
    ) -> NDArray[np.float32]:
        return _core.encode_pooled(
            self.X,
            self.dictionary._core,
            self.coder,
            self.options,
            groups,
            n_groups,
            pooling,
            n_threads,
        )


def _weight_arguments(weights: Weights) -> dict[str, Any]:
    if weights is None:
        return {}
    if isinstance(weights, SpatialWeights):
        return {
            "patch_positions": as_array(weights.patch_positions, "patch_positions"),
            "atom_positions": as_array(weights.atom_positions, "atom_positions"),
            "floor": weights.floor,
        }
    values = as_array(weights, "weights")
    if values.ndim not in (1, 2):
        raise ValueError(
            f"weights must have shape (n_atoms,) or (n_samples, n_atoms), but has {values.shape}"
        )
    return {"atom_weights": values[None]} if values.ndim == 1 else {"sample_weights": values}
