import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motionserve.motion import Clip, FormatError, InputError, g1, metrics
from motionserve.motion.geometry import rotations
from motionserve.planner import Agent, AgentState, Command
from motionserve.planner.neural import engine
from motionserve.styles import UnknownStyleError

FORWARD = Command(move=(0, 1))


def walking(planner, **options):
    agent = planner.agent(**options)
    agent.play(FORWARD, 40)
    return agent


def spring_path(planner, command):
    return engine.build_request([planner.agent().state], [command], planner.styles).frames


def test_a_plan_has_what_the_interface_promises(starter):
    plan = starter.agent().plan(Command(style="walk", move=(0, 1), face=(1, 0)))
    frames = len(plan)
    assert frames % 4 == 0 and 24 <= frames <= 44
    assert plan.clip.local_rotation_xyzw.shape == (frames, 34, 4)
    assert plan.clip.contacts.shape == (frames, 4)
    assert plan.clip.fps == 30
    assert len(plan.targets) == 4
    np.testing.assert_allclose(plan.clip.qpos()[:, :3], plan.qpos[:, :3])
    with pytest.raises(ValueError, match="read-only"):
        plan.qpos[0] = 0


@pytest.mark.parametrize("tokens", [6, 13, 16])
def test_durations_fix_the_length(starter, tokens):
    assert len(starter.agent().plan(Command(move=(0, 1), durations=[tokens]))) == 4 * tokens


@given(st.floats(-np.pi, np.pi), st.floats(-500, 500), st.floats(-500, 500))
def test_a_plan_does_not_depend_on_where_the_robot_is(starter, angle, x, z):
    context = walking(starter).playhead.context()
    here, there = starter.agent(), starter.agent()
    here.set_context(context)
    there.set_context(g1.turned(context, (x, z), np.array(angle)))
    move, face = np.array([[0.3, 0.9], [-0.6, 0.8]])
    plan = here.plan(Command(move=move, face=face))
    move, face = rotations.turn_ground(np.array([move, face]), angle)
    moved = there.plan(Command(move=move, face=face))
    np.testing.assert_allclose(moved.qpos, g1.turned(plan.qpos, (x, z), np.array(angle)), atol=1e-3)


def test_the_length_of_move_scales_the_goal_up_to_ten_metres(starter):
    def reach(**fields):
        return spring_path(starter, Command(**fields)).path[0, -1, 1]

    assert reach(move=(0, 0.5)) == pytest.approx(reach(move=(0, 1)) / 2)
    assert reach(move=(0, 2)) == reach(move=(0, 1))
    assert reach(target=(0, 5000, 0)) == pytest.approx(reach(move=(0, 1), speed=5))


def test_idle_covers_no_ground_when_it_is_nearly_still(starter):
    np.testing.assert_allclose(
        spring_path(starter, Command("idle", move=(0, 1))).path, 0, atol=1e-6
    )


def test_a_targets_heading_is_reached_the_short_way_round(starter):
    wound, plain = (
        spring_path(starter, Command(target=(0, 1, h))) for h in (2 * np.pi - 0.5, -0.5)
    )
    np.testing.assert_allclose(wound.path, plain.path, atol=1e-9)
    assert -0.5 < wound.path[0, -1, 2] < -0.45


@pytest.mark.parametrize(
    ("style", "move", "expected"),
    [
        ("walk", (1, 0), "walk_left"),
        ("slow_walk", (-1, 0.2), "walk_right"),
        ("walk", (0, -1), "walk"),
        ("walk_zombie", (1, 0), "walk_zombie"),
    ],
)
def test_only_plain_walks_borrow_side_steps(starter, style, move, expected):
    frames = spring_path(starter, Command(style, move=move, face=(0, 1)))
    assert frames.key_styles[0].name == expected


def test_without_a_facing_a_standing_robot_keeps_its_heading(starter):
    agent = starter.agent()
    agent.set_context(g1.placed(agent.playhead.context(), (3, 4), 2.5))
    assert g1.heading(agent.plan(Command()).qpos[-1]) == pytest.approx(2.5, abs=0.1)


def test_gumbel_sampling_follows_each_agents_own_seed(starter):
    def codes(seed, interleaved=False):
        agent, other, drawn = starter.agent(seed, sampling="gumbel"), starter.agent(9), []
        for _ in range(2):
            request = engine.build_request([agent.state], [FORWARD], starter.styles).request
            drawn.append(request["noise_seed"].item())
            assert request["temperature"] == 1
            agent.plan(FORWARD)
            if interleaved:
                other.plan(FORWARD)
        return drawn

    assert codes(1) == codes(1, interleaved=True)
    assert len({*codes(1), *codes(2)}) == 4
    motions = [walking(starter, seed=s, sampling="gumbel").playhead.plan.qpos for s in (1, 1, 2)]
    assert np.array_equal(motions[0], motions[1])
    assert not np.array_equal(motions[0], motions[2])


