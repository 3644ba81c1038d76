"""Redrawing an image from its firings."""

import numpy as np

from pollenfast.discovery.patches import Firing
from pollenfast.report.discovery import redraw


def test_firings_are_blended_in_their_boxes_by_their_margins():
    box = (20.0, 0.0, 11.0, 11.0)
    looks = [np.full((4, 4, 3), 0, np.uint8), np.full((4, 4, 3), 100, np.uint8), None]
    firings = [Firing(0, box, 0.0), Firing(1, box, 1.0), Firing(2, (0.0, 0.0, 9.0, 9.0), 5.0)]
    picture = redraw((20, 40), firings, looks.__getitem__)
    assert picture[5, 25].tolist() == [round(100 * 2**4 / (1**4 + 2**4))] * 3
    assert np.unique(picture[:, :20]).tolist() == np.unique(picture[11:]).tolist() == [200]
