"""The core's polar plan on a GPU: images to spectra, in the layout that `rotation.cu` reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .gpu import WARP, Array, Gpu, ceil_div, struct
from .kernel import Kernel

APPLY_MAP = Kernel("spectra.cu", "apply_map")
SUM_ENERGIES = Kernel("spectra.cu", "sum_energies")
WARPS_A_BLOCK = 8
# The floats of one 16-byte load. Zeros fill each band to a whole number of these.
QUAD = 4


@dataclass(frozen=True)
class Spectra:
    """A spectrum a row, and its energy, for `count` images and for the blanks that follow them."""

    values: Array
    energies: Array
    count: int

    def describe(self, gpu: Gpu) -> NDArray[np.void]:
        return struct(
            quads=gpu.pointer(self.values),
            energies=gpu.pointer(self.energies),
            count=np.int32(self.count),
        )


class Analyser:
    """Makes spectra of `depth` quads, a multiple of `chunk`; `band_starts` counts in quads too."""

    def __init__(self, gpu: Gpu, plan: _core.PolarPlan, chunk: int) -> None:
        self._gpu = gpu
        ends = plan.band_starts.astype(np.int64)
        lengths = np.diff(ends, prepend=0)
        self.band_starts = np.cumsum((lengths + QUAD - 1) // QUAD)
        self.depth = ceil_div(int(self.band_starts[-1]), chunk) * chunk

        # An output with no entries is zero, so repeating its start in the last stage pads a band.
        fill = -lengths % QUAD
        fill[-1] += QUAD * (self.depth - self.band_starts[-1])
        maps = [[stage.starts, stage.sources, stage.weights] for stage in plan.stages]
        places = np.repeat(ends, fill)
        maps[-1][0] = np.insert(maps[-1][0], places, maps[-1][0][places])
        self._stages = [[gpu.upload(part, part.dtype) for part in parts] for parts in maps]
        self.widest_stage = max(len(starts) for starts, _, _ in maps)

    def analyse(self, images: Array, name: str, first: int, multiple: int) -> Spectra:
        """`images` are those of the argument `name` from `first` on; blanks fill a `multiple`."""
        gpu, xp, count = self._gpu, self._gpu.xp, len(images)
        pixels = gpu.upload(images)
        self._require_pixels(pixels, name, first)
        padded = ceil_div(count, multiple) * multiple
        values = xp.zeros((pixels[0].size, padded), np.float32)
        values[:, :count] = pixels.reshape(count, -1).T
        for stage in self._stages:
            outputs = len(stage[0]) - 1
            source, values = values, xp.empty((outputs, padded), np.float32)
            grid = ceil_div(outputs, WARPS_A_BLOCK), ceil_div(padded, WARP)
            arguments = *stage, np.int32(outputs), source, np.int64(padded), values
            gpu.launch(APPLY_MAP, grid, WARPS_A_BLOCK * WARP, *arguments)
        spectra = Spectra(xp.ascontiguousarray(values.T), xp.empty(padded, np.float32), count)
        waves = np.int32(QUAD * self.band_starts[0]), np.int64(len(values))
        arguments = spectra.values, *waves, np.int32(padded), spectra.energies
        gpu.launch(SUM_ENERGIES, ceil_div(padded, WARPS_A_BLOCK), WARPS_A_BLOCK * WARP, *arguments)
        return spectra

    def _require_pixels(self, pixels: Array, name: str, first: int) -> None:
        good = (abs(pixels) <= np.float32(_core.LARGEST_PIXEL)).reshape(len(pixels), -1)
        good = self._gpu.download(good.all(axis=1))
        if not good.all():
            index = int(good.argmin())
            _core.require_pixels(name, first + index, self._gpu.download(pixels[index]))
