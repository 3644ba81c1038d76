"""What a coder is to the driver: a block of rows in, their dense fits out."""

from dataclasses import dataclass
from typing import NoReturn, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .dictionary import GpuDictionary
from .gpu import Array, Gpu, struct
from .weights import ONES, BlockWeights, WeightArrays


@dataclass(frozen=True)
class Coding:
    """One call's checked arguments.

    Attributes:
        X: the samples, of any type and layout, on the host or the GPU.
        options: for `alpha`, `positive` and `ridge`. Its weights are stand-ins.
        n_threads: for work on the host.
    """

    coder: _core.Coder
    X: Array
    dictionary: GpuDictionary
    options: _core.CodingOptions
    weights: WeightArrays
    n_threads: int | None


@dataclass(frozen=True)
class Block:
    """Rows of X from `first_row` on, as C-ordered float32 on the device. They are unchecked."""

    samples: Array
    first_row: int
    weights: BlockWeights

    def refuse(self, gpu: Gpu, row: int) -> NoReturn:
        """Say why this row's product with the atoms is not finite, as the CPU would."""
        _core.refuse_sample(gpu.download(self.samples[row : row + 1]), self.first_row + row)
        raise AssertionError


@dataclass(frozen=True)
class Fit:
    """A block's codes are soft(values, threshold·weights).

    Attributes:
        values: (rows, n_atoms), C-ordered float32. The driver refuses a row that is not finite.
        violation: (rows,) float32, for the lasso.
    """

    values: Array
    violation: Array = None
    threshold: float = 0.0
    weights: BlockWeights = ONES

    def arguments(self, gpu: Gpu, first_fault: Array) -> tuple[NDArray[np.void], ...]:
        """A kernel's `Fit` and `Weights`, as in cuda/fit.cuh."""
        fit = struct(
            values=gpu.pointer(self.values),
            first_fault=gpu.pointer(first_fault),
            n_rows=np.int32(self.values.shape[0]),
            n_atoms=np.int32(self.values.shape[1]),
            threshold=np.float32(self.threshold),
        )
        return fit, self.weights.struct


class BlockCoder(Protocol):
    """Made once a call, from `(gpu, coding)`.

    Attributes:
        row_bytes: the device memory that `code` needs for a row, its result included.
    """

    row_bytes: int

    def code(self, block: Block) -> Fit: ...
