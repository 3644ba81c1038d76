"""What the coders share whose atoms are cluster centres."""

from math import isfinite
from numbers import Real

from ..dictionary import Dictionary
from ..k_means import k_means
from .base import BaseCoder, Rows


class CentresCoder(BaseCoder):
    """A coder that measures distances to its atoms, which must therefore lie among the rows."""

    def _learn_atoms(self, X: Rows, n_atoms: int, seed: int) -> Dictionary:
        return k_means(X, n_atoms, random_state=seed, n_threads=self.n_threads)


def require_amount(name: str, value: float) -> None:
    if not (isinstance(value, Real) and isfinite(value) and value >= 0):
        raise ValueError(f"{name} must be a finite number, 0 or more, but is {value!r}")
