"""The evaluation's figures, on motion whose faults are known."""

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, g1
from motionserve.motion.geometry import rotations
from motionserve.planner import Command
from motionserve.planner.evaluation.legs import LEG_FRAMES, measure, random_legs
from motionserve.styles.builtin import builtin_styles

FORWARD, STOP = Command("walk", (0, 1), (0, 1), speed=1.0), Command("idle", face=(0, 1))


def gliding(velocity, heading=0.0):
    """A statue that moves at `velocity` (x, z)."""
    qpos = np.tile(builtin_styles()[0].qpos[0].astype(float), (LEG_FRAMES, 1))
    qpos[:, g1.ROOT_GROUND] = np.outer(np.arange(LEG_FRAMES) / 30, velocity)
    qpos[:, g1.ROOT_XYZW] = rotations.heading_to_xyzw(heading)
    return qpos


def test_a_gliding_statue_shows_its_errors():
    qpos = gliding(0.8 * np.array([np.sin(0.1), np.cos(0.1)]), heading=-0.2)
    qpos[:, 2] -= 0.02
    qpos[:15, 7 + g1.HINGE_NAMES.index("left_elbow")] = 2.5
    figures = measure(Clip.from_qpos(qpos), [FORWARD])
    assert figures.speed_error == pytest.approx(0.2)
    assert figures.direction_error_degrees == pytest.approx(np.degrees(0.1))
    assert figures.facing_error_degrees == pytest.approx(np.degrees(0.2))
    assert (figures.slide_mean, figures.slide_p95) == pytest.approx((0.8, 0.8))
    assert figures.deepest_toe == pytest.approx(0.02, abs=1e-5)
    assert figures.beyond_limits == pytest.approx(0.1)


def test_standing_still_does_not_pass_for_walking():
    figures = measure(Clip.from_qpos(gliding((0, 0))), [FORWARD])
    assert (figures.slide_mean, figures.speed_error) == (0, 1)


def test_a_move_longer_than_one_asks_for_no_more_than_the_speed():
    diagonal = Command("walk", (1, 1), (0, 1), speed=0.6)
    clip = Clip.from_qpos(gliding(np.full(2, 0.6 / np.sqrt(2))))
    assert measure(clip, [diagonal]).speed_error == pytest.approx(0, abs=1e-6)


def test_a_stop_that_creeps_or_is_cut_short_shows():
    qpos = gliding((0.3, 0))
    assert measure(Clip.from_qpos(qpos), [STOP]).stop_drift == pytest.approx(0.3 * 59 / 30)
    qpos[44:] = qpos[43]
    figures = measure(Clip.from_qpos(qpos), [STOP])
    assert (figures.stop_drift, figures.stop_speed) == pytest.approx((0, 0.3))


def test_legs_are_seeded_and_cover_every_gait():
    legs = random_legs(60, seed=3)
    assert legs == random_legs(60, seed=3) != random_legs(60, seed=4)
    speeds = {}
    for leg in legs:
        if not leg.is_idle:
            quarter = round((np.arctan2(*leg.move) - np.arctan2(*leg.face)) / (np.pi / 2)) % 4
            speeds.setdefault(quarter, []).append(leg.speed)
    assert [len(speeds[quarter]) for quarter in range(4)] == [20, 10, 10, 10]
    assert all(0.4 <= speed <= 1.2 for speed in speeds.pop(0))
    assert all(0.3 <= speed <= 0.5 for gait in speeds.values() for speed in gait)


def test_what_cannot_be_judged_is_refused():
    clip = Clip.from_qpos(gliding((0, 1)))
    with pytest.raises(InputError, match="300 frames"):
        measure(clip, [FORWARD, STOP])
    with pytest.raises(InputError, match="speed"):
        measure(clip, [Command(move=(0, 1))])
    with pytest.raises(InputError, match="1 to 1000 legs"):
        random_legs(0)
