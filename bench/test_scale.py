"""Millions of patches and 100,000 grains, from memory maps: time and working memory."""

import ctypes
import os
import re
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pytest

import pollenfast as pf
from bench import data
from pollenfast.graphs.alignment import find_views

STATUS = Path("/proc/self/status")
PATCHES, PICKS, PATCHES_A_GRAIN = 2_000_000, 600, 100

pytestmark = pytest.mark.skipif(not STATUS.exists(), reason="reads Linux's count of memory")


def anonymous_bytes():
    """Pages of a mapped file are left out: the system drops them when it needs the room."""
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", STATUS.read_text())[1])


def once(benchmark, call):
    """Times one call; returns its answer and the most memory that it added, looking every 10 ms."""
    ctypes.CDLL(None).malloc_trim(0)  # Or memory that earlier tests freed would hide the growth.
    peak = before = anonymous_bytes()
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(benchmark.pedantic, call)
        while wait([running], 0.01).not_done:
            peak = max(peak, anonymous_bytes())
    return running.result(), peak - before


@pytest.fixture(scope="module")
def folder():
    with TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture(scope="module")
def many(data_dir, folder):
    """Distinct patches on disk: each is one patch plus half of another, at unit length."""
    real = data.patches(data_dir)
    n, depth = real.features.shape
    with (folder / "patches").open("wb") as file:
        for start in range(0, PATCHES, 1000):
            rows = np.arange(start, start + 1000)
            mixed = real.features[rows % n] + real.features[(rows + rows // n + 1) % n] / 2
            mixed /= np.sqrt(np.einsum("ij,ij->i", mixed, mixed))[:, None]
            file.write(mixed)
        os.fsync(file)  # Or the system would write it out during the first timing.
    features = np.memmap(folder / "patches", np.float32, "r", shape=(PATCHES, depth))
    source = np.arange(PATCHES) % n
    return data.Patches(features, real.positions[source], real.labels[source])


@pytest.mark.parametrize("coder", ["lasso", "saco1"])
def test_encode_pooled_2_million_patches(benchmark, threads, many, coder):
    atoms = many[np.arange(300) * 6007]
    groups = np.arange(PATCHES) // PATCHES_A_GRAIN

    def encode(n):
        weights = pf.SpatialWeights(many.positions[:n], atoms.positions, floor=0.5)
        return pf.encode_pooled(
            many.features[:n], atoms.features, 0.1, groups[:n], coder, weights, n_threads=threads
        )

    few = 50_000
    few_rate = few / min(repeat(lambda: encode(few), number=1, repeat=3))
    pooled, memory = once(benchmark, lambda: encode(PATCHES))
    rate, working = PATCHES / benchmark.stats["min"], memory - pooled.nbytes
    benchmark.extra_info["note"] = (
        f"{max(working, 0) / 1e6:.0f} MB beyond the output; "
        f"{rate:,.0f} rows/s, against {few_rate:,.0f} for {few:,} rows"
    )
    assert pooled.any(axis=1).all()
    np.testing.assert_array_equal(pooled[: few // PATCHES_A_GRAIN], encode(few))
    assert working < 500e6


def test_select_exemplars_a_million_patches(benchmark, threads, many):
    some = many[:1_000_000]
    picks, memory = once(
        benchmark,
        lambda: pf.select_exemplars(
            some.features, some.positions, some.labels, PICKS, n_threads=threads
        ),
    )
    benchmark.extra_info["note"] = f"{memory / 1e6:.0f} MB"
    assert len(set(picks.indices)) == PICKS
    assert set(some.labels[picks.indices]) == set(some.labels)


def test_find_views_100000_grains(benchmark, threads, data_dir, folder):
    """Grey grains of 64 × 64 pixels, each at many shifts."""
    n, side = 100_000, 64
    grey = np.rint(255 * data.grains(data_dir, side)[0].mean(axis=-1)).astype(np.uint8)
    with (folder / "grains").open("wb") as file:
        for copy in range(n // len(grey) + 1):
            file.write(np.roll(grey, np.subtract(divmod(copy, 12), 5), axis=(1, 2)))
    grains = np.memmap(folder / "grains", np.uint8, "r", shape=(n, side, side))
    views, memory = once(benchmark, lambda: find_views(grains, n_threads=threads))
    benchmark.extra_info["note"] = f"{memory / 1e6:.0f} MB"
    assert len(np.unique(views, axis=0)) == 2
