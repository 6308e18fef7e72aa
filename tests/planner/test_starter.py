"""The shipped model meets the targets of docs/starter-model.md, as any model that replaces it must.

Foot locking is off, so the networks are what is judged.
"""

from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import dynamics, g1, metrics
from motionserve.planner import Command, Planner
from motionserve.planner.evaluation.legs import evaluate, measure, play_legs, random_legs
from motionserve.planner.evaluation.naturalness import WalkingStatistics, held_out_walking
from motionserve.planner.evaluation.scorecard import arm_error, key_pose_error, score
from motionserve.planner.evaluation.self_check import WALK_LIMITS
from motionserve.styles import Style
from motionserve.styles.builtin import builtin_styles
from motionserve.styles.style import DURATIONS
from motionserve.training.data.corpus import load_corpus
from motionserve.training.gait.parameters import STANCE_HALF_WIDTH
from motionserve.training.recipe import Recipe
from support import shared

STYLES = {style.name: style for style in builtin_styles()}
CHARACTERS = [name for name, style in STYLES.items() if style.stride and "walk" in name]
"""The styles whose key pose has a character of its own."""
RELEASED_DISTANCE = 0.835
"""Of version 0.1.0's starter from the held-out walks; see docs/performance.md."""
UPPER_BODY = slice(19, None)
MAX_POSE_ERROR = 0.2  # rad RMS


@pytest.fixture(scope="module")
def planner():
    return Planner.load("starter", threads=1)


@pytest.fixture(scope="module")
def card(planner):
    return score(planner)


def assert_walks(figures):
    """The errors are those of the worst leg, so every leg passes."""
    assert figures.speed_error < 0.15, figures
    assert figures.direction_error_degrees < 8, figures
    assert figures.facing_error_degrees < 8, figures
    assert figures.deepest_toe < 0.015, figures
    assert figures.stop_drift < 1e-9, figures
    assert figures.beyond_limits < 0.01, figures
    assert figures.slide_mean < 0.04, figures


def steady(planner, command):
    """The third and fourth second from standing."""
    return planner.agent(foot_lock=False).play(command, 120)[60:]


def rms(difference):
    return np.sqrt(np.mean(difference**2))


def test_it_is_small_and_has_the_default_recipes_networks(planner):
    bundle = planner.bundle
    assert sum(path.stat().st_size for path in bundle.folder.rglob("*")) < 15e6
    assert bundle.architecture == Recipe().architecture
    assert "minutes of captures" in bundle.manifest.source
    assert [style.name for style in bundle.styles] == list(STYLES)
    for shipped in bundle.styles:
        authored = STYLES[shipped.name]
        assert not metrics.limit_excess(shipped.qpos).any()
        if shipped.name in CHARACTERS:  # the others carry themselves as the captures do
            np.testing.assert_allclose(shipped.poses, authored.poses, atol=1e-6)
        for field in ("speed", "durations", "key", "description"):
            assert getattr(shipped, field) == getattr(authored, field)


@pytest.mark.slow
def test_ten_minutes_of_random_legs_meet_the_model_cards_bounds(card):
    figures = card.legs
    assert figures.slide_mean < 0.03
    assert figures.slide_p95 < 0.10
    assert figures.speed_error < 0.12
    assert max(figures.direction_error_degrees, figures.facing_error_degrees) < 5
    assert figures.deepest_toe < 0.012
    assert figures.acceleration_p99 < 35
    assert figures.stop_drift == 0
    assert figures.beyond_limits < 0.01
    assert card.jog_speed == pytest.approx(2.0, abs=0.1)


@pytest.mark.slow
def test_it_walks_more_like_the_captures_than_the_released_starter_does(card):
    assert card.frechet_distance < RELEASED_DISTANCE


def test_the_frechet_distance_is_that_of_two_gaussians():
    walking = held_out_walking()
    wider = WalkingStatistics(walking.mean + 0.1, 4 * walking.covariance, walking.route)
    assert walking.distance(walking) == pytest.approx(0, abs=1e-3)
    expected = 0.01 * len(walking.mean) + walking.covariance.trace()
    assert walking.distance(wider) == pytest.approx(expected, rel=1e-3)


def test_it_takes_key_poses_from_clips_of_another_source(planner):
    paths = sorted(shared("data/kimodo/g1").glob("0[1-6]*/motion.npz"))  # the seventh climbs stairs
    corpus = load_corpus(paths)
    clips = [take.qpos for take in corpus.training + corpus.held_out]
    assert np.mean([arm_error(planner, qpos) for qpos in clips]) < MAX_POSE_ERROR
    assert np.mean([key_pose_error(planner, qpos) for qpos in clips]) < 0.05


@pytest.mark.parametrize(("seed", "sampling"), [(1, "argmax"), (2, "gumbel")])
def test_it_follows_random_legs(planner, seed, sampling):
    agent, legs = planner.agent(seed, sampling=sampling, foot_lock=False), random_legs(24, seed)
    assert_walks(measure(play_legs(agent, legs), legs))


@pytest.mark.parametrize("style", CHARACTERS)
def test_every_style_follows_random_legs(planner, style):
    assert_walks(evaluate(planner, legs=6, style=style))