def test_reset_starts_over(starter):
    agent = starter.agent(3, sampling="gumbel")
    first = agent.play(FORWARD, 50).qpos()
    agent.reset()
    np.testing.assert_array_equal(agent.play(FORWARD, 50).qpos(), first)


def test_stored_state_continues_exactly(starter):
    agent = walking(starter, seed=2**64 - 1, sampling="gumbel", foot_lock=False)
    twin = Agent(starter, AgentState.from_bytes(agent.state.to_bytes()))
    np.testing.assert_array_equal(twin.play(FORWARD, 40).qpos(), agent.play(FORWARD, 40).qpos())
    with pytest.raises(FormatError, match="format 1 to 2"):
        AgentState.from_bytes(agent.state.to_bytes().replace(b'"version":2', b'"version":3'))


def test_plan_many_gives_what_plan_gives(starter):
    def crowd():
        kinds = [{}, {"foot_lock": False}, {"sampling": "gumbel"}]
        return [starter.agent(seed, **kinds[seed % 3]) for seed in range(40)]

    names = list(starter.styles)
    commands = [
        Command(names[i % len(names)], move=(np.sin(i), np.cos(i)), durations=[6 + i % 11])
        for i in range(40)
    ]
    for together, agent, command in zip(
        starter.plan_many(crowd(), commands), crowd(), commands, strict=True
    ):
        np.testing.assert_allclose(together.qpos, agent.plan(command).qpos, atol=1e-4)
    assert starter.plan_many([], []) == []


def test_a_refused_command_changes_no_agent(starter):
    agents = [starter.agent() for _ in range(40)]
    with pytest.raises(UnknownStyleError, match=r"No style 'moonwalk'.*walk"):
        starter.plan_many(agents, [FORWARD] * 39 + [Command("moonwalk")])
    assert all(agent.state.plans == 0 for agent in agents)
    with pytest.raises(InputError, match="only once"):
        starter.plan_many([agents[0]] * 2, [FORWARD] * 2)


def test_playback_keeps_the_cadence_and_rests(starter):
    agent = starter.agent()
    assert len(agent.play(FORWARD, 100)) == 100
    assert agent.state.plans == 7  # at frames 0, 16, ..., 96
    stop = agent.play(Command(), 300).qpos()
    assert agent.state.plans == 8
    assert (stop[64:] == stop[-1]).all()


def test_playing_in_pieces_is_playing_at_once(starter):
    agent = starter.agent()
    pieces = np.concatenate([agent.play(FORWARD, n).qpos() for n in (1, 15, 16, 7, 31)])
    np.testing.assert_allclose(pieces, starter.agent().play(FORWARD, 70).qpos(), atol=1e-12)


def test_a_short_buffer_is_replanned_at_its_last_frame(starter):
    agent = starter.agent()
    agent.set_context(agent.playhead.context())
    agent.play(FORWARD, 2, replan_on_change=False)
    assert agent.state.plans == 0
    agent.play(FORWARD, 1, replan_on_change=False)
    assert agent.state.plans == 1


def test_foot_locking_cuts_slide_and_leaves_the_root_alone(starter):
    def tour(foot_lock):
        agent = starter.agent(foot_lock=foot_lock)
        turns = [Command(move=(np.sin(a), np.cos(a))) for a in (0, 1.5, -0.5, 2.5)]
        return np.concatenate([agent.play(command, 45).positions() for command in turns])

    locked, free = tour(True), tour(False)
    assert metrics.slide(locked, 30).mean() < 0.7 * metrics.slide(free, 30).mean()
    assert metrics.penetration(locked).max() < 0.005
    locked, free = (starter.agent(foot_lock=lock).plan(FORWARD).qpos for lock in (True, False))
    np.testing.assert_array_equal(locked[:, :7], free[:, :7])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda qpos: qpos[:3], "4 frames, not 3"),
        (lambda qpos: qpos[:, :35], r"shape \[frames, 36\]"),
        (lambda qpos: qpos * np.nan, "NaN"),
        (lambda qpos: qpos * np.r_[[100] * 3, [1] * 33], "metres"),
        (lambda qpos: qpos * np.r_[[1] * 7, [57] * 29], "radians"),
        (lambda qpos: qpos + np.eye(4, 36) * [[5], [0], [0], [0]], "m/s"),
        (lambda qpos: Clip.from_qpos(qpos, fps=120), "30 FPS"),
    ],
)
def test_a_bad_context_is_refused(starter, spoil, message):
    agent = starter.agent()
    before = agent.state
    with pytest.raises(InputError, match=message):
        agent.set_context(spoil(agent.playhead.context()))
    assert agent.state is before


def test_bad_options_are_refused(starter):
    with pytest.raises(InputError, match="argmax, gumbel"):
        starter.agent(sampling="greedy")
    with pytest.raises(InputError, match="precision"):
        type(starter).load(precision="int4")
    for frames in (-1, 1.5, None):
        with pytest.raises(InputError, match="whole number"):
            starter.agent().advance(frames)
