import functools
import itertools

import numpy as np
import pytest

from motionserve.motion import InputError, g1, metrics
from motionserve.motion.edit.seams import concatenate
from motionserve.motion.geometry import rotations
from motionserve.planner import AgentState, Command
from motionserve.planner.graph import (
    GraphPlanner,
    Source,
    build_graph,
    follow_path,
    random_walk,
    walk_labels,
)
from motionserve.planner.graph.features import features_of
from motionserve.planner.graph.route import Route
from motionserve.planner.graph.search import Search, branch_and_bound
from motionserve.planner.graph.walks import random_route
from motionserve.styles import UnknownStyleError
from support.walks import accelerations, captured_walk, shipped

FORWARD = Command(move=(0, 1))


@pytest.fixture
def agent():
    return shipped().agent()


@pytest.mark.parametrize("foot_lock", [False, True])
def test_it_follows_turns(foot_lock):
    agent, clips = shipped().agent(foot_lock=foot_lock), []
    turns = np.radians([0, 115, -115, *np.random.default_rng(0).uniform(-115, 115, 12)])
    for heading in turns.cumsum():
        clips.append(agent.play(Command(move=(np.sin(heading), np.cos(heading)), speed=0.8), 135))
        x, _, z = clips[-1].root_translation[-1] - clips[-1].root_translation[-31]
        assert abs(rotations.wrap_angle(np.arctan2(x, z) - heading)) < np.radians(20)
        assert np.hypot(x, z) == pytest.approx(0.8, rel=0.35)
    clip = concatenate(clips)
    assert metrics.slide(clip.positions(), 30).mean() < 0.05
    assert accelerations(clip).max() < 100
    assert metrics.limit_excess(clip.qpos()).max() < 1e-9


def test_any_commands_at_any_moment_give_smooth_motion(agent):
    random, clips = np.random.default_rng(1), []
    for _ in range(60):
        style = str(random.choice(shipped().graph.styles))
        move, face = random.uniform(-1, 1, (2, 2))
        command = Command(style, move, face if random.random() < 0.3 else None)
        clips.append(agent.play(command, int(random.integers(1, 50))))
    clip = concatenate(clips)
    assert accelerations(clip).max() < 150
    assert metrics.slide(clip.positions(), 30).mean() < 0.05


def test_it_stops_on_both_feet_and_plans_no_more(agent):
    agent.play(FORWARD, 100)
    plans, clip = agent.plans, agent.play(Command(), 240)
    assert agent.plans == plans + 1 and clip.contacts[-1].all()
    assert np.ptp(clip.root_translation, axis=0).max() < 1
    assert np.ptp(clip.positions()[-30:], axis=0).max() == 0


def test_labels_are_styles(agent):
    for style in ("sneak", "march", "walk"):
        agent.play(Command(style, move=(0, 1)), 180)
        frame = agent.state.memory.route[0]
        assert shipped().graph.labels[shipped().graph.label[frame]] == style
    with pytest.raises(UnknownStyleError, match="march"):
        agent.plan(Command("dance"))


def test_it_backs_up_and_goes_to_a_target(agent):
    clip = agent.play(Command(move=(0, -1), face=(0, 1), speed=0.5), 180)
    assert clip.root_translation[-1, 2] < -1.5 and abs(g1.heading(clip.qpos()[-1])) < 0.4
    clip = agent.play(Command(target=(2, 1, 0)), 420)
    assert np.hypot(*clip.root_translation[-1, ::2] - [2, 1]) < 0.3


def test_it_goes_on_from_a_context_and_resets():
    agent = shipped().agent(foot_lock=False)
    context = captured_walk(4).turned(2.0)
    agent.set_context(context)
    np.testing.assert_allclose(agent.plan(FORWARD).clip[:2].qpos(), context[:2].qpos(), atol=0.01)
    agent.reset()
    assert agent.play(FORWARD, 1).root_translation[0, ::2] == pytest.approx(0, abs=1e-6)
    with pytest.raises(InputError, match="4 frames"):
        agent.set_context(captured_walk(5))


def test_a_stored_state_continues_exactly(agent):
    twin = shipped().agent()
    for command, frames in zip(
        [FORWARD, Command(move=(1, 0)), Command()] * 2, range(3, 30, 5), strict=False
    ):
        twin.state = AgentState.from_bytes(agent.state.to_bytes())
        np.testing.assert_array_equal(twin.plan(command).qpos, agent.plan(command).qpos)
        agent.advance(frames)


