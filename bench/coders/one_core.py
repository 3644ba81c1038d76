"""The digits and the clock that the comparisons of coders share."""

from time import process_time
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize


class Digits(NamedTuple):
    rows: np.ndarray  # (n, 784), unit length
    labels: np.ndarray


def read_digits(data_dir, part, n):
    """The first n digits of MNIST's "train" or "test" part."""
    with np.load(data_dir / "mnist.npz") as file:
        pixels, labels = file[f"x_{part}"][:n], file[f"y_{part}"][:n]
    return Digits(normalize(pixels.reshape(n, -1).astype(np.float32)), labels)


def cpu_seconds(work, *arguments, repeats=1):
    """The result of work(*arguments), and the least CPU time that it took."""
    times = []
    for _ in range(repeats):
        start = process_time()
        result = work(*arguments)
        times.append(process_time() - start)
    return result, min(times)
