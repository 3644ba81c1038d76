"""The exact nearest-neighbour graph."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import as_array, index_dtype

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def knn_graph(X: ArrayLike, k: int, *, n_threads: int | None = None) -> "csr_array":
    """Link each row of X to its k nearest other rows, by Euclidean distance.

    The result is that of a brute-force search in double precision, even far from the origin or
    among near-duplicates. Ties go to the lowest index.

    Parameters
    ----------
    X : (n, n_features)
    k : less than n
    n_threads : None uses every CPU that this process may use.

    Returns
    -------
    (n, n) CSR array of float32 distances. Each row stores k entries, nearest first, zeros
    included, so ``graph.indices.reshape(n, k)`` lists the neighbours.

    Examples
    --------
    >>> graph = knn_graph([[0], [1], [3]], 1)
    >>> graph.indices.tolist(), graph.data.tolist()
    ([1, 0, 1], [1.0, 1.0, 2.0])
    """
    from scipy.sparse import csr_array

    points = as_array(X, "X")
    indices, distances = _core.knn_graph(points, k, n_threads)
    n = len(points)
    index = index_dtype(max(n, len(indices)))
    starts = (np.arange(n + 1) * int(k)).astype(index)
    return csr_array((distances, indices.astype(index, copy=False), starts), shape=(n, n))
