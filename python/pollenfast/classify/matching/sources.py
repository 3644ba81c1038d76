"""Choosing the source classes of margin transfer, from the kernel of their images."""

from numbers import Integral
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering
from sklearn.utils import check_scalar

from ..calibration import deal_folds
from .machines import one_against_rest

SourceChoice = Literal["random", "accuracy", "clusters"]

UNUSED = -1
# Classes are only ranked or grouped, so a rough estimate will do, and each fold costs a fit.
_FOLDS = 3


def check_choice(choice: str, n_sources: int, n_classes: int) -> None:
    """Refuse a choice that cannot be made among `n_classes` source classes."""
    if choice not in (choices := get_args(SourceChoice)):
        raise ValueError(f"choice must be one of {list(choices)}, but is {choice!r}")
    check_scalar(n_sources, "n_sources", Integral, min_val=2, max_val=n_classes)


def held_out_confusion(
    gram: NDArray[np.floating], y: NDArray[np.intp], C: float, n_threads: int | None = None
) -> NDArray[np.float64]:
    """Entry [i, j] is the share of class i's images that cross-validation puts in class j."""
    sizes, folds = np.bincount(y), deal_folds(y, np.arange(len(y)), _FOLDS)
    counts = np.zeros((len(sizes), len(sizes)))
    for fold in range(_FOLDS):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(seen := np.unique(y[train])) > 1:
            machines = one_against_rest(gram[np.ix_(train, train)], y[train], C, n_threads)
            answers = seen[machines.margins(gram[np.ix_(test, train)]).argmax(axis=1)]
            np.add.at(counts, (y[test], answers), 1)
    return counts / sizes[:, None]


def keep_first(ranking: NDArray[np.intp], n_sources: int) -> NDArray[np.intp]:
    """Give each class its source's number: the first in `ranking` get one, the others UNUSED."""
    sources = np.full(len(ranking), UNUSED, np.intp)
    sources[np.sort(ranking[:n_sources])] = np.arange(n_sources)
    return sources


def keep_most_accurate(confusion: NDArray[np.float64], n_sources: int) -> NDArray[np.intp]:
    """As `keep_first`, by held-out accuracy; ties go to the earlier class."""
    return keep_first(np.argsort(-confusion.diagonal(), kind="stable"), n_sources)


def merge_confused(confusion: NDArray[np.float64], n_sources: int) -> NDArray[np.intp]:
    """Give each class its source's number, joining those that are taken for one another."""
    profiles = np.sqrt(confusion + confusion.T)
    np.fill_diagonal(profiles, 1)  # Or two classes would be near for being inaccurate.
    # Ward's linkage keeps the groups alike in size; others chain most classes into one.
    return AgglomerativeClustering(n_sources).fit_predict(profiles)
