"""What a command asks for is what comes out, on either engine."""

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, g1, metrics
from motionserve.planner import AgentState, Command, Step, play_script
from support.walks import shipped


@pytest.fixture(params=["neural", "graph"])
def planner(request, starter):
    return starter if request.param == "neural" else shipped()


def steady_speed(agent, command):
    ground = agent.play(command, 210).root_translation[:, ::2]
    return np.linalg.norm(ground[-1] - ground[-91]) / 3


@pytest.mark.parametrize(
    "way", [{"move": (0, 1)}, {"go_to": (0, 5)}, {"path": [(3, 3), (0, 5)]}, {"target": (0, 5, 0)}]
)
def test_a_speed_of_zero_stands(planner, way):
    ground = planner.agent().play(Command(speed=0, **way), 120).root_translation[:, ::2]
    assert np.ptp(ground, axis=0).max() < 0.15


def test_a_speed_of_zero_brings_a_walk_to_a_stand(planner):
    agent = planner.agent()
    assert steady_speed(agent, Command(move=(0, 1))) > 0.6
    assert steady_speed(agent, Command(move=(0, 1), speed=0)) < 0.03


@pytest.mark.parametrize("move", [(1, 1), (0, 10), (-3, 4)])
def test_a_long_move_does_not_exceed_the_speed(planner, move):
    unit = Command(move=move / np.linalg.norm(move), speed=0.6)
    speed = steady_speed(planner.agent(), Command(move=move, speed=0.6))
    assert speed == pytest.approx(steady_speed(planner.agent(), unit), abs=0.01)
    assert speed < 0.72


def test_a_target_is_approached_no_faster_than_the_speed(starter):
    assert steady_speed(starter.agent(), Command(target=(0, 50, 0), speed=0.4)) < 0.45


@pytest.mark.parametrize("style", ["walk", "jog", "walk_zombie"])
def test_a_face_without_a_move_turns_on_the_spot(starter, style):
    qpos = starter.agent().play(Command(style, face=(1, 0)), 240).qpos()
    assert np.abs(qpos[:, :2]).max() < 0.1
    assert g1.heading(qpos[-1]) == pytest.approx(np.pi / 2, abs=0.1)


def test_no_plan_passes_a_joint_limit(starter):
    rng, agents = np.random.default_rng(0), [starter.agent(seed) for seed in range(25)]
    for _ in range(20):
        commands = []
        for move, face, place in rng.uniform(-1, 1, (len(agents), 3, 2)):
            way = {"go_to": place} if rng.random() < 0.2 else {"move": move, "face": face}
            style = str(rng.choice([name for name in starter.styles if name != "idle"]))
            commands.append(Command(style, speed=rng.uniform(0, 3), **way))
        for agent, plan in zip(agents, starter.plan_many(agents, commands), strict=True):
            assert not metrics.limit_excess(plan.qpos.astype(np.float32)).any()
            agent.advance(int(rng.integers(1, 17)))


def test_nor_does_an_action_or_a_context_that_did(starter):
    agent = starter.agent()
    qpos = np.tile(agent.playhead.context()[0], (20, 1))
    qpos[:, -1] = g1.HINGE_LIMITS[-1, 1] + 0.2
    assert not metrics.limit_excess(agent.act(Clip.from_qpos(qpos)).qpos()).any()
    agent.set_context(qpos[:4])
    assert not metrics.limit_excess(agent.plan(Command(move=(0, 1))).qpos).any()


def test_the_top_speed_is_what_a_command_for_more_gets(starter):
    for top, move in zip(starter.top_speed, [(0, 1), (0, -1), (1, 0)], strict=True):
        reached = steady_speed(starter.agent(), Command(move=move, face=(0, 1), speed=5))
        assert top == pytest.approx(reached, rel=0.1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (Command(go_to=(0, 99_000)), "the limit is 3,600 s"),
        (Command(go_to=(0, 200), speed=0.05), "takes 4,000 s"),
        (Command(path=[(0, 900), (0, 0)] * 3), "the limit is 3,600 s"),
        (Command(go_to=(0, 1), speed=0), "never arrives"),
    ],
)
def test_a_goal_over_an_hour_away_is_refused_at_once(planner, command, message, monkeypatch):
    agent, asked, plan = planner.agent(), [], planner.engine.plan
    monkeypatch.setattr(planner.engine, "plan", lambda *both: asked.append(both) or plan(*both))
    before = agent.state
    with pytest.raises(InputError, match=message):
        agent.play(command)
    assert len(asked) <= 1
    assert agent.state is before


def test_the_hour_is_for_a_whole_script(starter):
    steps = [Step(3590, Command()), Step(None, Command(go_to=(0, 30)))]
    with pytest.raises(InputError, match="the limit is 10 s"):
        play_script(starter.agent(), steps)


def test_a_speed_of_zero_is_still_zero_after_storage(starter):
    agent = starter.agent()
    agent.plan(Command(move=(0, 1), speed=0))
    assert AgentState.from_bytes(agent.state.to_bytes()).playhead.plan.command.speed == 0
