"""The page that `pollenfast evaluate` writes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .page import render_page
from .scores import JudgedImage, Scores

# These bound the page's size, however many images were tested.
_N_EXAMPLES = 4
_N_MISTAKES = 48


@dataclass(frozen=True)
class Evaluation:
    """Scores, how they were measured, what may bias them, and why any image was left out."""

    scores: Scores
    method: str
    settings: dict[str, str]
    warnings: list[str]
    skipped: list[str]


def render_evaluation(evaluation: Evaluation, images: Sequence[JudgedImage]) -> str:
    """Return the page: totals, each class, the confusion matrix and the surest mistakes."""
    by_class = defaultdict(list)
    for image in images:
        by_class[image.true_label].append(image)
    mistakes = [image for image in images if not image.correct]
    return render_page(
        "evaluation.html",
        **vars(evaluation),
        examples={name: by_class[name][:_N_EXAMPLES] for name in evaluation.scores.classes},
        mistakes=sorted(mistakes, key=lambda image: -image.confidence)[:_N_MISTAKES],
    )
