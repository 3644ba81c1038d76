"""A sample of the SVM's training rows, kept in the model so that it can be trained further."""

import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A row of the default recipe takes 3 kB. With this many, 18 taxa are told apart as well as with
# all of their 2,000 rows. A model of many classes keeps more.
_N_ROWS, _LEAST_A_CLASS = 1024, 32
_TOP_LEVEL = np.iinfo(np.uint8).max


class Examples(NamedTuple):
    """Rows of the SVM's input, and what each shows."""

    rows: NDArray[np.float32]
    classes: NDArray[np.int64]
    """Indices into the model's classes."""
    grains: NDArray[np.int64]
    """From `fingerprints`."""
    groups: NDArray[np.int64]
    poses: NDArray[np.int64]

    def take(self, index: NDArray) -> "Examples":
        return Examples(*(column[index] for column in self))

    def join(self, other: "Examples") -> "Examples":
        """Return these rows and then the others, with no group in common."""
        other = other._replace(groups=other.groups + self.groups.max(initial=-1) + 1)
        pairs: zip[tuple[Any, Any]] = zip(self, other, strict=True)
        return Examples(*(np.concatenate(pair) for pair in pairs))


@dataclass(frozen=True, eq=False)
class Memory:
    """Examples at one byte a feature."""

    levels: NDArray[np.uint8]
    """(n, n_features)."""
    scale: NDArray[np.float32]
    """(2, n_features): each feature's value at level 0, and its step."""
    sources: NDArray[np.int64]
    """(4, n): the other columns of `Examples`."""
    added: NDArray[np.bool_]
    """(n_classes,): whether a class came by extension."""

    def recall(self) -> Examples:
        """Return the examples, each feature within 1/510 of its range."""
        return Examples(self.scale[0] + self.scale[1] * self.levels, *self.sources)


def fingerprints(thumbnails: NDArray[np.float32]) -> NDArray[np.int64]:
    """Return a number for each grain, by which the same image is known when it comes again."""
    return np.array([zlib.crc32(each.tobytes()) for each in thumbnails], dtype=np.int64)


def remember(examples: Examples, added: NDArray[np.bool_], n_poses: int) -> Memory:
    """Keep an equal quota of each class: as many grains as fit, then further poses of them.

    Exact and jittered poses alternate. The fingerprints serve as the random order.
    """
    turn, is_jittered = np.divmod(examples.poses, -(-n_poses // 2))[::-1]
    order = np.lexsort((examples.grains, (is_jittered + examples.grains) % 2, turn))
    quota = max(_N_ROWS // len(added), _LEAST_A_CLASS)
    chosen = [order[examples.classes[order] == c][:quota] for c in range(len(added))]
    rows, *sources = examples.take(np.sort(np.concatenate(chosen)))
    low, step = rows.min(axis=0), np.ptp(rows, axis=0) / _TOP_LEVEL
    levels = np.rint((rows - low) / np.where(step > 0, step, 1)).astype(np.uint8)
    return Memory(levels, np.stack([low, step]), np.array(sources, dtype=np.int64), added)
