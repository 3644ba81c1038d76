"""What the pipeline keeps of the network's output: all that does not depend on the labels."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..features.grid import pool_rings
from ..features.network import Network
from ..features.patches import take_patches
from ..graphs.alignment import thumbnails
from ..io.squares import Squares
from .recipe import Recipe


@dataclass(frozen=True, eq=False)
class Description:
    """One row for each square that went through the network."""

    pooled: NDArray[np.float32]
    """(n, n_pooled): the patches of each layer, averaged in rings, and then their spread."""
    patches: NDArray[np.float16]
    """(n, n_patches, channels). They are most of a training run's memory, hence half precision."""
    positions: NDArray[np.float32]
    """(n, n_patches, 2), in the square as the network saw it."""
    thumbnails: NDArray[np.float32]
    """(n, 40, 40), from which the alignment is found."""

    def __len__(self) -> int:
        return len(self.patches)

    def blank(self, n_rows: int) -> Self:
        """Return room for `n_rows` rows like these."""
        return type(self)(*(np.empty((n_rows, *a.shape[1:]), a.dtype) for a in self._arrays()))

    def put(self, start: int, rows: Self) -> None:
        """Overwrite the rows from `start` on."""
        for mine, theirs in zip(self._arrays(), rows._arrays(), strict=True):
            mine[start : start + len(rows)] = theirs

    def _arrays(self) -> list[NDArray]:
        return [getattr(self, field.name) for field in fields(self)]


def describe(squares: Squares, network: Network, recipe: Recipe) -> Description:
    """Run the network on one batch. Nothing else in the pipeline touches its output."""
    grids = network(squares)
    n = len(squares)
    pooled = [pool_rings(grids[layer], recipe.n_rings) for layer in recipe.layers]
    if recipe.spread:
        pooled += [grids[layer].std(axis=(1, 2)) for layer in recipe.layers]
    patches = take_patches(squares, grids[recipe.layers[-1]], recipe.n_patches)
    return Description(
        np.hstack(pooled),
        patches.features.reshape(n, -1, patches.features.shape[1]).astype(np.float16),
        patches.positions.reshape(n, -1, 2),
        thumbnails(squares),
    )
