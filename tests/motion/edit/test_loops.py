import numpy as np
import pytest

from motionserve.motion import InputError, metrics
from motionserve.motion.edit.loops import find_loop
from motionserve.motion.edit.mirror import mirrored
from motionserve.motion.edit.seams import concatenate
from motionserve.motion.edit.travel import BodyLayout, moved
from motionserve.motion.geometry import rotations
from support.walks import accelerations, captured_walk, human_walk


def test_a_mirror_image():
    walk = captured_walk(10)
    names = walk.skeleton.joint_names
    opposites = walk.skeleton.indices(
        name.replace("left", "@").replace("right", "left").replace("@", "right") for name in names
    )
    image = mirrored(walk)
    np.testing.assert_allclose(
        image.positions(), walk.positions()[:, opposites] * [-1, 1, 1], atol=1e-3
    )
    np.testing.assert_array_equal(image.contacts[:, :2], walk.contacts[:, 2:])


@pytest.mark.parametrize("make", [captured_walk, human_walk])
def test_a_loop_repeats_without_a_seam(make):
    walk = make(frames=150)
    cycle = find_loop(walk).clip
    assert 0.8 < cycle.seconds < 4
    local = cycle.local_rotation_xyzw
    assert rotations.angle_between(local[0], local[-1]).max() < 1e-6
    x, y, z = cycle.root_translation[-1] - cycle.root_translation[0]
    twice = concatenate([cycle[:-1], moved(cycle, 1, z + 1j * x)])
    assert abs(y) < 1e-9 and z > 0.5
    assert accelerations(twice).max() < 1.2 * accelerations(walk).max()
    assert metrics.slide(twice.positions(), 30, BodyLayout.of([walk]).feet).mean() < 0.04


def test_a_clip_without_a_cycle_is_refused():
    with pytest.raises(InputError, match="at least"):
        find_loop(captured_walk(10))
    with pytest.raises(InputError, match="no cycle"):
        find_loop(captured_walk(21))
