from dataclasses import replace

import numpy as np
import pytest

from motionserve.benchmarks.gaits import Footwork, slide, try_gait
from motionserve.inference import Bundle, open_model
from motionserve.inference.bundle import Origin
from motionserve.motion import Clip, InputError, g1, read_clip
from motionserve.motion.physics import (
    LINK_NAMES,
    WbcPolicy,
    link_frames,
    link_heights,
    reach,
    simulate,
)
from motionserve.motion.quality import judge
from motionserve.motion.retarget import retarget
from motionserve.planner import AgentState, Command, Planner, Step, play_script
from motionserve.planner.neural import decoding
from motionserve.styles import builtin_styles, lying_down, read_style, write_style
from motionserve.styles.authoring import author_style
from support import shared

STYLES = {style.name: style for style in builtin_styles()}
UPRIGHT = [name for name, style in STYLES.items() if style.stride and name != "crawl"]


def strides(name, count=5):
    qpos = STYLES[name].stride.qpos
    return np.concatenate([qpos[:-1] + n * (qpos[-1] - qpos[0]) for n in range(count)])


def assert_keeps_footwork(planner, style):
    trial = try_gait(planner, style)
    assert np.less(trial.footwork.errors(Footwork.of(style.qpos)), (0.03, 0.1, 0.05)).all()
    assert trial.turn_error < 8
    assert trial.slide < 0.04
    assert trial.failures == []


@pytest.mark.parametrize("name", ["injured_walk", "run", "skip"])
def test_a_travelling_clip_is_a_gait_with_its_own_footwork(starter, name, tmp_path):
    qpos = strides(name)
    clip = Clip.from_qpos(np.concatenate([qpos[:1].repeat(60, 0), qpos])).turned(2.0)
    authored = author_style("mine", [clip])
    assert "a gait" in authored.outcome
    assert abs(len(authored.style.stride) - len(STYLES[name].stride)) <= 1
    write_style(authored.style, tmp_path / "mine.style")
    stored = read_style(tmp_path / "mine.style")
    np.testing.assert_array_equal(stored.stride.qpos, authored.style.stride.qpos)
    assert_keeps_footwork(starter, stored)


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", ["snu-actions/wd2_slow_2foot_hop.bvh.gz", "kimodo/soma/08_stylized_text/motion.npz"]
)
def test_a_capture_keeps_its_footwork(starter, path):
    clip = retarget(read_clip(shared(f"data/{path}")), "g1")
    assert_keeps_footwork(starter, author_style("mine", [clip]).style)


def test_a_clip_that_glides_or_stays_in_one_place_is_a_posture():
    marching = strides("march", 3)
    gliding, on_the_spot = marching[:1].repeat(len(marching), 0), marching.copy()
    gliding[:, 0], on_the_spot[:, 0] = marching[:, 0], 0
    for qpos in (gliding, on_the_spot):
        assert "a posture" in author_style("mine", [Clip.from_qpos(qpos)]).outcome
    assert author_style("mine", [Clip.from_qpos(marching)], posture=True).style.stride is None


def test_a_backward_clip_walks_backward_unless_it_is_told_where_to_face(starter):
    style = author_style("back", [Clip.from_qpos(strides("walk_carry")[::-1])]).style
    planner = starter.with_styles([*starter.styles.values(), style])
    for face, facing in ((None, -1), ((0, 1), 1)):
        qpos = planner.agent().play(Command("back", (0, 1), face), 120).qpos()
        assert qpos[-1, 0] > 1
        assert np.cos(g1.heading(qpos[-1])) * facing > 0.9


def test_the_injured_one_limps(starter):
    clip = starter.agent().play(Command("injured_walk", (0, 1)), 200)[32:]
    left, right = clip.contacts[:, 1::2].mean(axis=0)
    assert left < 0.75 * right
    assert abs(Footwork.of(clip.qpos()).timing - 0.5) > 0.08


@pytest.mark.parametrize("share", [0.5, 1.4])
def test_other_speeds_keep_the_lift(starter, share):
    speed = share * STYLES["march"].speed
    qpos = starter.agent().play(Command("march", (0, 1), speed=speed), 210).qpos()[60:]
    assert (qpos[-1, 0] - qpos[0, 0]) / 5 == pytest.approx(speed, rel=0.06)
    assert Footwork.of(qpos).errors(Footwork.of(strides("march")))[0] < 0.03


