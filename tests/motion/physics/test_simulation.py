import json
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper, save

from motionserve.motion import Clip, FormatError, InputError, MotionServeError, g1, metrics
from motionserve.motion.physics import (
    Reference,
    Shove,
    WbcPolicy,
    clear_qpos,
    lowest_point,
    simulate,
)
from motionserve.motion.physics.plant import Plant
from motionserve.planner import Command
from support import shared
from support.plant import plant_model


class Servo:
    """A second policy: it aims stiff servos at the reference's angles, and does not balance."""

    rate = 100.0
    stiffness, damping = np.full(29, 400.0), np.full(29, 10.0)

    def follow(self, reference):
        return lambda step, qpos, qvel: reference.qpos[step, 7:]


def still(seconds=2, pitch=0):
    qpos = np.zeros((30 * seconds + 1, g1.QPOS_WIDTH))
    qpos[:, 3], qpos[:, 5] = np.cos(np.radians(pitch / 2)), np.sin(np.radians(pitch / 2))
    qpos[:, 22:] = [0, 0.3, 0, 1.4, 0, 0, 0, 0, -0.3, 0, 1.4, 0, 0, 0]
    qpos[:, 2] = -lowest_point(qpos[0], hull=False).height
    return Clip.from_qpos(qpos)


@pytest.fixture(scope="module")
def trace():
    return dict(np.load(shared("data/physics/wbc-trace.npz")))


@pytest.fixture(scope="module")
def policy():
    return WbcPolicy(shared("data/physics/wbc-policy.onnx"))


@pytest.fixture(scope="module")
def walk(starter):
    return clear_qpos(starter.agent().play(Command(move=(0, 1)), 150).qpos(), fps=30)


def test_a_second_policy_stands():
    clip = still()
    simulation = simulate(clip, Servo())
    assert simulation.report.followed
    assert (len(simulation.clip), simulation.clip.fps) == (len(clip), clip.fps)
    assert simulation.clip.contacts.all()
    assert np.abs(simulation.clip.positions() - clip.positions()).max() < 0.05


@pytest.mark.parametrize("force", [(400, 0), (0, -400)])
def test_a_shove_topples_it_the_way_it_pushes(force):
    simulation = simulate(still(3), Servo(), shoves=[Shove(1.0, force)])
    report = json.loads(json.dumps(simulation.report.to_json()))
    assert (report["fell"], report["followed"]) == (True, False)
    assert 1.2 < report["fell_at"] < 2.2
    assert "fell at" in report["reasons"][0]
    assert metrics.limit_excess(simulation.clip.qpos()).max() < 1e-9
    assert simulation.clip.root_translation[-1, ::2] @ force > 0.4 * 400


def test_lying_down_with_the_reference_is_no_fall():
    assert simulate(still(pitch=-90), Servo()).report.followed


def test_heading_error_is_the_turn_between_poses_even_when_lying():
    for pitch in (0, -90, 90):
        pose = still(pitch=pitch).qpos()[:1]
        for turn in (-3, -0.5, 2):
            turned = g1.turned(pose, (0, 0), np.array(turn))
            assert g1.heading_error(turned[0], pose[0]) == pytest.approx(turn)


def test_the_plant_moves_as_the_recorded_one(trace):
    import mujoco

    ours, theirs = Plant(WbcPolicy.stiffness, WbcPolicy.damping), mujoco.MjData(plant_model())
    ours.reset(trace["qpos"][0], trace["qvel"][0])
    theirs.qpos[:], theirs.qvel[:] = trace["qpos"][0], trace["qvel"][0]
    for target in [*trace["target"], *[trace["target"][-1]] * 50]:  # it ends in a fall
        ours.step(target, 4, np.zeros(3))
        theirs.ctrl[:] = target
        mujoco.mj_step(plant_model(), theirs, 4)
    assert theirs.qpos[2] < 0.3
    np.testing.assert_allclose(ours.qpos, theirs.qpos, atol=1e-3)


def test_observations_and_actions_match_the_trace(trace):
    observations, actions = [], []

    class Watched(WbcPolicy):
        def act(self, observation):
            observations.append(observation)
            actions.append(super().act(observation))
            return trace["action"][len(actions) - 1]

    watched = Watched(shared("data/physics/wbc-policy.onnx"), correct_drift=False)
    control = watched.follow(Reference(trace["ref_qpos"], trace["ref_qvel"]))
    targets = [control(step, trace["qpos"][step], trace["qvel"][step]) for step in range(50)]
    np.testing.assert_allclose(observations, trace["obs"], atol=2e-6)
    np.testing.assert_allclose(actions, trace["action"], atol=1e-4)
    np.testing.assert_allclose(targets, trace["target"], atol=1e-5)


def test_a_walk_is_followed_the_same_each_time(policy, walk):
    first, second = (simulate(Clip.from_qpos(walk), policy) for _ in range(2))
    assert first.report.followed
    assert first.report.hinge_error_degrees < 5
    assert first.report == second.report
    assert 0.3 < first.clip.contacts.mean() < 0.8


def test_a_go_to_ends_at_its_goal(policy, starter):
    clip = starter.agent().play(Command(go_to=(2.0, 3.0)))
    end = simulate(clip, policy).clip.root_translation[-1, ::2]
    assert np.linalg.norm(end - (2, 3)) < 0.2


def test_a_light_shove_is_survived(policy, walk):
    assert simulate(Clip.from_qpos(walk), policy, shoves=[Shove(2, (150, 0))]).report.followed


@pytest.mark.parametrize(
    ("fault", "reason"), [("floats", "floated"), ("glides", "step"), ("rushes", "hinges")]
)
def test_an_impossible_reference_is_not_followed(policy, walk, fault, reason):
    qpos = walk.copy()
    if fault == "floats":
        qpos[:, 2] += 0.06
    if fault == "glides":
        qpos[:, 2:] = walk[0, 2:]
    report = simulate(Clip.from_qpos(qpos, fps=90 if fault == "rushes" else 30), policy).report
    assert not report.followed
    assert reason in " ".join(report.reasons)


def test_a_wrong_policy_file_is_refused(tmp_path):
    path = tmp_path / "policy.onnx"
    with pytest.raises(FormatError, match="no policy file"):
        WbcPolicy(path)
    path.write_text("<html>Not Found</html>")
    with pytest.raises(FormatError, match="not an ONNX model"):
        WbcPolicy(path)
    ends = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, 29]) for n in ("obs", "actions")
    ]
    graph = helper.make_graph([helper.make_node("Relu", ["obs"], ["actions"])], "", *zip(ends))
    save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    with pytest.raises(FormatError, match=r"It has obs \[1, 29\]"):
        WbcPolicy(path)


def test_missing_mujoco_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(MotionServeError, match=r"motionserve\[simulate\]"):
        simulate(still(), Servo())


def test_a_policy_that_gives_nan_is_an_error(tmp_path, monkeypatch):
    class Broken(Servo):
        def follow(self, reference):
            return lambda step, qpos, qvel: np.full(29, np.nan)

    monkeypatch.chdir(tmp_path)
    with pytest.raises(MotionServeError, match="unstable"):
        simulate(still(), Broken())
    assert not list(tmp_path.iterdir())


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="two frames"):
        simulate(still()[:1], Servo())
    with pytest.raises(InputError, match="comes after"):
        simulate(still(), Servo(), shoves=[Shove(5, (100, 0))])
    with pytest.raises(InputError, match="force"):
        Shove(1, (np.nan, 0))
    with pytest.raises(InputError, match="starts at 0 s"):
        Shove(-1, (1, 0))
