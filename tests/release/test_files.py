"""The files that version 0.1.0 wrote open whole."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from motionserve.core import FormatError
from motionserve.inference import open_model
from motionserve.motion import metrics, read_clip
from motionserve.motion.formats.plan_annotations import PlanAnnotations
from motionserve.motion.ik import Fixed, preset_rig, read_rig
from motionserve.motion.retarget import read_pairs
from motionserve.motion.skeletons import named_skeleton
from motionserve.motion.tracking import read_posture_graph
from motionserve.planner import Command, Planner
from motionserve.planner.graph import GraphPlanner, random_walk, read_graph
from motionserve.styles import read_style
from motionserve.training.data.corpus import load_corpus
from motionserve.training.recipe import Recipe
from support import cli


def test_a_planned_clip(data, expected):
    clip = read_clip(data / "planned.npz")
    assert (clip.skeleton.name, clip.fps) == ("g1skel34", 30)
    assert_allclose(clip.qpos(), expected["planned.qpos"], atol=1e-5)
    assert_array_equal(clip.contacts, expected["planned.contacts"])
    plans = PlanAnnotations.read(data / "planned.npz")
    assert plans.styles == ["walk_zombie"] * 2
    assert_allclose(plans.seconds, [0, 16 / 30])
    assert plans.targets.shape == (2, 4, 36)


def test_a_clip_with_animated_bones_and_bone_ends(data, expected):
    clip = read_clip(data / "human.npz")
    assert (clip.skeleton.name, clip.fps) == ("smplx22", 50)
    assert_allclose(clip.positions(), expected["human.positions"], atol=1e-5)
    for name in ("local_rotation_xyzw", "local_translation", "bone_ends"):
        assert_allclose(getattr(clip, name), expected[f"human.{name}"], atol=1e-6)


def test_a_style(data, expected):
    style = read_style(data / "carry.style")
    assert (style.name, style.speed, style.key) == ("carry", 0.7, "c")
    assert (style.durations, style.clip_starts) == ((6, 8, 10), (0, 4))
    assert (style.description, style.source_sha256) == ("Tragen, 運ぶ", ("ab" * 32, "cd" * 32))
    for name in ("positions", "headings", "track", "qpos"):
        assert_allclose(getattr(style, name), expected[f"style.{name}"], atol=1e-5)


def test_a_model_bundle(data, expected):
    bundle = open_model(data / "tiny")
    assert (bundle.manifest.name, bundle.manifest.licence) == ("tiny", "Apache-2.0")
    assert bundle.identity == expected["bundle"]["identity"]  # stored sessions name it
    assert {style.name: style.speed for style in bundle.styles} == {"idle": 0, "walk": 0.9}
    plan = Planner.load(data / "tiny").agent(foot_lock=False).plan(Command(move=(0, 1), seed=1))
    assert_allclose(plan.clip.qpos()[:, :3], expected["bundle.root"], atol=1e-3)


def test_a_motion_graph(data, expected):
    path = data / "walks.graph"
    report = json.loads(cli.succeeds("inspect", path, "--json").stdout)
    for name in ("skeleton", "clips", "seconds", "transitions", "threshold", "window"):
        assert report[name] == expected["graph"][name]
    for label, stored in zip(report["labels"], expected["graph"]["labels"], strict=True):
        assert stored.items() <= label.items()
    walk = random_walk(read_graph(path), 6, seed=3)
    # The arms are moved clear of the hips.
    assert_allclose(walk.qpos()[::10, :22], expected["graph.walk"][:, :22], atol=1e-3)
    assert_allclose(walk.qpos()[::10], expected["graph.walk"], atol=0.05)
    stroll = GraphPlanner.load(path).agent().play(Command("stroll", move=(0, 1)), frames=90)
    assert stroll.root_translation[-1, 2] > 1


def test_a_posture_graph(data, expected):
    graph = read_posture_graph(data / "postures.npz")
    assert graph.credit == "the starter model"
    assert_allclose(graph.postures, expected["postures.postures"], atol=1e-6)
    assert_array_equal(graph.edges, expected["postures.edges"])


def test_a_rig_file(data):
    rig, preset = read_rig(data / "rig.toml", named_skeleton("smplx22")), preset_rig("smplx22")
    assert_allclose(np.degrees(rig.limits["left_knee"].range), [0, 20])
    assert_allclose(np.degrees(rig.limits["neck"].twist), [-60, 60])
    assert_allclose(np.degrees(rig.limits["right_knee"].bend), [0, 140])
    assert isinstance(rig.limits["left_collar"], Fixed)
    assert list(rig.groups["left_leg"]) == ["left_hip", "left_knee"]
    assert rig.stiffness == dict(preset.stiffness) | {"spine1": 5}
    assert rig.parts == dict(preset.parts) | {"chest": "spine2"}


def test_a_pairs_file(data):
    pairs = read_pairs(data / "pairs.toml")
    assert pairs.source == {"chest": "spine2", "head": ""}
    assert pairs.target == {"left_wrist": "LeftHand"}


def test_a_cached_take_is_made_again_or_else_still_serves(data, expected, monkeypatch):
    def refuse(path):
        raise FormatError("It is cut off.")

    monkeypatch.setenv("MOTIONSERVE_CACHE_DIR", str(data))
    for read in (refuse, read_clip):
        (take,) = load_corpus([data / "capture.npz"], read=read).training
        assert metrics.joint_error(take.qpos, expected["take.qpos"]).mean() < 0.01
        (made,) = data.glob("takes-v2/*.npy")
        made.unlink()
    assert len(list(data.glob("takes-v1/*.npy"))) == 1


def test_a_training_checkpoint_resumes(data, expected):
    pytest.importorskip("torch")
    from motionserve.training.trainer import train

    packed = (data / "tiny.checkpoint.gz").read_bytes()
    (data / "resumed.checkpoint").write_bytes(gzip.decompress(packed))
    steps, recipe = [], Recipe.model_validate(expected["recipe"])
    trained = train(data / "resumed", recipe, on_step=lambda progress: steps.append(progress.step))
    assert steps == [3, 4]
    for name, losses in expected["losses"].items():
        assert_allclose(trained.losses[name][:2], losses[:2], rtol=1e-6)
    uninterrupted = open_model(data / "tiny").weights("vq")
    for name, weights in trained.bundle.weights("vq").items():
        assert_allclose(weights, uninterrupted[name], atol=2e-3)


def test_a_run_from_the_first_starter_goes_on_from_todays_with_its_own_statistics(data, expected):
    pytest.importorskip("torch")
    from motionserve.training.checkpoint import read_checkpoint

    (path := data / "first").write_bytes(
        gzip.decompress((data / "tiny.checkpoint.gz").read_bytes())
    )
    scratch = read_checkpoint(path, Recipe.model_validate(expected["recipe"]))
    tuning, captures = replace(scratch, data="a" * 16 + "68a81fd04267097c"), "b" * 16
    assert tuning.is_of(captures + open_model("starter").identity)
    assert not tuning.is_of(captures + open_model(data / "tiny").identity)
    assert scratch.feature_statistics() is None
    assert tuning.feature_statistics().mean.shape == (418,)
