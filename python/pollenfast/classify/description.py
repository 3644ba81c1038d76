"""What the pipeline keeps of the network's output: all that does not depend on the labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._arrays import gpu_index, to_host
from .._cuda.choice import open_gpu
from ..features.grid import pool_rings
from ..features.network import Network
from ..features.patches import MIN_SIZE, take_patches
from ..graphs.alignment import thumbnails
from ..io.squares import Squares, shrink
from .recipe import Recipe

# The coded layers have one patch for every 16 pixels, and would not see a remainder.
_CELL = 16


@dataclass(frozen=True, eq=False)
class Description:
    """One row for each square that went through the network."""

    pooled: NDArray[np.float32]
    """(n, n_pooled): each layer's patches averaged in rings, their spread, and any sizes."""
    patches: NDArray[np.float16]
    """(n, n_patches, channels). They are most of a training run's memory, hence half precision.

    They stay on the GPU that the network and the kernels run on, unless they would crowd it.
    """
    positions: NDArray[np.float32]
    """(n, n_patches, 2), in the square as the network saw it."""
    thumbnails: NDArray[np.float32]
    """(n, 40, 40), from which the alignment is found."""
    n_sizes: int = 0
    """How many of the last columns of `pooled` hold sizes."""

    def __len__(self) -> int:
        return len(self.patches)

    def blank(self, n_rows: int) -> Self:
        """Return room for `n_rows` rows like these."""
        pooled, patches, positions, small = (_room(array, n_rows) for array in self._arrays())
        return type(self)(pooled, patches, positions, small)

    def put(self, start: int, rows: Self) -> None:
        """Overwrite the rows from `start` on."""
        for mine, theirs in zip(self._arrays(), rows._arrays(), strict=True):
            mine[start : start + len(rows)] = to_host(theirs) if gpu_index(mine) is None else theirs

    def with_sizes(self, sizes: NDArray[np.float32], weight: int) -> Self:
        """Return these rows with their sizes among the pooled features.

        Whitening gives every feature one scale, so only copies let a few count among thousands.
        """
        pooled = np.hstack([self.pooled, np.tile(sizes, weight)])
        return replace(self, pooled=pooled, n_sizes=sizes.shape[1] * weight)

    def _arrays(self) -> list[NDArray]:
        return [self.pooled, self.patches, self.positions, self.thumbnails]


def _room(rows: NDArray, n_rows: int) -> NDArray:
    """Return room beside `rows`, or on the host if it would take over half of their GPU."""
    crowds = gpu_index(rows) is not None and rows[0].nbytes * n_rows > open_gpu().budget // 2
    return np.empty((n_rows, *rows.shape[1:]), rows.dtype, like=None if crowds else rows)


def describe(squares: Squares, network: Network, recipe: Recipe) -> Description:
    """Run the network on one batch. Nothing else in the pipeline touches its output."""
    grids = network(squares)
    n = len(squares)
    pooled = _pool(grids, recipe)
    if recipe.second_scale and pooled.size:
        pooled = (pooled + _pool(network(_second_view(squares, recipe)), recipe)) / 2
    patches = take_patches(squares, grids[recipe.layers[-1]], recipe.n_patches)
    return Description(
        pooled,
        patches.features.reshape(n, -1, patches.features.shape[1]).astype(np.float16),
        patches.positions.reshape(n, -1, 2),
        thumbnails(squares),
    )


def _pool(grids: dict[str, NDArray[np.float32]], recipe: Recipe) -> NDArray[np.float32]:
    pooled = [pool_rings(grids[layer], recipe.n_rings) for layer in recipe.layers]
    if recipe.spread:
        pooled += [grids[layer].std(axis=(1, 2)) for layer in recipe.layers]
    return to_host(np.hstack(pooled))


def _second_view(squares: Squares, recipe: Recipe) -> Squares:
    side = max(MIN_SIZE, _CELL * round(recipe.size * recipe.second_scale / _CELL))
    return np.stack([shrink(np.rot90(square), side) for square in squares])