def test_abrupt_steering_and_changes_of_style_pass_the_check(starter):
    rng, agent, parts = np.random.default_rng(1), starter.agent(), []
    for name in rng.permutation([*STYLES]).tolist():
        face = tuple(rng.normal(size=2)) if rng.random() < 0.3 else None
        command = Command(name, tuple(rng.normal(size=2)), face)
        parts.append(agent.play(command, int(rng.choice([4, 25, 60]))).qpos())
    assert judge(Clip.from_qpos(np.concatenate(parts))).reasons == []
    assert slide(np.concatenate(parts)) < 0.04


def test_how_often_it_plans_hardly_matters(starter):
    command, eager = Command("skip", (0, 1)), starter.agent()
    rows = [eager.play(command, 48).qpos()]
    for _ in range(40):
        rows.append(eager.plan(command).qpos[:1])
        eager.advance(1)
    usual = starter.agent().play(command, 88).qpos()
    apart = g1.forward_kinematics(np.concatenate(rows))[0] - g1.forward_kinematics(usual)[0]
    assert np.abs(apart).max() < 0.03


def test_a_stored_state_a_batch_and_a_push_go_on_in_phase(starter):
    commands = [Command("march", (0, 1)), Command(move=(1, 0)), Command("run", (1, 1))]
    agents = [starter.agent(seed, sampling="gumbel") for seed in range(3)]
    for agent, command in zip(agents, commands, strict=True):
        agent.play(command, 37)
    stored = [agent.state.to_bytes() for agent in agents]
    plans = starter.plan_many(agents, commands)
    assert [plan.source for plan in plans] == ["stride", "networks", "stride"]
    alone = starter.agent()
    for data, command, plan in zip(stored, commands, plans, strict=True):
        alone.state = AgentState.from_bytes(data)
        np.testing.assert_allclose(alone.plan(command).qpos, plan.qpos, atol=1e-4)
    alone.state = AgentState.from_bytes(stored[0])
    alone.push((3.0, 0.0))
    np.testing.assert_allclose(
        alone.plan(commands[0]).qpos - 3 * np.eye(36)[1], plans[0].qpos, atol=1e-5
    )


def test_a_gait_needs_nothing_of_the_model_and_parity_ignores_it(starter, recipe_planner):
    command, other = Command("march", (1, 1)), recipe_planner("small").with_styles(STYLES.values())
    ours = starter.with_styles(STYLES.values())
    np.testing.assert_array_equal(*(p.agent().play(command, 40).qpos() for p in (ours, other)))
    posture = starter.with_styles(replace(style, stride=None) for style in STYLES.values())
    np.testing.assert_array_equal(
        *(p.agent(foot_lock=False).plan(command).qpos for p in (ours, posture))
    )


@pytest.mark.parametrize("name", ["run", "walk_zombie", "crawl"])
def test_it_stands_at_a_goal_behind_a_corner(starter, name):
    clip = starter.agent().play(Command(name, path=((0, 2),), go_to=(2, 3, 1.0)))
    end = clip.qpos()[-1]
    np.testing.assert_allclose([end[1], end[0], g1.heading(end)], (2, 3, 1), atol=0.02)
    assert judge(clip).reasons == []
    assert (clip.qpos()[:, 2].min() < 0.3) == (name == "crawl")


def on_all_fours():
    """Diagonal pairs of a hand and a knee take turns, each lifting while it swings forward."""
    pose = min(lying_down()[30:], key=lambda pose: abs(pose[0] - 0.42))
    links = np.array(
        [
            LINK_NAMES.index(f"{s}_{n}_link")
            for n in ("knee", "wrist_yaw")
            for s in ("left", "right")
        ]
    )
    time = np.arange(145) / 36
    qpos = np.tile(pose, (len(time), 1))
    qpos[:, 0], qpos[:, 2] = qpos[:, 0] + 0.3 * time, qpos[:, 2] - 0.01
    qpos[:, 3:7] = np.cos(0.56), 0, np.sin(0.56), 0  # low enough for the hands to reach the floor
    targets = np.tile(link_frames(pose[None])[:, links], (len(time), 1, 1))
    steps, phases = np.divmod(time[:, None] + (0, 0.5, 0.5, 0), 1)
    swing = (phases / 0.4).clip(max=1)
    targets[..., 4] += 0.3 * (steps + (1 - np.cos(np.pi * swing)) / 2 - (0.7, 1.2, 1.2, 0.7))
    targets[..., 6] += 0.04 * np.sin(np.pi * swing) - link_heights(pose)[links]
    return reach(qpos, links, np.zeros((4, 3)), targets, lever=0.15, stiffness=0.02), links