@pytest.mark.parametrize("tokens", DURATIONS[::2])
def test_plans_of_any_length_follow_random_legs(planner, tokens):
    legs = [replace(leg, durations=(tokens,)) for leg in random_legs(5, seed=tokens)]
    assert_walks(measure(play_legs(planner.agent(foot_lock=False), legs), legs))


def test_it_takes_turns_with_its_feet_and_knows_which_is_down(planner):
    clip = steady(planner, Command(move=(0, 1)))
    feet = clip.positions()[:, g1.FOOT_POINTS]
    left_leads = feet[:, 0, 2] > feet[:, 2, 2]
    assert 2 <= np.count_nonzero(np.diff(left_leads)) <= 6  # people take 3.7 steps in these 2 s
    assert not clip.contacts.all(0).any(), "every foot point leaves the floor"
    contacts = dynamics.foot_contacts(feet, dynamics.velocity(feet, 30, axis=0))
    agreement = (contacts == clip.contacts).mean()
    assert agreement > max(contacts.mean(), 1 - contacts.mean()), "better than a constant guess"


def test_styles_are_told_apart(planner):
    names, styles = ["walk", "jog", *CHARACTERS], planner.styles
    assert len(names) >= 12
    heights = {}
    for name in names:
        walked = steady(planner, Command(name, move=(0, 1))).qpos()
        assert metrics.limit_excess(walked).any(-1).mean() < 0.01, name
        qpos = walked.mean(0)
        distances = {other: rms((qpos - styles[other].qpos[0])[UPPER_BODY]) for other in names}
        assert distances.pop(name) < min(MAX_POSE_ERROR, *distances.values()), name
        heights[name] = qpos[2], styles[name].qpos[0, 2]
    assert np.corrcoef(np.transpose(list(heights.values())))[0, 1] > 0.5, "crouches stay low"


def test_it_takes_up_a_pose_that_it_never_saw(planner, monkeypatch):
    qpos = STYLES["idle"].qpos.copy()
    waving = {"right_shoulder_pitch": -1.2, "right_shoulder_roll": -1.0, "right_elbow": -0.2}
    for hinge, angle in waving.items():
        qpos[:, 7 + g1.HINGE_NAMES.index(hinge)] = angle
    monkeypatch.setitem(planner.styles, "waving", Style.from_qpos("waving", [qpos], speed=0.8))
    walked = steady(planner, Command("waving", move=(0, 1))).qpos()
    assert rms((walked.mean(0) - qpos[0])[UPPER_BODY]) < MAX_POSE_ERROR


@pytest.mark.parametrize("name", ["05_root_path", "06_root_waypoints"])
def test_a_style_cut_from_a_real_walk_works(planner, monkeypatch, name):
    with np.load(shared(f"data/kimodo/g1/{name}/motion.npz")) as file:
        local = g1.SKELETON.local_rotations(file["global_rot_mats"])
        qpos = g1.qpos_from_local(file["posed_joints"][:, 0], local)
    monkeypatch.setitem(planner.styles, "cut", Style.from_qpos("cut", [qpos], speed=0.8))
    assert_walks(evaluate(planner, legs=6, style="cut"))
    walked = steady(planner, Command("cut", move=(0, 1))).qpos()
    assert rms((walked.mean(0) - qpos.mean(0))[UPPER_BODY]) < MAX_POSE_ERROR


@pytest.mark.parametrize("degrees", [0, 90, -135, 180])
def test_it_turns_on_the_spot_and_ends_flat_footed(planner, degrees):
    face = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    clip = planner.agent(foot_lock=False).play(Command("idle", face=face), 60)
    assert np.cos(g1.heading(clip.qpos()[-1]) - np.radians(degrees)) > np.cos(np.radians(5))
    assert np.abs(clip.root_translation[:, ::2]).max() < STANCE_HALF_WIDTH
    assert metrics.slide(clip.positions(), 30).mean() < 0.04
    feet = clip.positions()[-1, g1.FOOT_POINTS, 1]
    np.testing.assert_allclose(feet, [0.035, 0, 0.035, 0], atol=0.015)
    assert clip.contacts[-1].all()


def test_too_fast_a_command_gets_at_least_the_jog(planner):
    clip = steady(planner, Command(move=(0, 1), speed=5.0))
    assert np.diff(clip.root_translation[:, 2]).mean() * 30 > 2.0
    assert metrics.penetration(clip.positions()).max() < 0.015


def test_it_stays_upright_and_steps_under_rapid_commands(planner):
    rng, agent = np.random.default_rng(0), planner.agent(foot_lock=False)
    clips = [agent.play(leg, int(rng.integers(2, 20))) for leg in random_legs(90)]
    positions = np.concatenate([clip.positions() for clip in clips])
    assert metrics.slide(positions, 30).mean() < WALK_LIMITS["slide_mean"][0]
    assert metrics.penetration(positions).max() < WALK_LIMITS["deepest_toe"][0]
    assert positions[:, 0, 1].min() > 0.5


def test_foot_locking_takes_out_most_of_the_slide(planner):
    legs = random_legs(6)
    free, locked = (
        measure(play_legs(planner.agent(foot_lock=lock), legs), legs) for lock in (False, True)
    )
    assert_walks(locked)
    assert locked.slide_mean < free.slide_mean / 2
