"""The rotation graph on a GPU, in square blocks of pairs."""

from functools import lru_cache
from math import isqrt, prod

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .gpu import Array, Gpu, ceil_div, stand_in, struct
from .kernel import Kernel
from .spectra import QUAD, Analyser, Spectra

MATCH = Kernel("rotation.cu", "match_poses")
# As in rotation.cu.
BINS, PAIRS, TILE_ROWS, TILE_COLUMNS, CHUNK = 10, 2, 32, 16, 32
# The spectra of a block's rows stay in the L2 cache while its columns pass.
LONGEST_SIDE = 4096
# Pairs × quads × passes in one launch: a fraction of a second, so that Ctrl-C is heard.
MOST_WORK = 2**36
FIELDS = (np.float32, np.float32, np.bool_)
BYTES_A_PAIR = sum(np.dtype(field).itemsize for field in FIELDS)


def match_poses(
    gpu: Gpu, images: Array, reference: Array | None, n_angles: int, flip: bool
) -> list[Array]:
    """The distances, angles and mirrorings, where the images are."""
    symmetric = reference is None
    others: Array = images if symmetric else reference
    _core.check_rotation_graph(stand_in(images), stand_in(others), n_angles, flip)
    n, m = len(images), len(others)
    graph = [(np if gpu.to_host else gpu.xp).empty((n, m), field) for field in FIELDS]
    if n == 0 or m == 0:
        return graph

    matcher = _Matcher(gpu, images.shape[1:], int(n_angles), flip)
    room = max(0, gpu.budget - (0 if gpu.to_host else n * m * BYTES_A_PAIR))
    side = matcher.block_side(room // 2)

    @lru_cache(None if m * matcher.spectrum_bytes <= room // 2 else 1)
    def column_spectra(first: int) -> Spectra:
        name = "images" if symmetric else "reference"
        return matcher.analyser.analyse(others[first : first + side], name, first, TILE_ROWS)

    for top in range(0, n, side):
        if symmetric:
            rows = column_spectra(top)
        else:
            rows = matcher.analyser.analyse(images[top : top + side], "images", top, TILE_ROWS)
        for left in range(top if symmetric else 0, m, side):
            down, across = slice(top, top + side), slice(left, left + side)
            places = [(down, across), (across, down)][: 1 + (symmetric and left > top)]
            targets = [[field[place] for field in graph] for place in places]
            matcher.match(rows, column_spectra(left), targets)
    return graph


class _Matcher:
    """The plan for one shape of image and one set of poses, on the device."""

    def __init__(self, gpu: Gpu, shape: tuple[int, int], n_angles: int, flip: bool) -> None:
        plan = _core.PolarPlan(*shape, n_angles)
        self._gpu, self._pixels = gpu, prod(shape)
        self.analyser = Analyser(gpu, plan, CHUNK)
        starts, depth = self.analyser.band_starts, self.analyser.depth
        self.spectrum_bytes = 4 * QUAD * depth
        bands = len(starts) - 1

        # The other turns follow from these by symmetry.
        last_bin = n_angles // (2 if n_angles % 2 else 4)
        self._passes = last_bin // BINS + 1
        bins = np.minimum(np.arange(self._passes * BINS), last_bin).reshape(-1, BINS)
        turns = plan.turns.reshape(n_angles, bands, 2)
        quad_bands = np.searchsorted(starts[1:-1], np.arange(depth), side="right")
        self._tables = {
            "band_starts": gpu.upload(starts, np.int32),
            "quad_bands": gpu.upload(quad_bands, np.int32),
            "turns": gpu.upload(turns),
            "pass_turns": gpu.upload(turns[bins].swapaxes(1, 2)),
        }
        self._angles, self._inverse_angles = map(gpu.upload, (plan.angles, plan.inverse_angles))
        self._search = struct(
            **{name: gpu.pointer(table) for name, table in self._tables.items()},
            depth=np.int32(depth),
            bands=np.int32(bands),
            passes=np.int32(self._passes),
            n_angles=np.int32(n_angles),
            near_share=np.float32(_core.NEAR_SHARE),
            flip=np.bool_(flip),
        )

    def block_side(self, room: int) -> int:
        """Half of the room is for a block and its inverse, and half for analysing its images."""
        image_bytes = 4 * 3 * (self._pixels + self.analyser.widest_stage)
        side = min(
            LONGEST_SIDE,
            isqrt(MOST_WORK // (self.analyser.depth * self._passes)),
            isqrt(room // (4 * BYTES_A_PAIR)),
            room // (2 * image_bytes),
        )
        return max(1, side // TILE_ROWS) * TILE_ROWS

    def match(self, rows: Spectra, columns: Spectra, targets: list[list[Array]]) -> None:
        """Fill the first target, and the second, if there is one, with the inverse poses."""
        gpu, on_diagonal = self._gpu, rows is columns
        blocks = targets
        if gpu.to_host:
            blocks = [[gpu.xp.empty(f.shape, f.dtype) for f in fields] for fields in targets]
        inverse = blocks[-1] if on_diagonal or len(blocks) > 1 else None
        gpu.launch(
            MATCH,
            (ceil_div(rows.count, TILE_ROWS), ceil_div(columns.count, TILE_COLUMNS)),
            TILE_ROWS * TILE_COLUMNS // PAIRS,
            self._search,
            rows.describe(gpu),
            columns.describe(gpu),
            self._describe(blocks[0], self._angles),
            self._describe(inverse, self._inverse_angles),
            np.bool_(on_diagonal),
            shared=2 * (TILE_ROWS + TILE_COLUMNS) * (CHUNK + 1) * 4 * QUAD,
        )
        if gpu.to_host:
            for fields, block in zip(targets, blocks, strict=True):
                for field, part in zip(fields, block, strict=True):
                    field[...] = gpu.download(part)
        else:
            gpu.download(rows.energies[:1])  # Waits, so that Ctrl-C finds no queue of launches.

    def _describe(self, fields: list[Array] | None, pose_angles: Array) -> NDArray[np.void]:
        distance, angle, flipped = map(self._gpu.address, fields) if fields else (0, 0, 0)
        return struct(
            distance=np.uintp(distance),
            angle=np.uintp(angle),
            flipped=np.uintp(flipped),
            pose_angles=self._gpu.pointer(pose_angles),
            stride=np.int64(fields[0].strides[0] // fields[0].itemsize if fields else 0),
        )
