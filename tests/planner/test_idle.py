import numpy as np
import pytest

from motionserve.motion import g1
from motionserve.motion.physics import self_overlap
from motionserve.planner import Command, Step, play_script, with_idle_motion


@pytest.mark.parametrize("style", ["idle", "walk_scared"])
def test_a_standing_robot_breathes_and_sways_on_planted_feet(starter, style):
    steps = [Step(1.5, Command(move=(1, 1))), Step(2, Command(style, speed=0))]
    played = play_script(starter.agent(), steps)
    still = played.qpos()[np.minimum(np.arange(450), len(played) - 1)]
    lively = with_idle_motion(played.from_qpos(still), seed=3)
    np.testing.assert_allclose(lively.qpos()[20:45], still[20:45], atol=1e-9)
    moved = np.linalg.norm(lively.positions() - g1.forward_kinematics(still)[0], axis=-1)[150:]
    assert moved[:, g1.FOOT_POINTS].max() < 0.004
    assert moved[:, 0].max() > 0.02
    assert self_overlap(lively.qpos()).depth.max() < 0.01
