"""Fairness to peers: a missing one is named, and none is made to run on threads that slow it."""

from functools import partial
from importlib import import_module
from timeit import timeit

from threadpoolctl import ThreadpoolController

MISSING = set()


def peer(module):
    """The module, or None if it is not installed."""
    try:
        return import_module(module)
    except ImportError:
        MISSING.add(module.partition(".")[0])
        return None


def on_best_threads(run, threads):
    """run(n) as a contender, on `threads` or on one, whichever is faster, and its time.

    Some peers lose by a second thread, to the GIL or to BLAS and OpenMP pools that spin at once.
    """
    pools = ThreadpoolController()

    def on(n):
        with pools.limit(limits=n):
            return run(n)

    times = {n: timeit(partial(on, n), number=1) for n in {1, threads}}
    best = min(times, key=times.get)
    return partial(on, best), times[best]
