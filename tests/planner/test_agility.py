"""The shipped model is as lively as docs/starter-model.md says, under default settings."""

import numpy as np
import pytest

from motionserve.benchmarks.agility import FAST, measure_agility
from motionserve.benchmarks.physics import abrupt_steps
from motionserve.motion.quality import judge
from motionserve.planner import play_script


@pytest.fixture(scope="module")
def agility(starter):
    return measure_agility(starter)


def test_the_jog_is_fast_and_flies(agility):
    assert agility.fast_speed == pytest.approx(FAST, rel=0.08)
    assert agility.flight >= 0.15


def test_a_reversed_stick_is_followed_quickly(agility):
    assert agility.walk_reversal <= 0.75
    assert agility.jog_reversal <= 1.2


def test_a_half_turn_on_the_spot_lifts_a_foot(agility):
    assert agility.turn_lift >= 0.05


@pytest.mark.parametrize("seed", range(3))
def test_abrupt_changes_between_fast_and_low_gaits_stay_out_of_the_floor(starter, seed):
    steps = abrupt_steps(["run", "crouch", "walk_proud"], 120, np.random.default_rng(seed))
    verdict = judge(play_script(starter.agent(seed), steps))
    assert verdict.passed, verdict.reasons
