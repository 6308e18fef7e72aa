"""Motion through keyframes, with the starter model."""

import json

import numpy as np
import pytest

from motionserve.motion import InputError, g1, metrics
from motionserve.motion.geometry import rotations
from motionserve.motion.representations.constraint_file import read_constraints
from motionserve.planner import Command, Gap, Key, Keyframe, Planner
from support import shared
from support.walks import captured_walk


@pytest.fixture(scope="module")
def planner():
    return Planner.load("starter", threads=1)


@pytest.fixture(scope="module")
def walk(planner):
    agent = planner.agent()
    legs = Command(move=(0, 1)), Command("walk_zombie", move=(1, 0)), Command()
    return np.concatenate([agent.play(leg, 90).qpos() for leg in legs])


def keys_of(qpos, frames):
    return [Keyframe(Key.at(qpos[frame]), frame) for frame in frames]


def assert_smooth(clip):
    assert metrics.acceleration(clip.positions(), 30).max() < 90
    assert metrics.slide(clip.positions(), 30).mean() < 0.05
    assert metrics.penetration(clip.positions()).max() < 0.02


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("length", [9, 19, 30, 45, 64, 67, 150])
def test_one_to_four_keys_are_hit_at_any_distance(planner, walk, count, length):
    frames = [*range(4), *range(length - count, length)]
    made = planner.inbetween(keys_of(walk[40:], frames))
    assert (len(made.clip), made.frames) == (length, frames)
    assert metrics.joint_error(made.clip.qpos()[frames], walk[40:][frames]).max() < 1e-6
    assert_smooth(made.clip)


def test_random_mixtures_of_parts_are_all_hit(planner, walk):
    rng = np.random.default_rng(0)
    for _ in range(12):
        frames = np.cumsum(rng.integers(25, 67, 4)).tolist()
        keys = []
        for frame in frames:
            whole = Key.at(walk[frame])
            parts = {"position": whole.position} | {
                n: getattr(whole, n) for n in ("heading", "pose") if rng.random() < 0.5
            }
            keys.append(Keyframe(Key(**parts), frame))
        made = planner.inbetween(keys)
        for keyframe, qpos in zip(keys, made.clip.qpos()[frames], strict=True):
            key = keyframe.key
            np.testing.assert_allclose(qpos[g1.ROOT_GROUND], key.position, atol=1e-6)
            assert (
                key.heading is None
                or abs(rotations.wrap_angle(g1.heading(qpos) - key.heading)) < 1e-6
            )
            assert key.pose is None or np.abs(qpos - key.pose)[7:].max() < 1e-6
        assert_smooth(made.clip)


def test_keys_without_a_time_or_a_place_get_them(planner):
    keys = [
        {"pose": "walk_boxing"},
        {"heading": 1.5},
        {"position": [4, 0]},
        {"position": [4, 2], "pose": "idle"},
    ]
    made = planner.inbetween(keys)
    first, _, third, last = made.clip.qpos()[made.frames]
    assert 20 <= made.frames[0] <= 60
    assert np.hypot(*first[:2]) < 1e-6
    assert 4 < (made.frames[2] - made.frames[1]) / 30 < 5
    np.testing.assert_allclose(
        [third[g1.ROOT_GROUND], last[g1.ROOT_GROUND]], [(4, 0), (4, 2)], atol=1e-6
    )
    assert_smooth(made.clip)


def test_a_pose_soon_after_a_place_is_taken_there(planner):
    made = planner.inbetween([{"frame": 40, "position": [-0.3, 0.8]}, {"pose": "walk_wave"}])
    np.testing.assert_allclose(
        made.clip.root_translation[made.frames, ::2], [(-0.3, 0.8)] * 2, atol=1e-6
    )
    assert_smooth(made.clip)


def test_a_first_key_says_where_it_starts(planner):
    made = planner.inbetween(
        [{"frame": 0, "position": [50, 9], "heading": 2}, {"seconds": 2, "position": [51, 8]}]
    )
    np.testing.assert_allclose(
        made.clip.root_translation[[0, 60], ::2], [(50, 9), (51, 8)], atol=1e-6
    )
    assert g1.heading(made.clip.qpos()[0]) == pytest.approx(2)


def test_the_networks_own_answer_ends_near_the_keys(planner, walk):
    gaps = [
        Gap(walk[60:64], [*map(Key.at, walk[96:100])], 10),
        Gap(walk[60:64], [Key(position=(0, 3))]),
    ]
    fixed, free = planner.fill(gaps)
    assert len(fixed) == 40
    assert 0 < metrics.joint_error(fixed.qpos()[-4:], walk[96:100]).mean() < 0.06
    assert np.hypot(*(free.root_translation[-1, ::2] - (0, 3))) < 0.25


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            [{"frame": 0, "position": [0, 0]}, {"seconds": 1, "position": [9, 0]}],
            r"Key 2.* 9\.0 m/s",
        ),
        ([{"seconds": 2, "position": [9, 0]}], "Key 1.* out of this model's reach"),
        ([{"frame": 3, "position": [0, 2], "pose": "idle"}], "Key 1, at frame 3, is 2.00 m on"),
        ([{"frame": 9, "heading": 0}, {"frame": 9, "heading": 1}], "Key 2.* not after"),
        ([{"position": [0, 5]}, {"frame": 20, "heading": 1}], "Key 2 is at frame 20"),
        ([{"frame": 0, "heading": 0}, {"frame": 1, "heading": 3}], "turned by 172°"),
        (
            [{"frame": 0, "pose": "idle"}, {"frame": 1, "pose": "walk_scared"}],
            "faster than its motor",
        ),
        ([{"qpos": [0, 0, 0.3, 1] + [0] * 32}], "below the floor"),
        (
            [{"qpos": [0, 0, 1, 1, 0, 0, 0, 0, 0, 0, -1] + [0] * 25}],
            "left_knee .* beyond its limit",
        ),
        ([{"qpos": [0] * 36, "heading": 1}], "Give it alone"),
        ([{"frame": 5}], "Key 1: A key needs"),
        ([{"frame": 5, "seconds": 1, "heading": 0}], "not both"),
        ([{"frame": 2.5, "heading": 0}], "whole number"),
        ([{"place": [0, 1]}], "no 'place'"),
        ([{"pose": "moonwalk"}], "No style 'moonwalk'"),
        ([], "1 to 20,000"),
        ({"keys": []}, "Keys are a list"),
        ([{"type": "tail"}], "No type 'tail'"),
    ],
)
def test_an_impossible_request_says_why(planner, keys, message):
    with pytest.raises(InputError, match=message):
        planner.inbetween(keys)


