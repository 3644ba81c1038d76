import numpy as np
import pytest

from pollenfast.features.grid import foreground_cells, grid_positions, pool_rings

GRIDS = np.random.default_rng(0).normal(size=(2, 8, 8, 5)).astype(np.float32)


def test_positions_are_cell_centres_with_x_first():
    assert grid_positions(2).tolist() == [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]]


def test_the_inner_ring_of_three_is_the_four_central_cells():
    inner = GRIDS[:, 3:5, 3:5].mean(axis=(1, 2))
    np.testing.assert_allclose(pool_rings(GRIDS, 3)[:, :5], inner, atol=1e-6)


def test_one_ring_is_the_mean_and_none_is_empty():
    np.testing.assert_allclose(pool_rings(GRIDS, 1), GRIDS.mean(axis=(1, 2)), atol=1e-6)
    assert pool_rings(GRIDS, 0).shape == (2, 0)


def test_rings_ignore_quarter_turns_and_mirroring():
    moved = np.rot90(GRIDS[:, ::-1], axes=(1, 2))
    np.testing.assert_allclose(pool_rings(moved, 3), pool_rings(GRIDS, 3), atol=1e-6)


@pytest.mark.parametrize(("ground", "wall"), [(220, 90), (0, 160)])
def test_the_foreground_includes_the_inside_of_a_hollow_grain(ground, wall):
    square = np.full((128, 128, 3), ground, dtype=np.uint8)
    square[16:80, 48:112] = wall
    square[24:72, 56:104] = ground
    inside = [8 * row + column for row in range(1, 5) for column in range(3, 7)]
    assert foreground_cells(square, 8, 16).tolist() == inside
    assert set(foreground_cells(square, 8, 6)) < set(inside) < set(foreground_cells(square, 8, 30))


def test_cells_of_a_blank_image_are_spread_evenly():
    positions = grid_positions(16)[foreground_cells(np.zeros((128, 128, 3), np.uint8), 16, 48)]
    quadrants = np.bincount((positions > 0.5) @ [1, 2])
    assert np.abs(quadrants - 12).max() <= 2
