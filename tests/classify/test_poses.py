import numpy as np

from pollenfast.classify.poses import draw_poses


def test_poses_are_the_grain_then_an_exact_motion_then_jittered_copies(grains):
    grain = grains[0][0]
    exact = [np.rot90(side, k) for side in (grain, np.fliplr(grain)) for k in range(4)]
    found = [
        [i for i, motion in enumerate(exact) if np.array_equal(pose, motion)]
        for pose in draw_poses(grain, 4, seed=0)
    ]
    assert found[0] == [0]
    assert found[1] in ([5], [6], [7])
    assert found[2:] == [[], []]


def test_the_seed_fixes_the_poses(grains):
    first, again, other = (draw_poses(grains[0][0], 4, seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
