"""Going to places, along paths and through actions; and being pushed. With the starter model."""

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, g1, metrics
from motionserve.motion.geometry import rotations
from motionserve.planner import AgentState, Command, Planner, Step, action_of, play_script
from motionserve.planner.graph import GraphPlanner
from motionserve.planner.script import parse_script
from motionserve.styles import Style

TURNS = np.linspace(0, 2 * np.pi, 49)
EIGHT = np.stack([1.2 * np.sin(2 * TURNS), 2.5 * np.sin(TURNS)], -1)


@pytest.fixture(scope="module")
def planner():
    return Planner.load("starter", threads=1)


def end_of(clip):
    qpos = clip[-1:].qpos()[0]
    return *qpos[g1.ROOT_GROUND], g1.heading(qpos)


def distances(points, path):
    dense = np.stack(
        [np.interp(np.arange(0, len(path) - 1, 0.02), range(len(path)), c) for c in path.T], -1
    )
    return np.linalg.norm(points[:, None] - dense, axis=-1)


def waving(planner, frames=60):
    qpos = np.tile(planner.styles["walk_wave"].qpos[0].astype(float), (frames, 1))
    qpos[:, 7 + g1.HINGE_NAMES.index("right_elbow")] += 0.4 * np.sin(np.arange(frames) / 4)
    return Clip.from_qpos(g1.placed(qpos, (5, 5), 2.0))


@pytest.mark.parametrize(("foot_lock", "count"), [(True, 200), (False, 40)])
def test_random_targets_are_reached_by_stepping(planner, foot_lock, count):
    rng, slides = np.random.default_rng(0), []
    for radius, way, heading in rng.uniform((0, -np.pi, -np.pi), (5, np.pi, np.pi), (count, 3)):
        x, z = radius * np.sin(way), radius * np.cos(way)
        clip = planner.agent(foot_lock=foot_lock).play(Command(go_to=(x, z, heading)))
        *place, facing = end_of(clip)
        assert np.hypot(place[0] - x, place[1] - z) < 0.05
        assert abs(rotations.wrap_angle(facing - heading)) < np.radians(15)
        assert clip.seconds < radius + 3.5
        slides.append(metrics.slide(clip.positions(), 30).mean())
    assert (max(slides) if foot_lock else np.mean(slides)) < 0.03


@pytest.mark.parametrize("style", ["slow_walk", "walk", "walk_zombie", "jog"])
def test_a_step_walks_at_its_styles_pace_and_then_stands(planner, style):
    agent, pace = planner.agent(), planner.styles[style].speed
    script = [{"seconds": 12, "style": style, "go_to": [0, 6 * pace, 1.0]}]
    clip = play_script(agent, parse_script(script))
    assert len(clip) == 360
    assert np.diff(clip.root_translation[45:105, 2]).mean() * 30 == pytest.approx(pace, rel=0.15)
    assert end_of(clip) == pytest.approx((0, 6 * pace, 1.0), abs=1e-6)
    assert np.ptp(clip.qpos()[-30:], axis=0).max() == 0
    plans = agent.plans
    agent.play(parse_script(script)[0].command, 60)
    assert agent.plans == plans


def test_without_a_heading_it_faces_the_way_it_came(planner):
    assert end_of(planner.agent().play(Command(go_to=(3, 0))))[2] == pytest.approx(
        np.pi / 2, abs=0.25
    )


def test_a_path_that_crosses_itself_is_followed_whole_without_stopping(planner):
    clip = planner.agent().play(Command(path=EIGHT))
    ground = clip.root_translation[:, ::2]
    apart = distances(ground, EIGHT)
    assert apart.min(1).mean() < 0.12
    assert apart.min(0).max() < 0.35
    assert np.hypot(*metrics.travel(clip.qpos(), 30).T)[30:-75].min() > 0.4
    assert end_of(clip)[:2] == pytest.approx(EIGHT[-1], abs=1e-6)


def test_waypoints_are_passed_in_order_even_there_and_back(planner):
    points = np.array([(0, 3), (2, 3), (0, 3), (0, 0.5)])
    ground = (
        planner.agent().play(Command(path=points[:-1], go_to=(0, 0.5, 0))).root_translation[:, ::2]
    )
    for point in points:
        near = np.flatnonzero(np.linalg.norm(ground - point, axis=-1) < 0.45)
        assert near.size, point
        ground = ground[near[0] :]


def test_progress_outlasts_storage_and_a_change_of_style(planner):
    agent = planner.agent()
    agent.play(Command(path=EIGHT), 240)
    behind = agent.playhead.plan.progress
    agent.state = AgentState.from_bytes(agent.state.to_bytes())
    assert agent.plan(Command("walk_zombie", path=EIGHT)).progress >= behind > 4


def test_agents_that_arrive_and_agents_that_walk_share_a_batch(planner):
    commands = [Command(go_to=(0.2, 0.1, 0.5)), Command(move=(1, 0)), Command(go_to=(4, 0))]
    together = planner.plan_many([planner.agent() for _ in commands], commands)
    for plan, command in zip(together, commands, strict=True):
        np.testing.assert_allclose(plan.qpos, planner.agent().plan(command).qpos, atol=1e-3)
    assert [plan.lasts for plan in together] == [None, 16, 16]


