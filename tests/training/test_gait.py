"""The walkers that answer commands in training."""

from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import g1, metrics
from motionserve.motion.geometry import rotations
from motionserve.styles.builtin import builtin_styles
from motionserve.styles.style import DURATIONS
from motionserve.training.data.augmentation import random_postures
from motionserve.training.data.sampler import WindowSampler
from motionserve.training.gait import whole_body
from support.gaits import PLAIN, walk

STYLES = builtin_styles()
TOKENS = np.tile(DURATIONS, 60)


def to_qpos(track):
    return whole_body.to_qpos(track, PLAIN)


def random_walks(tokens, free):
    rng = np.random.default_rng(0)
    walks = WindowSampler().rollouts(
        rng, tokens, random_postures(rng, len(tokens)), np.full(len(tokens), free)
    )
    qpos = to_qpos(walks.track)
    return walks, qpos, g1.forward_kinematics(qpos)[0]


@pytest.fixture(scope="module")
def walks():
    return random_walks(TOKENS, free=False)


def test_no_hinge_ever_passes_its_limits(walks):
    assert not metrics.limit_excess(walks[1]).any()


def test_a_foot_is_always_planted_and_toes_stay_above_the_floor(walks):
    positions = walks[2]
    walking = np.abs(walks[0].track.velocity) <= 1.5
    assert metrics.slide(positions, 30)[walking].mean() < 0.005
    assert np.percentile(metrics.penetration(positions), 99.5) < 0.002


def test_a_stop_is_over_within_its_plan_at_every_length(walks):
    walks, _, positions = walks
    stops = np.flatnonzero(walks.orders.velocity == 0)
    assert set(TOKENS[stops]) == set(DURATIONS)
    last, before = (positions[stops, 4 * TOKENS[stops] - back] for back in (1, 2))
    assert 30 * np.linalg.norm(last - before, axis=-1).max() < 0.05
    assert np.abs(last[:, g1.FOOT_POINTS, 1] - [0.035, 0, 0.035, 0]).max() < 0.002
    facing = walks.track.heading[stops, 4 * TOKENS[stops] - 1]
    assert np.abs(facing - walks.orders.heading[stops]).max() < np.radians(2)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [(0.1, 0.1), (1.5, 1.5), (-0.5, -0.5), (0.5j, 0.5j), (-0.3j, -0.3j), (-5, -1.0), (-5j, -0.7j)],
)
def test_it_steps_at_the_commanded_velocity_or_as_near_as_it_can(wanted, reached):
    track = walk(wanted)[60:]
    assert track.velocity == pytest.approx(reached, abs=1e-3)
    steps = (np.diff((track.lift > 0).astype(int), axis=0) == 1).sum(0)
    assert all(2 <= count <= 5 for count in steps)
    assert not (track.lift > 0).all(-1).any()


@pytest.mark.parametrize("heading", [0.5, 3.1, -3.1])
def test_it_turns_on_the_spot_by_stepping_without_crossing_its_feet(heading):
    qpos = to_qpos(walk(0, heading, frames=40))
    positions, world = g1.forward_kinematics(qpos)
    for joint in (0, *g1.FOOT_POINTS[::2]):
        assert np.arctan2(*world[-1, joint, ::2, 2]) == pytest.approx(heading, abs=0.1)
    assert np.abs(positions[:, 0, ::2]).max() < 0.04
    assert (
        np.linalg.norm(
            np.subtract(*positions[:, g1.FOOT_POINTS[1::2]].swapaxes(0, 1)), axis=-1
        ).min()
        > 0.1
    )


def test_the_legs_reach_the_footprints():
    track = walk(0.4 + 0.2j, heading=1.0)
    positions = g1.forward_kinematics(to_qpos(track))[0]
    toes = track.ankles + 0.14 * np.exp(1j * track.foot_headings)
    expected = np.stack([toes.imag, np.zeros(toes.shape), toes.real], -1)
    planted = (track.lift == 0) & (np.abs(track.pitch) < 1e-3)
    assert planted.mean() > 0.3
    errors = np.linalg.norm(positions[:, g1.FOOT_POINTS[1::2]] - expected, axis=-1)
    assert errors[planted].max() < 0.003


@pytest.mark.parametrize("style", STYLES, ids=lambda style: style.name)
def test_a_walker_at_rest_stands_as_its_style_does(style):
    qpos = to_qpos(walk(0, frames=10, style=style))
    assert np.ptp(qpos, axis=0).max() < 1e-6
    np.testing.assert_allclose(qpos[0], style.qpos[0], atol=0.03)


def test_the_body_is_the_same_anywhere_and_at_any_heading():
    track, turn = walk(0.8, heading=0.5, frames=40), np.exp(2j)
    moved = replace(
        track,
        pelvis=track.pelvis * turn + 50,
        ankles=track.ankles * turn + 50,
        velocity=track.velocity * turn,
        heading=track.heading + 2,
        foot_headings=track.foot_headings + 2,
    )
    np.testing.assert_allclose(to_qpos(moved)[:, 7:], to_qpos(track)[:, 7:], atol=1e-4)


@pytest.mark.parametrize(("velocity", "heading"), [(0, 3.1), (0.4j, 0)])
def test_turns_on_the_spot_and_side_steps_lift_both_feet(velocity, heading):
    assert walk(velocity, heading, frames=60).lift.max(0).min() > 0.06


@pytest.mark.parametrize(("speed", "seconds"), [(1.0, 0.55), (2.0, 0.95)])
def test_a_reversed_stick_is_a_quick_pivot_that_leans_into_the_push(speed, seconds):
    """A plan's four frames of context come on top of these times."""
    track = walk(speed, frames=120, then=(-speed, 3.1))[60:]
    assert np.argmax(track.velocity.real < -0.9 * speed) < 30 * seconds
    hardest = np.abs(track.push).argmax()
    up = rotations.xyzw_to_matrix(to_qpos(track)[hardest, g1.ROOT_XYZW])[:, 1]
    assert up[2] < -0.03
    assert abs(track.heading[-1] - 3.1) < 0.05


@pytest.mark.parametrize("speed", [2.2, 3.5])
def test_it_runs_with_both_feet_off_the_floor(speed):
    track = walk(speed)[75:]
    assert track.velocity == pytest.approx(speed, abs=1e-3)
    assert 0.1 < (track.lift > 0).all(-1).mean() < 0.6


def test_it_steps_to_a_spot_nearby_and_stands_there():
    tokens = np.tile([13, 14, 15, 16], 40)
    walks, _, positions = random_walks(tokens, free=True)
    rows = np.flatnonzero(~np.isnan(walks.orders.goal))
    assert len(rows) > 50
    assert (
        np.abs(walks.track.pelvis[rows, 4 * tokens[rows] - 1] - walks.orders.goal[rows]).max()
        < 0.02
    )
    assert metrics.slide(positions[rows], 30).mean() < 0.005
