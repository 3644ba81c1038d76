import runpy
from pathlib import Path

import numpy as np
from PIL import Image

EXAMPLE = Path(__file__).parents[2] / "examples" / "exemplars_2d.py"


def test_the_example_draws_what_its_titles_say(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["example", str(tmp_path / "picks.png")])
    names = runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert Image.open(tmp_path / "picks.png").size == (900, 640)
    points, labels = names["toy_data"]()
    picks = names["pick_by_term"](points, labels)
    assert np.bincount(labels[picks["balanced"]]).tolist() == [4, 4, 4]
