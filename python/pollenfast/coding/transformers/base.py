"""What all the transformers share: `fit` finds atoms, and `transform` gives sparse codes."""

from abc import ABC, abstractmethod
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._arrays import is_chunked
from ..dictionary import Dictionary

Rows = NDArray[np.float32]


class BaseCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A coder of rows. Each has these parameters, beside its own.

    Parameters
    ----------
    n_atoms : how many atoms to learn; fewer if there are fewer rows
    atoms : (n_atoms, n_features), to use instead of learning any
    random_state : seeds the learning
    n_threads : None uses every CPU that this process may

    Attributes
    ----------
    dictionary_ : the `Dictionary`, whose atoms are also `atoms_`
    """

    n_atoms: int
    atoms: ArrayLike | Dictionary | None
    random_state: int | np.random.RandomState | None
    n_threads: int | None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from the rows of X, (n_samples, n_features)."""
        rows: Rows = validate_data(self, X, dtype=np.float32)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.atoms is None:
            check_scalar(self.n_atoms, "n_atoms", Integral, min_val=1)
            atoms: Any = self._learn_atoms(rows, min(self.n_atoms, len(rows)), seed)
        else:
            atoms = self.atoms
        self.dictionary_ = atoms if isinstance(atoms, Dictionary) else Dictionary(atoms)
        if self.atoms_.shape[1] != rows.shape[1]:
            raise ValueError(
                f"atoms has {self.atoms_.shape[1]} features, but X has {rows.shape[1]}"
            )
        self._learn_rest(rows, seed)
        # Coding a row refuses bad parameters now, and gives the width of the codes.
        self._n_features_out = self._encode(rows[:1], self.n_threads).shape[1]
        return self

    def transform(self, X: ArrayLike) -> csr_array:
        """Return float32 codes as sparse rows; for a Dask or Zarr array, a lazy dense one."""
        check_is_fitted(self)
        if is_chunked(X):
            from ..blocks import code_blocks

            how = self.dictionary_, self._n_features_out
            # A copy, or a later `fit` or `set_params` would change codes not yet computed.
            return code_blocks(copy(self)._encode_block, X, *how, n_threads=self.n_threads)
        return self._encode(validate_data(self, X, dtype=np.float32, reset=False), self.n_threads)

    @property
    def atoms_(self) -> Rows:
        return self.dictionary_.atoms

    @abstractmethod
    def _learn_atoms(self, X: Rows, n_atoms: int, seed: int) -> ArrayLike | Dictionary: ...

    def _learn_rest(self, X: Rows, seed: int) -> None:
        """Learn whatever the coder needs besides `dictionary_`."""

    @abstractmethod
    def _encode(self, X: Rows, n_threads: int | None) -> csr_array:
        """Code checked rows, of which there is at least one."""

    def _encode_block(self, X: ArrayLike, _: Dictionary, n_threads: int | None) -> Rows:
        if not len(X := np.asarray(X)):
            return np.empty((0, self._n_features_out), np.float32)
        rows = validate_data(self, X, dtype=np.float32, reset=False)
        return self._encode(rows, n_threads).toarray()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
