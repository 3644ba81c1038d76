"""Penalty weights, in the form that cuda/weights.cuh reads."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .gpu import Array, Gpu, stand_in, struct


@dataclass(frozen=True)
class WeightArrays:
    """Any kind of weights, under the names that `_core.CodingOptions` takes. None set: all ones.

    The arrays with a row a sample may be on the GPU; the small ones are in host memory.
    """

    sample_weights: Array = None
    atom_weights: Array = None
    patch_positions: Array = None
    atom_positions: Array = None
    floor: float = 0.0

    def per_sample(self) -> dict[str, Array]:
        """The array with a row a sample, by name, if there is one."""
        arrays = {"sample_weights": self.sample_weights, "patch_positions": self.patch_positions}
        return {name: array for name, array in arrays.items() if array is not None}

    def shapes(self) -> "WeightArrays":
        """The same without the samples' values, for `_core`'s checks."""
        blank: dict[str, Any] = {name: stand_in(a) for name, a in self.per_sample().items()}
        return replace(self, **blank)


@dataclass(frozen=True)
class BlockWeights:
    """The checked weights of a block of rows.

    Attributes:
        struct: a kernel's `Weights` argument. It lasts as long as this object.
        arrays: the weights, with the block's own rows as float32 on the device.
    """

    struct: NDArray[np.void]
    arrays: WeightArrays
    _shared: Array = None

    def on_host(self, gpu: Gpu, rows: Array) -> dict[str, Any]:
        """`_core.CodingOptions`' arguments for some rows, given as a device array of indices."""
        own = self.arrays.per_sample()
        return vars(self.arrays) | {name: gpu.download(a[rows]) for name, a in own.items()}


ONES = BlockWeights(
    struct(
        values=np.uintp(0),
        patch_positions=np.uintp(0),
        atom_coordinates=np.uintp(0),
        stride=np.int32(0),
        n_axes=np.int32(0),
        floor=np.float32(1),
    ),
    WeightArrays(),
)


class WeightReader:
    """Hands out the weights a block at a time. Their shapes must have been checked.

    Attributes:
        row_bytes: the device memory that a row may need.
    """

    def __init__(self, gpu: Gpu, arrays: WeightArrays) -> None:
        self._gpu, self._arrays = gpu, arrays
        self.row_bytes = sum(6 * array.shape[1] for array in arrays.per_sample().values())
        spatial = arrays.atom_positions is not None
        shared = arrays.atom_positions.T if spatial else arrays.atom_weights
        self._shared: Array = None if shared is None else gpu.upload(shared)

    def block(self, rows: slice) -> BlockWeights:
        gpu, arrays, fields = self._gpu, self._arrays, ONES.struct.copy()
        if arrays.sample_weights is not None:
            values = gpu.upload(arrays.sample_weights[rows])
            gpu.require_finite("weights", values, rows.start, non_negative=True)
            fields["values"], fields["stride"] = gpu.address(values), values.shape[1]
            arrays = replace(arrays, sample_weights=values)
        elif arrays.patch_positions is not None:
            positions = gpu.upload(arrays.patch_positions[rows])
            gpu.require_finite("patch_positions", positions, rows.start)
            fields["patch_positions"] = gpu.address(positions)
            fields["atom_coordinates"] = gpu.address(self._shared)
            fields["n_axes"], fields["stride"] = self._shared.shape
            fields["floor"] = arrays.floor
            arrays = replace(arrays, patch_positions=positions)
        elif arrays.atom_weights is not None:
            fields["values"] = gpu.address(self._shared)
        return BlockWeights(fields, arrays, self._shared)
