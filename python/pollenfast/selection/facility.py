"""Facility location: the rows that together cover all columns best."""

from __future__ import annotations

from operator import index
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from .. import _core
from .._arrays import as_array, is_sparse
from ._sparse import sparse_rows
from .picks import Selection

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix


def facility_location(
    similarity: ArrayLike | sparray | spmatrix, k: int, *, n_threads: int | None = None
) -> Selection:
    """Greedily pick k rows to maximise sum_j max_i similarity[i, j].

    The picks are plain greedy's, and so within 1 - 1/e of the best possible. Ties go to the
    lowest index.

    Parameters
    ----------
    similarity : (n_candidates, n_points), dense or SciPy sparse
        How well candidate i covers point j. Entries at or below zero cover nothing, and at
        least one must be above zero.
    k : int
        The number of picks, at most n_candidates.
    n_threads : int, optional
        By default, every CPU that this process may use. The result does not depend on it.

    Examples
    --------
    >>> picks = facility_location([[8, 7, 1, 0], [7, 8, 2, 0], [1, 2, 8, 4], [0, 0, 4, 6]], 2)
    >>> picks.indices.tolist(), picks.gains.tolist()
    ([1, 2], [17.0, 10.0])
    """
    if is_sparse(similarity):
        rows = sparse_rows(similarity, "similarity")
        return Selection(*_core.facility_location_sparse(*rows, index(k), n_threads))
    matrix = as_array(similarity, "similarity")
    return Selection(*_core.facility_location(matrix, index(k), n_threads))
