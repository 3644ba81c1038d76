"""A fixed random sample of a stream, in one pass."""

import heapq
from collections.abc import Callable, Iterable, Sized
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Kept = TypeVar("Kept")


def sample(items: Iterable[Item], count: int, read: Callable[[int, Item], Kept]) -> list[Kept]:
    """Return read(index, item) for `count` of the items, or all if they are fewer, in order.

    Each place has a random key, and the lowest keys win. Unlike a stride, that favours no part of
    a periodic order. An iterator gives the same sample as a list, but about count · ln(n / count)
    more of its items are read, and later dropped.
    """
    highest = 1.0
    if isinstance(items, Sized) and len(items) > count:
        highest = np.partition(np.random.default_rng(0).random(len(items)), count - 1)[count - 1]
    keys = np.random.default_rng(0)
    kept: list[tuple[float, int, Kept]] = []
    for index, item in enumerate(items):
        if (key := keys.random()) <= highest:
            add = heapq.heappush if len(kept) < count else heapq.heappushpop
            add(kept, (-key, index, read(index, item)))
            if len(kept) == count:
                highest = -kept[0][0]
    return [value for _, _, value in sorted(kept, key=lambda entry: entry[1])]