def test_a_crawl_holds_its_hands_and_knees_round_a_bend(starter):
    qpos, links = on_all_fours()
    style = author_style("fours", [Clip.from_qpos(qpos)]).style
    agent, sources, parts = starter.with_styles([*STYLES.values(), style]).agent(), [], []
    for command, frames in [(Command("fours", (0, 1)), 16)] * 6 + [(Command("fours", (1, 1)), 90)]:
        parts.append(agent.play(command, frames).qpos())
        sources.append(agent.playhead.plan.source)
    assert [*dict.fromkeys(sources)] == ["transition", "stride"]
    speeds = np.abs(np.diff(link_frames(parts[-1])[:, links, 4:6] @ (1, 1j), axis=0)) * 30
    assert speeds[:, :2].min(axis=1).mean() < 0.05
    assert speeds[:, 2:].min(axis=1).mean() < 0.05
    parts.append(agent.play(Command(), 90).qpos())
    assert parts[-1][-1, 2] > 0.7
    assert judge(Clip.from_qpos(np.concatenate(parts))).reasons == []


@pytest.mark.parametrize("first", ["walk", "injured_walk"])
def test_a_blend_lies_between_its_styles(starter, first):
    lifts = []
    for weight in (0.1, 0.5, 1):
        command = Command(first, (0, 1), blend="march", blend_weight=weight)
        assert Command.from_json(command.to_json()) == command
        qpos = starter.agent().play(command, 130).qpos()
        assert slide(qpos) < 0.01
        lifts.append(Footwork.of(qpos[30:]).lifts[0])
    assert (np.diff(lifts) > 0.02).all()


def test_two_postures_blend_and_bad_blends_are_refused(starter):
    qpos = starter.agent().play(Command("walk", (0, 1), blend="jog"), 120).qpos()
    assert (qpos[-1, 0] - qpos[-61, 0]) / 2 == pytest.approx(1.5, abs=0.15)
    for fields, message in (
        ({"blend": "crawl"}, "different limbs"),
        ({"blend": "nothing"}, "No style"),
        ({"blend": "run", "blend_weight": 2}, "from 0 to 1"),
        ({"blend_weight": 0.5}, "Name that in blend"),
    ):
        with pytest.raises(InputError, match=message):
            starter.agent().plan(Command("march", (0, 1), **fields))


def test_a_gait_has_its_own_top_speed(starter):
    top = starter.top_speed_in("march").forward
    qpos = starter.agent().play(Command("march", (0, 1), speed=4), 150).qpos()
    assert (qpos[-1, 0] - qpos[-61, 0]) / 2 == pytest.approx(top, rel=0.05)
    assert top < starter.top_speed.forward


@pytest.mark.parametrize("name", ["walk", "march"])
def test_seeds_differ_visibly_under_gumbel_sampling_alone(starter, name):
    def bodies(sampling):
        agents = [starter.agent(seed, sampling=sampling) for seed in range(3)]
        joints = np.array([a.play(Command(name, (0, 1)), 90).positions() for a in agents])
        return joints - joints[:, :, :1]

    drawn, likeliest = bodies("gumbel"), bodies("argmax")
    assert np.linalg.norm(drawn - np.roll(drawn, 1, 0), axis=-1).mean(axis=(1, 2)).min() > 0.01
    np.testing.assert_allclose(likeliest[0], likeliest[1], atol=1e-6)


def test_only_the_released_models_root_is_filtered_and_never_under_parity(starter):
    bundle = Bundle(open_model("starter").folder)
    origin = Origin(layout="gguf", published_weights=True, published_styles=True, files={})
    bundle.manifest = bundle.manifest.model_copy(update={"origin": origin})
    released, command = Planner.load(bundle), Command(move=(0, 1))
    ours, theirs = (
        [p.agent(foot_lock=lock).plan(command).qpos for lock in (False, True)]
        for p in (starter, released)
    )
    np.testing.assert_array_equal(ours[0], theirs[0])
    expected = np.convolve(ours[1][:, 0], decoding._ROOT_TAPS, "same")
    np.testing.assert_allclose(theirs[1][7:-3, 0], expected[7:-3], atol=1e-5)
    assert np.abs(theirs[1] - ours[1])[:, 0].max() > 1e-5


@pytest.mark.slow
def test_the_robot_stays_up_in_every_gait_on_its_feet(starter):
    policy = WbcPolicy(shared("data/physics/wbc-policy.onnx"))
    for name in UPRIGHT:
        steps = [Step(3, Command(name, (0, 1))), Step(2, Command(name, (1, 0))), Step(2, Command())]
        assert not simulate(play_script(starter.agent(), steps), policy).report.fell, name
