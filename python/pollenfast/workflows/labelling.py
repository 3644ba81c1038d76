"""From class probabilities to the label that a table shows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..io.labels import UNKNOWN


def threshold(n_classes: int) -> float:
    """Return the confidence below which a grain is "unknown".

    Below one half, the other classes together are likelier than the best one. With two classes,
    one half is a tossed coin, so the threshold lies midway from there to certainty.
    """
    return 0.75 if n_classes == 2 else 0.5


class Answer(NamedTuple):
    """The likeliest class and its probability; `label` is "unknown" if that is too low."""

    label: str
    best_label: str
    confidence: float


def choose_labels(classes: Iterable[object], probabilities: NDArray[np.floating]) -> list[Answer]:
    """Answer for each row of `probabilities`, which has a column for each of `classes`.

    >>> choose_labels(["Betula", "Pinus", "Poa"], np.array([[0.2, 0.45, 0.35]]))
    [Answer(label='unknown', best_label='Pinus', confidence=0.45)]
    """
    names = [str(name) for name in classes]
    least, answers = threshold(len(names)), []
    for row in probabilities:
        # Rounded first, so that the label agrees with the figure written beside it.
        best, confidence = names[row.argmax()], round(float(row.max()), 4)
        answers.append(Answer(best if confidence >= least else UNKNOWN, best, confidence))
    return answers
