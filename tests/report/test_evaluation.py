from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from pollenfast.report.evaluation import Evaluation, render_evaluation
from pollenfast.report.scores import JudgedImage, score


class Page(HTMLParser):
    """The tags, attributes and runs of text that a browser would find."""

    def __init__(self, pairs, note="note"):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        pixels = np.zeros((8, 8, 3), np.uint8)
        images = [JudgedImage(Path(note), pixels, *pair, 0.9, note) for pair in pairs]
        evaluation = Evaluation(score(images, 0.5), note, {"labelled": note}, [note], [note])
        self.feed(render_evaluation(evaluation, images))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.mark.parametrize("name", ["<b>", "$x$", '"><i>', "&amp;", "{{ 1 }}", "Salix × rubens"])
def test_names_stay_text(name):
    page = Page([(name, name), (name, "a"), ("a", name)], note=name)
    assert sorted(page.tags) == sorted(Page([("z", "z"), ("z", "a"), ("a", "z")]).tags)
    assert page.texts.count(name) >= 3  # Its row of figures, and the matrix's row and column.


def test_the_page_shows_the_scores_and_needs_no_other_file():
    page = Page([("a", "a"), ("a", "a"), ("a", "b"), ("b", "b")])
    assert "75.0%" in page.texts
    assert ("title", "a as b: 33.3%") in page.attributes
    links = [value for name, value in page.attributes if name in ("src", "href")]
    assert len(links) == 5
    assert all(link.startswith("data:image/") for link in links)


def test_the_page_stops_growing_with_the_number_of_images():
    assert Page([("a", "b")] * 100).tags == Page([("a", "b")] * 1000).tags
