"""Actions that chain, loop, hold a pose, are pinned, and play on the upper body."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from motionserve.motion import InputError, g1, metrics
from motionserve.motion.geometry.rotations import wrap_angle
from motionserve.motion.quality import judge
from motionserve.planner import AgentState, Command, play_script
from motionserve.planner.actions import builtin_actions
from motionserve.planner.script import parse_script, play_steps
from motionserve.styles import Style

ACTIONS = builtin_actions()
WALK, JOG = ({"seconds": 2, "move": [0, 1], "style": style} for style in ("walk", "jog"))
ARMS = slice(22, None)


def played(planner, *script):
    return play_script(planner.agent(), parse_script(list(script)))


def speeds(qpos):
    """Over the ground, in m/s, through a third of a second."""
    return 3 * np.hypot(*(qpos[10:, :2] - qpos[:-10, :2]).T)


def largest_step(qpos):
    return np.abs(np.diff(qpos[:, 7:], axis=0)).max()


def test_a_dozen_ship_with_keys_of_their_own():
    assert len({action.key for action in ACTIONS.values()}) == len(ACTIONS) >= 12


@pytest.mark.parametrize("name", ACTIONS)
def test_each_plays_between_two_walks_with_no_jump_at_a_seam(starter, name):
    clip, own = played(starter, WALK, {"action": name}, WALK), ACTIONS[name].qpos
    qpos = clip.qpos()
    assert judge(clip).passed, judge(clip).reasons
    windows = sliding_window_view(qpos[:, 7:], len(own), axis=0)
    start = np.abs(windows - own[:, 7:].T).mean((1, 2)).argmin()
    usual = max(largest_step(own), 1.1 * largest_step(qpos[:60]))  # a walk's steps vary
    for seam in (60, start, start + len(own) - 4, start + len(own)):
        assert largest_step(qpos[seam - 4 : seam + 5]) <= usual
    np.testing.assert_allclose(qpos[start:][: len(own) - 4, 7:], own[:-4, 7:], atol=0.1)
    assert qpos[-1, 2] > 0.7


def test_a_running_jump_runs_on(starter):
    qpos = played(starter, JOG, {"action": "running_jump"}, JOG).qpos()
    assert speeds(qpos)[40:].min() > 1.2
    assert qpos[:, 2].max() > 0.95
    assert np.abs(qpos[:, 1]).max() < 0.4, "it keeps its direction"


def test_a_command_that_travels_goes_on_after_its_action_and_does_not_repeat_it(starter):
    qpos = starter.agent().play(Command("jog", (0, 1), action="running_jump"), 240).qpos()
    assert np.count_nonzero(np.diff(qpos[:, 2] > 0.9)) == 2
    assert speeds(qpos)[-1] == pytest.approx(2, abs=0.3)


def test_the_last_action_of_a_script_still_ends_standing(starter):
    qpos = played(starter, JOG, {"action": "running_jump"}).qpos()
    assert speeds(qpos)[-1] < 0.1 and qpos[-1, 2] > 0.74


@pytest.mark.parametrize("name", ["jump", "running_jump"])
@pytest.mark.parametrize("at", [(2, 1, 1.5), (-1, -0.5, -2.5)])
def test_a_pinned_action_begins_on_its_mark(starter, name, at):
    qpos, own = played(starter, {"action": name, "at": at}).qpos(), ACTIONS[name].qpos
    start = np.abs(qpos[:, 7:] - own[0, 7:]).max(-1).argmin()
    assert qpos[start, g1.ROOT_GROUND] == pytest.approx(at[:2], abs=0.01)
    assert abs(wrap_angle(g1.heading(qpos[start]) - at[2])) < 0.3
    assert name == "jump" or speeds(qpos)[start - 15] > 1, "it takes a run-up"


def test_a_loop_goes_round_without_a_stop(starter):
    own = ACTIONS["dance"].qpos
    qpos = played(starter, {"action": "dance", "loop": True, "seconds": 9}).qpos()
    near = np.abs(qpos[:, 7:] - own[30, 7:]).max(-1) < 0.005
    passes = np.flatnonzero(np.diff(near.astype(int)) == 1)
    assert np.diff(passes).tolist() == [len(own)] * (len(passes) - 1) and len(passes) >= 3
    assert largest_step(qpos) <= largest_step(own) + 0.01
    assert np.ptp(qpos[60:, :2], axis=0).max() < 0.4


def test_a_clip_that_ends_low_is_held_and_is_played_backward_to_get_up(starter):
    kneeling = Style.from_qpos("down", [ACTIONS["kneel"].qpos], speed=0)
    planner = starter.with_styles([*starter.styles.values(), kneeling])
    down, walk = play_steps(planner.agent(), parse_script([{"action": "down", "seconds": 5}, WALK]))
    assert np.ptp(down.qpos()[-45:], axis=0).max() < 1e-9 and down.qpos()[-1, 2] < 0.5
    assert np.abs(walk.qpos()[:, 7:] - kneeling.qpos[20, 7:]).max(-1).min() < 0.1
    assert played(planner, {"action": "down", "hold": False}).qpos()[-1, 2] > 0.74


def test_a_gesture_plays_on_the_arms_while_the_legs_walk(starter):
    own = ACTIONS["wave"].qpos
    _, clip, after = play_steps(
        starter.agent(), parse_script([WALK, {"action": "wave", "move": [0, 1]}, WALK])
    )
    qpos = clip.qpos()
    assert len(qpos) == pytest.approx(len(own), abs=4)
    assert speeds(qpos).min() > 0.85
    assert np.abs(qpos[23:-15, ARMS] - own[20 : len(qpos) - 18, ARMS]).mean() < 0.03
    assert metrics.slide(clip.positions(), 30).mean() < 0.02
    assert np.abs(after.qpos()[30:, ARMS].mean(0) - own[50, ARMS]).max() > 0.7


def test_one_who_sits_waves_from_the_seat_and_stands_up_for_anything_else(starter):
    script = [{"action": "sit", "height": 0.4}, {"action": "wave"}, {"seconds": 3}]
    seated, waving, idle = (c.qpos() for c in play_steps(starter.agent(), parse_script(script)))
    assert np.abs(waving[:, :3] - seated[-1, :3]).max() < 0.01
    assert np.ptp(waving[:, ARMS], axis=0).max() > 1
    assert idle[-1, 2] > 0.74


def test_getting_up_is_not_cut_short_by_new_commands(starter):
    agent = starter.agent()
    agent.play(Command(action="sit"), 40)  # on the way down
    moves = [agent.play(Command(move=(np.sin(n), np.cos(n))), 5).qpos() for n in range(24)]
    qpos = np.concatenate(moves)
    assert qpos[:, 2].min() < 0.55 and largest_step(qpos) < 0.45
    assert np.hypot(*np.diff(qpos[qpos[:, 2] < 0.65, :2], axis=0).T).max() < 0.03


@pytest.mark.parametrize(
    "command",
    [
        Command(action="wave", move=(0, 1)),
        Command(action="dance", loop=True),
        Command(action="sit"),
    ],
)
def test_a_stored_state_goes_on_with_its_action(starter, command):
    agent, restored = starter.agent(), starter.agent()
    agent.play(command, 50)
    restored.state = AgentState.from_bytes(agent.state.to_bytes())
    for each in (command, Command(move=(1, 0))):
        np.testing.assert_array_equal(agent.play(each, 70).qpos(), restored.play(each, 70).qpos())


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"seconds": 1, "loop": True}, "Name one in action"),
        ({"action": "dance", "loop": True}, "for how long"),
        ({"action": "dance", "loop": 1, "seconds": 1}, "true or false"),
        ({"action": "wave", "upper_body": True, "at": [0, 0, 0]}, "upper_body or at"),
        ({"action": "sit", "at": [0, 0]}, "at must be"),
        ({"action": "sit", "height": 0.9}, "seats of 0.1 to 0.6 m"),
        ({"action": "bow", "height": 0.4}, "does not sit"),
        ({"action": "wavve"}, "No action or style 'wavve'.*wave"),
    ],
)
def test_a_bad_action_is_refused_by_name(starter, step, message):
    with pytest.raises(InputError, match=message):
        played(starter, step)