@pytest.mark.parametrize(
    "name",
    ["02_multi_text_ee_constraint", "03_full_body_keyframes", "05_root_path", "06_root_waypoints"],
)
def test_kimodos_constraints_are_met(planner, name):
    path = shared(f"data/kimodo/g1/{name}/constraints.json")
    positions = planner.inbetween(json.loads(path.read_text())).clip.positions()
    for constraint in read_constraints(path, g1.SKELETON):
        reached = positions[constraint.frames]
        for joint, places in constraint.positions.items():
            assert np.linalg.norm(reached[:, joint] - places, axis=-1).max() < 0.05
        if not constraint.positions:
            np.testing.assert_allclose(reached[:, 0, ::2], constraint.root_xz, atol=1e-6)
    assert metrics.penetration(positions).max() < 0.04


@pytest.mark.parametrize("later", [3, 20])
def test_a_pose_on_the_spot_keeps_the_heading_before_it(planner, later):
    keys = [{"frame": 60, "heading": 2.5}, {"frame": 60 + later, "pose": "idle"}]
    np.testing.assert_allclose(g1.heading(planner.inbetween(keys).clip.qpos()[60:]), 2.5, atol=0.15)


def test_a_gap_too_short_for_a_step_is_not_skated_across(planner):
    with pytest.raises(InputError, match="out of this model's reach"):
        planner.inbetween([{"frame": 11, "position": [0, 1.8], "pose": "idle"}])


def test_close_keys_of_a_run_are_taken(planner):
    run = planner.agent().play(Command("jog", move=(0, 1), speed=3.0), 120).qpos()
    for start in range(60, 80, 2):
        made = planner.inbetween(keys_of(run[start:], range(0, 40, 10)))
        assert max(made.misses) < 0.3


def test_feet_stay_out_of_the_floor_between_close_keys(planner):
    qpos = captured_walk(100).qpos()
    keys = keys_of(qpos, range(0, 100, 11))
    plain, locked = (planner.inbetween(keys, foot_lock=lock).clip for lock in (False, True))
    assert metrics.penetration(plain.positions()).max() > 0.02
    assert metrics.penetration(locked.positions()).max() < 0.002
    np.testing.assert_allclose(locked.qpos()[::11, 7:], qpos[::11, 7:], atol=1e-6)


def seated(planner):
    pose = planner.styles["idle"].qpos[-1].astype(float)
    pose[[0, 2]] = -0.3, 0.47
    pose[[7, 10, 11, 13, 16, 17]] = -1.45, 1.45, 0, -1.45, 1.45, 0
    return pose


@pytest.mark.parametrize("frames", [3, 20, 50, 120, 3000])
@pytest.mark.parametrize("name", ["seated", "walk_zombie", "stealth_walk"])
def test_equal_keys_hold(planner, name, frames):
    pose = seated(planner) if name == "seated" else planner.styles[name].qpos[0]
    keys = [Keyframe(Key.at(pose), frame) for frame in (60, 60 + frames)]
    assert np.ptp(planner.inbetween(keys).clip.positions()[60:], axis=0).max() < 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_near_keys_move_only_as_far_as_they_differ(planner, seed):
    rng = np.random.default_rng(seed)
    first = seated(planner) if seed % 2 else planner.styles["walk_zombie"].qpos[0].astype(float)
    second = first.copy()
    second[:2] += rng.uniform(-0.02, 0.02, 2) * (1 + seed)
    second[19:] += rng.uniform(-0.1, 0.1, 17)
    keys = [Keyframe(Key.at(first), 60), Keyframe(Key.at(second), 180)]
    positions = planner.inbetween(keys).clip.positions()[60:]
    apart = np.linalg.norm(positions - positions[0], axis=-1)
    assert apart.max() < apart[-1].max() + 0.08
    assert np.ptp(positions[:, 0, 1]) < 0.04


def test_the_shared_seated_keys_hold(planner):
    keys = json.loads(shared("data/failing/equal_keys.json").read_text())
    heights = planner.inbetween(keys).clip.root_translation[75:196, 1]
    np.testing.assert_allclose(heights, 0.47, atol=0.01)


def test_no_frame_between_keys_passes_a_joint_limit(planner, walk):
    for pose in (seated(planner), walk[70], planner.styles["stealth_walk"].qpos[0]):
        keys = [{"frame": 40, "position": [0.6, 0.3], "heading": 2, "pose": pose.tolist()}]
        assert metrics.limit_excess(planner.inbetween(keys).clip.qpos()).max() < 1e-9


@pytest.mark.slow
def test_minutes_of_walking_between_keys_stay_locked(planner):
    assert_smooth(planner.inbetween([{"seconds": 300, "position": [0, 290]}]).clip)
