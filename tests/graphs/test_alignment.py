import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

from pollenfast import align
from pollenfast.graphs._sampling import sample
from pollenfast.graphs.alignment import Turns, canonical_views, find_views


def spots(*centres):
    y, x = np.mgrid[:64, :64]
    return sum(np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 40) for cx, cy in centres).clip(0, 1)


HOOK = spots((32, 14), (32, 26), (32, 40), (46, 42))
RING = spots((12, 32), (50, 26), (26, 52))


def poses(grain):
    return [
        ndimage.rotate(np.fliplr(grain) if flip else grain, angle, reshape=False).clip(0, 1)
        for angle, flip in [(0, False), (40, False), (90, True), (130, True), (250, False)]
    ]


def test_turned_and_mirrored_copies_come_out_alike():
    images = np.asarray(align(poses(HOOK), n_views=1, size=64)).astype(int)
    # Interpolating twice costs a few levels; a wrong step of 10° would cost ten times as many.
    assert np.abs(images - images[0]).max() <= 8


def test_each_shape_gets_a_view_of_its_own():
    view = align(poses(HOOK) + poses(RING)).turns.view
    assert view.tolist() == [view[0]] * 5 + [1 - view[0]] * 5


def test_new_grains_are_brought_to_earlier_views_whatever_the_lamp():
    first = align([HOOK, RING])
    second = align([0.3 + 0.5 * np.rot90(RING)], views=first.views)
    assert second.turns.view[0] == first.turns.view[1]
    assert (second.turns.angle[0] % 360, second.turns.flipped[0]) == (270, False)


@pytest.mark.parametrize("flipped", [False, True])
def test_positions_move_as_the_pixels_do(flipped):
    turns = Turns(np.array([0]), np.array([50], dtype=np.float32), np.array([flipped]))
    square = np.repeat(255 * spots((44, 22))[..., None], 3, axis=2).astype(np.uint8)
    y, x = ndimage.center_of_mass(turns.move_pixels(square[None])[0, ..., 0])
    moved = turns.move_positions(np.array([[[44.5, 22.5]]], dtype=np.float32) / 64)
    np.testing.assert_allclose(64 * moved[0, 0], [x + 0.5, y + 0.5], atol=0.1)


def test_one_blank_image_is_its_own_view():
    aligned = align([np.full((20, 20), 0.2)])
    assert len(aligned) == len(aligned.views) == 1
    assert (aligned[0] == 51).all()


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([], {}, "images is empty"),
        ([HOOK], {"n_views": 0}, "n_views"),
        ([HOOK], {"size": 0}, "size"),
        ([HOOK], {"views": np.ones((2, 9, 9))}, "views must have shape"),
    ],
)
def test_bad_arguments_are_named(images, options, message):
    with pytest.raises(ValueError, match=message):
        align(images, **options)


def test_views_are_the_same_from_align_a_list_an_iterator_and_a_memory_map(tmp_path):
    grains = np.random.default_rng(0).integers(0, 256, (60, 12, 12), np.uint8)
    np.testing.assert_array_equal(find_views(grains), align(grains).views)
    np.save(tmp_path / "grains.npy", grains)
    expected = find_views(list(grains), n_candidates=9)
    for form in (iter(grains), np.load(tmp_path / "grains.npy", mmap_mode="r")):
        np.testing.assert_array_equal(find_views(form, n_candidates=9), expected)


@pytest.mark.parametrize("period", [2, 4, 100, 1000])
def test_the_sample_favours_no_part_of_a_sorted_or_periodic_order(period):
    chosen = np.array(sample(range(100_000), 1000, lambda index, _: index))
    assert len(set(chosen)) == 1000
    for in_one_half in (chosen < 50_000, chosen % period < period / 2):
        assert in_one_half.mean() == pytest.approx(0.5, abs=0.05)


def test_alternating_shapes_each_get_a_view():
    both = align([HOOK, RING]).views
    views = canonical_views(np.tile(both, (1000, 1, 1)), 2, 4)
    assert {view.tobytes() for view in views} == {view.tobytes() for view in both}


def test_a_stream_of_grains_is_not_held():
    tracemalloc.start()
    find_views((np.full((64, 64), 0.5) for _ in range(5000)), size=40, n_candidates=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6  # Their thumbnails alone would take 32 MB.


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (iter([]), {}, "images is empty"),
        (HOOK, {}, "one image"),
        ("grain.png", {}, "the one path"),
        ([HOOK, np.ones(3)], {}, r"images\[1\]"),
        ([HOOK], {"n_candidates": 1}, "n_candidates"),
        ([HOOK], {"size": 0}, "size"),
    ],
)
def test_find_views_names_bad_arguments(images, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        find_views(images, **options)
