"""Images of any size as grey pictures of one size, so that their descriptors can be compared."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils import check_scalar

from ... import _core
from ...features.sift import to_grey

Picture = NDArray[np.float32]

# At 300 pixels a side: enough for every thread, in some 20 MB.
_BATCH = 64
# A batch then takes at most 1 GiB.
_MAX_SIDE = 2048


def pictures(
    images: Sequence[Any], side: int, n_threads: int | None, numbers: Sequence[int] | None = None
) -> Iterator[list[Picture]]:
    """Yield batches of the images, or of those in `numbers`, with a longer side of `side`."""
    check_scalar(side, "side", Integral, min_val=1, max_val=_MAX_SIDE)
    if n_threads is not None:
        check_scalar(n_threads, "n_threads", Integral, min_val=1)
    numbers = range(len(images)) if numbers is None else numbers
    with ThreadPoolExecutor(n_threads or _core.available_threads()) as workers:
        for start in range(0, len(numbers), _BATCH):
            batch = numbers[start : start + _BATCH]
            yield list(workers.map(lambda i: _picture(i, images[i], side), batch))


def _picture(number: int, image: Any, side: int) -> Picture:
    with np.errstate(over="ignore"):  # The check names the infinities that this makes.
        grey = np.asarray(to_grey(number, image), np.float32)
    if grey.size == 0:
        raise ValueError(f"images[{number}] has no pixels: its shape is {grey.shape}")
    _core.require_finite(f"images[{number}]", grey, 0, False)
    if (longer := max(grey.shape)) == side:
        return grey
    down, across = (_resampler(n, max(1, round(n * side / longer))) for n in grey.shape)
    # From zero, or rounding would texture a blank image.
    return (across @ (down @ (grey - grey.min())).T).T


@lru_cache(maxsize=256)
def _resampler(n_in: int, n_out: int) -> csr_array:
    """(n_out, n_in): linear interpolation, widened when shrinking so that nothing aliases."""
    radius = max(1.0, n_in / n_out)
    centres = (np.arange(n_out)[:, None] + 0.5) * n_in / n_out - 0.5
    taps = np.ceil(centres - radius).astype(np.intp) + np.arange(int(2 * radius) + 1)
    weights = np.maximum(0, 1 - abs(taps - centres) / radius) * ((taps >= 0) & (taps < n_in))
    weights /= weights.sum(axis=1, keepdims=True)
    rows, places = np.nonzero(weights)
    entries = weights[rows, places].astype(np.float32)
    return csr_array((entries, (rows, taps[rows, places])), shape=(n_out, n_in))
