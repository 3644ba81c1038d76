import numpy as np
import pytest
from PIL import Image

from pollenfast.slides.boxes import iou


def disc(diameter):
    """A field of twice its width."""
    y, x = np.ogrid[-diameter:diameter, -diameter:diameter]
    return Image.fromarray(np.where(np.hypot(x, y) < diameter / 2, 110, 210).astype(np.uint8))


@pytest.mark.parametrize(("options", "rejected"), [([], True), (["--diameters", 16, 40], False)])
def test_a_speck_is_a_grain_once_the_diameters_say_so(
    run, read_rows, model, tmp_path, options, rejected
):
    disc(22).save(tmp_path / "s.png")
    assert run("count", model, tmp_path / "s.png", "-o", tmp_path / "out", *options).status == 0
    (row,) = read_rows(tmp_path / "out" / "grains.csv")
    assert (row["label"] == "debris") is rejected


def test_a_giant_has_a_row_under_the_default_options(run, read_rows, model, tmp_path):
    disc(1000).save(tmp_path / "s.png")
    assert run("count", model, tmp_path / "s.png", "-o", tmp_path / "out").status == 0
    rows = read_rows(tmp_path / "out" / "grains.csv")
    boxes = np.array([[float(row[key]) for key in ("x", "y", "width", "height")] for row in rows])
    assert (iou(np.array([[500, 500, 1000, 1000]]), boxes) > 0.8).sum() == 1