def test_an_hour_meets_no_dead_end(agent):
    graph = shipped().graph
    route, frames = random_route(graph, [("", 108_000)], seed=3)
    _, played, since = route.unrolled(graph, frames)
    assert frames == 108_000 and graph.live[played[since >= graph.window]].all()
    assert len(np.unique(played)) > 0.5 * graph.live.sum()


def test_walks_are_seeded_and_keep_to_their_labels(agent):
    graph = shipped().graph
    first, same, other = (random_walk(graph, 5, seed=seed).qpos() for seed in (1, 1, 2))
    assert len(first) == 150 and (first == same).all() and (first != other).any()
    route, frames = random_route(graph, [("sneak", 60), ("march", 90)], seed=0)
    labels = [graph.labels[label] for label in graph.label[route.unrolled(graph, frames)[1]]]
    assert set(labels[:60]) == {"sneak"} and set(labels[-90:]) == {"march"}
    with pytest.raises(UnknownStyleError):
        walk_labels(graph, [("run", 1)])


def test_a_figure_of_eight(agent):
    angles = np.linspace(0, 2 * np.pi, 1000)
    path = np.stack([3 * np.sin(angles), 1.5 * np.sin(2 * angles)], axis=1)
    clip = follow_path(shipped().graph, path)
    gaps = np.linalg.norm(clip.root_translation[:, None, ::2] - path, axis=-1)
    assert gaps.min(axis=1).mean() < 0.2 and gaps.min(axis=0).max() < 0.4
    assert metrics.slide(clip.positions(), 30).mean() < 0.05


def test_branch_and_bound_finds_what_trying_every_way_finds(agent):
    graph = shipped().graph
    start = functools.partial(Search, graph, Route(int(np.flatnonzero(graph.live)[150])), 0j, 1)

    def cost(beam, ticks):
        return (
            np.abs(
                beam.turn * features_of(graph).smooth_ground[beam.frame]
                + beam.shift
                - 0.02j * ticks
            )
            ** 2
        )

    every = start()
    beam = every.levels[0]
    for ticks in itertools.islice(itertools.count(graph.window, graph.window), 3):
        beam = every._branches(beam)
        beam.cost[:] += cost(beam, ticks)
    found = branch_and_bound(start, cost, 3, first_width=1, width=10**6)
    assert len(beam.cost) > 500 and found.best.cost[0] == pytest.approx(beam.cost.min())
    assert len(found.levels[-1].cost) < len(beam.cost) / 2


@pytest.mark.parametrize("style", ["sneak", "march"])
def test_a_label_without_turns_turns_in_a_walk_and_goes_on(agent, style):
    clip = agent.play(Command(style, move=(0, -1)), 360)
    assert clip.root_translation[-1, 2] - clip.root_translation[-120, 2] < -0.8
    assert shipped().graph.frames_of(style)[agent.state.memory.route[0]]
    agent.reset()
    end = agent.play(Command(style, go_to=(-3, 1))).root_translation[-1, ::2]
    assert np.hypot(*end - (-3, 1)) < 0.6


def test_a_goal_that_the_clips_cannot_reach_is_given_up_soon():
    graph, _ = build_graph([Source(captured_walk(150), "ahead", "walk")])
    agent = GraphPlanner(graph).agent(foot_lock=False)
    with pytest.raises(InputError, match=r"has not got there within 1?\d\d s"):
        agent.play(Command(path=[(1.2, 0), (-1.2, 0)] * 2))


def test_a_push_moves_it_and_its_stride_goes_on(agent):
    other = shipped().agent()
    for each in (agent, other):
        each.play(FORWARD, 70)
    agent.push(by=(2, -1))
    moved = agent.play(FORWARD, 40).positions() - other.play(FORWARD, 40).positions()
    np.testing.assert_allclose(moved, np.broadcast_to([2, 0, -1], moved.shape), atol=0.005)


def test_a_random_walk_does_not_pass_walking_off_as_idle():
    with pytest.raises(InputError, match="no clips labelled idle"):
        walk_labels(shipped().graph, [("idle", 2)])
