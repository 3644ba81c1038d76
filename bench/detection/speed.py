"""Megapixels a second of `find_candidates`, on small and large, bright and dark fields.

python -m bench.detection.speed DATA
"""

import argparse
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bench.accuracy.sets import line
from pollenfast.slides.candidates import find_candidates, reach
from pollenfast.slides.focus import fuse

N_RUNS = 3
# The side of a whole slide's tile, with its overlap.
TILE = 4096 + 2 * reach()


def read(files):
    return np.array([Image.open(file).convert("RGB") for file in sorted(files)])


def tiled(fields):
    """One tile, filled with these fields in turn."""
    rows, columns = -(-TILE // np.array(fields.shape[1:3]))
    grid = np.arange(rows * columns).reshape(rows, columns) % len(fields)
    return np.vstack([np.hstack(fields[row]) for row in grid])[None, :TILE, :TILE].copy()


def speed(function, inputs, n_pixels):
    """The median of a few runs over all the inputs."""
    times = timeit.repeat(lambda: list(map(function, inputs)), number=1, repeat=N_RUNS)
    return f"{n_pixels / np.median(times) / 1e6:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds maize and fossil-stack")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    maize = read(options.data.glob("maize/valid/images/*"))[::4]
    stack = read(options.data.glob("fossil-stack/*/*.png"))
    fossil = fuse(stack)[None]
    inputs = {
        "maize, dark": maize,
        "maize, dark, side by side": tiled(maize),
        "fossil, bright, a corner": fossil[:, :256, :256],
        "fossil, bright": fossil,
        "fossil, inverted": 255 - fossil,
        "fossil, bright, side by side": tiled(fossil),
    }
    find = partial(find_candidates, n_threads=options.threads)
    line("input", "pixels", "megapixels a second")
    for name, fields in inputs.items():
        line(name, f"{fields.shape[2]} × {fields.shape[1]}", speed(find, fields, fields.size / 3))
    line("fusing the fossil stack", f"{len(stack)} planes", speed(fuse, [stack], stack.size / 3))


if __name__ == "__main__":
    main()
