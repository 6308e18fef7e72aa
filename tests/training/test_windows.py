import numpy as np
import pytest

from motionserve.motion import features, g1
from motionserve.planner import AgentState, Command
from motionserve.planner.neural import engine
from motionserve.styles import StyleLibrary
from motionserve.styles.builtin import builtin_styles
from motionserve.training.data.sampler import WindowSampler, _commands
from motionserve.training.data.windows import feature_statistics, inbetween_windows, steered_windows


@pytest.fixture(scope="module")
def batches():
    return WindowSampler()(np.random.default_rng(0), 12)


def test_the_same_random_state_gives_the_same_windows(batches):
    again = WindowSampler()(np.random.default_rng(0), 12)
    for ours, theirs in zip(batches, again, strict=True):
        np.testing.assert_array_equal(ours.qpos, theirs.qpos)
        np.testing.assert_array_equal(ours.request["poses"], theirs.request["poses"])


def test_windows_have_several_lengths_and_start_at_the_origin(batches):
    assert len({batch.tokens for batch in batches}) > 2
    for batch in batches:
        assert batch.weights.shape == batch.qpos.shape[:2] == (12, 4 * batch.tokens)
        np.testing.assert_allclose(batch.qpos[:, 0, :2], 0, atol=1e-9)
        np.testing.assert_allclose(g1.heading(batch.qpos[:, 0]), 0, atol=1e-6)


def test_a_steered_window_asks_what_the_planner_would(batches):
    styles, qpos = StyleLibrary(builtin_styles()), batches[0].qpos[:2]
    keys = np.array([styles["walk_boxing"].qpos, styles["idle"].qpos])
    stop = Command("idle", face=(1, -1))
    ours = steered_windows(qpos, [Command("walk", (0.6, 0.3), (0, 1)), stop], keys).request

    standing = AgentState.initial(engine.NeuralEngine(styles).standing, foot_lock=False)
    states = [standing.with_context(window[:4]) for window in qpos]
    theirs = engine.build_request(
        states, [Command("walk_boxing", (0.6, 0.3), (0, 1)), stop], styles
    ).request
    for name in ours.keys() - {"allowed_tokens", "noise_seed"}:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-5, err_msg=name)


def test_commands_ask_for_the_walkers_velocity_with_a_move_of_at_most_one():
    velocity = np.array([0.3, 2.2j, -3 + 4j])
    for command, wanted in zip(
        _commands(np.random.default_rng(0), velocity, np.zeros(3)), velocity, strict=True
    ):
        assert np.hypot(*command.move) < 1 + 1e-9
        assert command.speed * complex(*command.move[::-1]) == pytest.approx(wanted)


def test_an_inbetween_ends_on_its_own_last_frames(batches):
    qpos = np.concatenate([batch.qpos for batch in batches if batch.tokens == 11])
    request = inbetween_windows(np.random.default_rng(0), qpos).request
    positions, world = g1.forward_kinematics(qpos[:, -4:])
    np.testing.assert_allclose(request["global_root"][:, 4:, :3], positions[:, :, 0], atol=1e-5)
    poses = features.pose_features(positions, world)
    np.testing.assert_allclose(request["poses"][:, 4:], poses, atol=1e-5)
    assert request["has_poses"][:, :4].all()
    assert set(request["has_poses"][:, 4:].sum(1)) == {0, 1, 2, 3, 4}


def test_no_request_is_far_outside_the_statistics(batches):
    poses = feature_statistics(batches)[features.DUAL.columns(features.POSE)]
    assert max(np.abs(poses.normalize(batch.request["poses"])).max() for batch in batches) < 15
