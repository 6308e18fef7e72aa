"""The controller, the return to the world and playback against NVIDIA's code."""

from dataclasses import replace

import numpy as np
import pytest

from motionserve.inference.request import infer
from motionserve.motion import Clip, features, g1
from motionserve.motion.geometry import rotations
from motionserve.planner.neural import decoding, engine
from support import reference
from support.reference import CASES, assert_same_qpos, recorded_command, recorded_plan


def close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("size", ["small", pytest.param("full", marks=pytest.mark.slow)])
def test_planner_boundaries(recipe_planner, size, name):
    case, recorded = recorded_plan(size, name)
    planner, command = recipe_planner(size), recorded_command(case)
    agent = planner.agent(foot_lock=False)
    agent.set_context(Clip.from_qpos(recorded["context_qpos"]))
    question = engine.build_request([agent.state], [command], planner.styles)

    assert_same_qpos(g1.placed(question.context[0], (0, 0), 0), recorded["canonical_context_qpos"])
    for part, path in zip(("start", "target"), np.split(question.frames.path[0], 2), strict=True):
        close(path[:, :2], recorded[f"spring/{part}_xz"])
        close(rotations.wrap_angle(path[:, 2] - recorded[f"spring/{part}_heading"]), 0, 1e-3)
    key_style = reference.description("style-bank")[recorded["spring/style_index"][0]]["name"]
    assert question.frames.key_styles[0].name == key_style

    targets = recorded["target/joint_positions"], recorded["target/global_rotations"]
    close(question.frames.poses[0, 4:], features.pose_features(*targets))
    close(question.frames.path[0, 4:, :2], recorded["target/root_positions"][:, ::2])
    for key, tolerance in [("global_root", 1e-4), ("local_root", 1e-3), ("poses", 1e-4)]:
        close(question.request[key][0], recorded[f"request/{key}"], tolerance)
        assert question.request[f"has_{key}"][0].tolist() == recorded[f"request/has_{key}"].tolist()

    answer = infer(planner.stages, question.request)
    np.testing.assert_array_equal(answer["codes"], recorded["pose/codes"])
    assert_same_qpos(
        decoding.in_world(decoding.decode(answer)[0], question.context)[0], recorded["raw_qpos"]
    )
    assert_same_qpos(agent.plan(command).clip.qpos(), recorded["qpos"])


@pytest.mark.parametrize("name", ["turn-90", "elbow-crawl", "world-target-behind"])
def test_a_plans_targets_are_the_recorded_ones_in_the_world(recipe_planner, name):
    case, recorded = recorded_plan("small", name)
    agent = recipe_planner("small").agent()
    agent.set_context(recorded["context_qpos"])
    targets = agent.plan(recorded_command(case)).targets.positions()

    canonical = recorded["target/joint_positions"] + recorded["target/root_positions"][:, None]
    first = recorded["context_qpos"][0]
    expected = canonical @ rotations.heading_to_matrix(g1.heading(first)).T
    expected[..., ::2] += first[g1.ROOT_GROUND]
    close(targets, expected)


def test_the_recorded_session(recipe_planner):
    session, recorded = reference.description("session-small"), reference.tensors("session-small")
    agent = recipe_planner("small").agent(foot_lock=False)
    commands = [recorded_command(step) for step in session["script"] for _ in range(step["frames"])]

    played, replans = [], []
    for frame, command in enumerate(commands):
        before = agent.state
        played.append(agent.play(replace(command, seed=frame), 1, replan_on_change=False).qpos())
        if agent.state.plans > before.plans:
            replans.append((frame, command.style, len(agent.playhead.plan)))
            assert_same_qpos(before.advanced(1).playhead.context(), recorded[f"context/{frame}"])

    assert replans == [(r["frame"], r["style"], r["frames"]) for r in session["replans"]]
    assert len(replans) == 14
    assert_same_qpos(np.concatenate(played), recorded["qpos"])
