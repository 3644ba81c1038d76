"""Lloyd's rounds, for k-means dictionaries and for the cells of an approximate graph."""

import numpy as np
from numpy.typing import NDArray

from .. import _core


def lloyd(
    rows: NDArray[np.float32], centres: NDArray[np.float32], n_rounds: int, n_threads: int | None
) -> NDArray[np.int32]:
    """Move each centre, in place, to the mean of its nearest rows, and return each row's centre.

    Stops early once no row changes its centre. A centre with no rows stays where it is.
    """
    homes = np.full(len(rows), -1, np.int32)
    for _ in range(n_rounds):
        before, homes = homes, _core.nearest_centres(rows, centres, 1, n_threads)
        moved = homes != before
        if not moved.any():
            break
        order = np.argsort(homes, kind="stable")
        starts = np.searchsorted(homes[order], np.arange(len(centres) + 1))
        for cell in np.union1d(homes[moved], before[moved & (before >= 0)]):
            if len(members := order[starts[cell] : starts[cell + 1]]):
                centres[cell] = rows[members].mean(axis=0, dtype=np.float64)
    return homes
