"""What Dask adds to the eager call, on two threads: `python -m bench.lazy_coding`."""

from functools import partial
from timeit import timeit

import dask.array as da
import numpy as np

import pollenfast as pf


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 128), np.float32)
    atoms = pf.Dictionary(rng.standard_normal((256, 128)) / np.sqrt(128))
    blocks = da.from_array(X, (10_000, -1))
    calls = {
        "weighted_lasso": partial(pf.weighted_lasso, atoms=atoms, alpha=2),
        "encode_pooled": partial(
            pf.encode_pooled, atoms=atoms, alpha=2, groups=np.arange(len(X)) // 300
        ),
    }
    for name, call in calls.items():
        sides = (
            lambda call=call: np.asarray(call(X, n_threads=2)),
            lambda call=call: call(blocks).compute(num_workers=2),
        )
        eager, lazy = np.min([[timeit(side, number=1) for side in sides] for _ in range(5)], 0)
        print(f"{name}: eager {eager:.3f} s, Dask {lazy:.3f} s, ratio {lazy / eager:.2f}")


if __name__ == "__main__":
    main()