def test_the_graph_engine_goes_near_and_stops():
    clip = GraphPlanner.load().agent().play(Command(go_to=(2, 3)))
    assert np.hypot(*np.subtract(end_of(clip)[:2], (2, 3))) < 0.8
    with pytest.raises(InputError, match="needs the networks"):
        GraphPlanner.load().agent().plan(Command(action="walk"))


def test_a_new_speed_does_not_start_a_path_on_the_graph_again():
    agent, path = GraphPlanner.load().agent(), [(0, 0), (0, 12)]
    agent.play(Command(path=path), 240)
    behind = agent.playhead.plan.progress
    assert agent.plan(Command(path=path, speed=0.5)).progress >= behind > 4.5


@pytest.mark.parametrize("before", [Command(), Command(move=(1, 0))], ids=["standing", "walking"])
def test_an_action_is_played_as_it_is_between_two_transitions(planner, before):
    agent, action = planner.agent(), waving(planner)
    walked, played = agent.play(before, 50), agent.act(action)
    hinges, wanted = played.qpos()[:, 7:], action.qpos()[:, 7:]
    start = np.abs(hinges - wanted[0]).max(-1).argmin()
    np.testing.assert_allclose(hinges[start : start + len(wanted)], wanted, atol=1e-5)
    np.testing.assert_allclose(hinges[-1, 12:], planner.styles["idle"].qpos[-1, 19:], atol=1e-5)
    positions = np.concatenate([walked[-4:].positions(), played.positions()])
    assert metrics.acceleration(positions, 30).max() < 70
    assert metrics.slide(positions, 30).mean() < 0.03
    assert np.linalg.norm(played.root_translation[start] - walked.root_translation[-1]) < 0.7


def test_an_action_in_a_timed_step_plays_once(planner, monkeypatch):
    monkeypatch.setitem(
        planner.styles, "wave", Style.from_qpos("wave", [waving(planner).qpos()], speed=0)
    )
    whole, agent = planner.agent().play(Command(action="wave")), planner.agent()
    timed = play_script(agent, [Step(10, Command(action="wave"))])
    np.testing.assert_allclose(timed.qpos()[: len(whole)], whole.qpos(), atol=1e-9)
    assert agent.plans == 2


def test_a_push_moves_the_robot_and_leaves_its_stride_alone(planner):
    pushed, free, ahead = planner.agent(), planner.agent(), Command(move=(0, 1))
    for agent in (pushed, free):
        agent.play(ahead, 70)
    pushed.push((0.5, -0.25))
    ours, theirs = (agent.play(ahead, 60).qpos() for agent in (pushed, free))
    ours[:, g1.ROOT_GROUND] -= (0.5, -0.25)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)

    before = pushed.playhead.context()
    pushed.push(turn=1.0)
    after = pushed.playhead.context()
    np.testing.assert_allclose(after[:, 7:], before[:, 7:])
    np.testing.assert_allclose(after[0, :3], before[0, :3])
    np.testing.assert_allclose(rotations.wrap_angle(g1.heading(after) - g1.heading(before)), 1.0)


def test_a_robot_that_is_pushed_off_its_spot_goes_back(planner):
    agent, command = planner.agent(), Command(go_to=(0, 1, 0))
    agent.play(command)
    agent.push((0.8, 0))
    assert end_of(agent.play(command, 150)) == pytest.approx((0, 1, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"go_to": [1]}, "go_to must be"),
        ({"go_to": [1, float("nan"), 0]}, "go_to must be"),
        ({"go_to": [1, 1], "move": [0, 1]}, "move or go_to, not both"),
        ({"go_to": [1, 1], "style": "idle"}, "stands still"),
        ({"path": []}, "1 to 256 places"),
        ({"path": [[0, 1], [2]]}, "Each place of path"),
        ({"action": 3}, "a style's name"),
        ({"move": [0, 1]}, "seconds"),
        ({"go_to": [1, 1], "single_plan": True}, "seconds"),
        ({"seconds": 1, "single_plan": "yes"}, "true or false"),
    ],
)
def test_a_bad_step_is_refused_by_name(step, message):
    with pytest.raises(InputError, match=message):
        parse_script([step])


@pytest.mark.parametrize("path", [[(0, 3), (0, 0)], [(3, 3), (0, 3), (-3, 3)], [(0, 4), (1, 2)]])
def test_a_path_begins_at_its_first_place_even_if_it_comes_nearer_later(planner, path):
    for agent in (planner.agent(), GraphPlanner.load().agent()):
        ground = agent.play(Command(path=path)).root_translation[:, ::2]
        gaps = np.linalg.norm(ground[:, None] - path, axis=-1)
        assert gaps[:, 0].min() < 0.4 and gaps[-1, -1] < 0.5


def test_a_step_that_is_repeated_is_played_again(planner):
    actor = planner.with_styles([*planner.styles.values(), action_of(waving(planner))])
    for command in (Command(action="action"), Command(path=[(0, 1.5), (0, 0)])):
        qpos = play_script(actor.agent(), [Step(8, command)] * 2).qpos()
        first, second = (np.ptp(half[:, 7:], axis=0).max() for half in np.split(qpos, 2))
        assert second > first / 2 > 0.3
