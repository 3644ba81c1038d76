from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pollenfast.slides.boxes import Detections, cut_out, iou, overlap, suppress
from pollenfast.slides.grains import FieldView, Grain
from pollenfast.slides.merging import Sighting, merge
from pollenfast.slides.tiles import plan_tiles


def seen(file, offset, *boxes, label="Poa"):
    grains = [Grain("s", file, *box, 0, 0.9, label, "Poa", 0.9) for box in boxes]
    return Sighting(FieldView(file, file, 500, 400, 1, None, offset), grains)


def test_overlaps_match_arithmetic():
    a, b = np.array([[0.0, 0, 10, 10]]), np.array([[5.0, 5, 20, 10], [50, 0, 1, 1]])
    assert iou(a, b).tolist() == [[25 / 275, 0]]
    assert overlap(a, b).tolist() == [[0.25, 0]]


def test_suppression_matches_the_plain_loop():
    rng = np.random.default_rng(0)
    boxes = np.hstack([rng.uniform(0, 300, (200, 2)), rng.uniform(5, 80, (200, 2))])
    scores, kept = rng.random(200), []
    for box in np.argsort(-scores):
        if (iou(boxes[[box]], boxes[kept]) <= 0.3).all():
            kept.append(box)
    assert suppress(Detections(boxes, scores), 0.3).tolist() == kept


def test_a_cut_stops_at_the_edges():
    pixels = np.zeros((2, 50, 80, 3))
    assert cut_out(pixels, np.array([70.0, 5, 10, 20]), margin=0.5).shape == (2, 35, 20, 3)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 50_000), st.integers(1, 50_000), st.integers(1, 60), st.integers(0, 900))
def test_cores_cover_a_field_once_and_regions_reach_past_them(width, height, n_planes, reach):
    core, region = np.array(plan_tiles(width, height, n_planes, reach)).swapaxes(0, 1)
    assert core[:, 2:].prod(axis=1).sum() == width * height
    assert len(np.unique(core[:, :2], axis=0)) == len(core)
    np.testing.assert_array_equal(region[:, :2], np.maximum(core[:, :2] - reach, 0))
    far = np.minimum(core[:, :2] + core[:, 2:] + reach, (width, height))
    np.testing.assert_array_equal(region[:, :2] + region[:, 2:], far)


def test_two_tiles_that_see_one_grain_count_it_once():
    tiles = [
        seen("a", None, (100, 100, 50, 50)),
        seen("a", None, (102, 99, 50, 52), (9, 9, 30, 30)),
    ]
    assert [grain.y for grain in merge(tiles)] == [9, 100]


def test_fields_without_offsets_never_share_a_grain():
    assert len(merge([seen(file, None, (100, 100, 50, 50)) for file in "ab"])) == 2


@pytest.mark.parametrize(
    ("offset", "box"),
    [((400, 0), (70, 100, 80, 80)), ((500, 0), (0, 101, 50, 80))],
    ids=["overlapping", "touching"],
)
def test_a_grain_cut_by_one_field_is_kept_from_the_better_view(offset, box):
    merged = merge([seen("a", (0, 0), (470, 100, 30, 80)), seen("b", offset, box)])
    assert [grain.file for grain in merged] == ["b"]


def test_a_rejected_box_does_not_displace_a_grain():
    box = (100, 100, 50, 50)
    merged = merge([seen("a", (0, 0), box, label="debris"), seen("b", (0, 0), box)])
    assert [grain.label for grain in merged] == ["Poa"]


def pieces(box, overlap):
    """What each of 2 x 2 fields of 500 x 400 pixels sees of a box on their common frame."""
    for offset in product((0, 500 - overlap), (0, 400 - overlap)):
        start = np.subtract(box[:2], offset)
        near, far = np.clip([start, start + box[2:]], 0, (500, 400))
        if (far > near).all():
            yield seen(str(offset), offset, (*near.tolist(), *(far - near).tolist()))


@pytest.mark.parametrize("overlap", [0, 10, 40, 150])
@pytest.mark.parametrize("size", [(80, 80), (120, 60), (60, 120)])
def test_a_grain_anywhere_about_a_corner_of_four_fields_counts_once(size, overlap):
    for x, y in product(range(330, 520, 15), range(230, 420, 15)):
        views = list(pieces((x, y, *size), overlap))
        [grain] = merge(views)
        assert grain.width * grain.height == max(np.prod(v.grains[0][4:6]) for v in views)


def test_a_cut_grain_leaves_its_whole_neighbour_in_the_next_field_alone():
    fields = [seen("a", (0, 0), (425, 100, 75, 80)), seen("b", (500, 0), (6, 100, 80, 80))]
    assert len(merge(fields)) == 2


def test_two_grains_side_by_side_on_a_seam_stay_two():
    left = seen("a", (0, 0), (450, 100, 50, 80), (470, 170, 30, 80))
    right = seen("b", (500, 0), (0, 100, 30, 80), (0, 170, 50, 80))
    assert [(grain.file, grain.y) for grain in merge([left, right])] == [("a", 100), ("b", 170)]
