import json

import numpy as np
import pytest

from motionserve.motion import edit, read_clip, write_clip
from motionserve.motion.geometry import rotations
from motionserve.motion.ik import preset_rig
from motionserve.motion.tracking import trackers_of
from support import cli
from support.motion_files import split_glb
from support.walks import captured_walk, human_walk


@pytest.mark.slow
def test_trackers_become_motion_with_a_graph_of_ones_own(tmp_path):
    walk = human_walk()
    write_clip(walk, tmp_path / "walk.bvh")
    np.savez(tmp_path / "take.npz", **vars(trackers_of(walk, preset_rig("smplx22"))))
    cli.succeeds("postures", "walk.bvh", "-o", "own.npz", cwd=tmp_path)
    flags = ["--skeleton", "smplx22", "--postures", "own.npz", "-o", "out.glb", "--json"]
    report = json.loads(cli.succeeds("ik", "take.npz", *flags, cwd=tmp_path).stdout)
    assert (report["frames"], report["missed_share"]) == (90, 0)
    assert np.abs(read_clip(tmp_path / "out.glb").positions() - walk.positions()).mean() < 0.01
    assert "is the input" in cli.refuses("ik", "take.npz", "-o", "take.npz", cwd=tmp_path)


def test_keypoints_go_onto_the_robot_with_the_pairs_printed(tmp_path):
    np.save(tmp_path / "joints.npy", human_walk().positions())
    printed = cli.succeeds("convert", "joints.npy", "out.csv", "--to", "g1", cwd=tmp_path).stderr
    assert ["left_toe", "left_foot", "left_toe_base"] in [
        line.split() for line in printed.splitlines()
    ]
    assert len(read_clip(tmp_path / "out.csv")) == 134  # 90 frames at 20 FPS, now at 30
    assert "neither a skeleton nor a file" in cli.refuses(
        "plan", "--to", "g2", "-o", "a.bvh", cwd=tmp_path
    )


def test_a_human_clip_becomes_a_style_and_a_plan_goes_onto_a_human(tmp_path):
    write_clip(human_walk(), tmp_path / "walk.bvh")
    cli.succeeds("style", "add", "walk.bvh", "--name", "mine", "--styles", "own", cwd=tmp_path)
    flags = ["--style", "mine", "--styles", "own", "--to", "somaskel30", "-o", "out.npz"]
    cli.succeeds("plan", *flags, cwd=tmp_path)
    clip = read_clip(tmp_path / "out.npz")
    assert clip.skeleton.name == "somaskel30" and clip.root_translation[-1, 2] > 2


@pytest.mark.parametrize("flags", [["--up", "z"], []])
def test_trackers_in_mujocos_axes(tmp_path, flags):
    walk = captured_walk(30)
    take = vars(trackers_of(walk, preset_rig("g1")))
    take["positions"] = take["positions"][..., [2, 0, 1]]
    take["rotations_xyzw"] = take["rotations_xyzw"][..., [2, 0, 1, 3]]
    np.savez(tmp_path / "take.npz", **take)
    cli.succeeds("ik", "take.npz", *flags, "-o", "a.npz", cwd=tmp_path)
    assert np.abs(read_clip(tmp_path / "a.npz").positions() - walk.positions()).mean() < 0.01


def test_a_lost_rotation_is_counted(tmp_path):
    take = vars(trackers_of(captured_walk(30), preset_rig("g1")))
    take["rotations_xyzw"][5:12, 2, 0] = np.nan
    np.savez(tmp_path / "take.npz", **take)
    done = cli.succeeds("ik", "take.npz", "-o", "a.npz", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["trackers"]["left_wrist"]["lost_frames"] == 7


def test_a_character_whose_rest_pose_lies_down_keeps_its_mesh(tmp_path):
    walk = human_walk()[:10]
    lying = np.tile(rotations.axis_angle_to_xyzw(np.array([np.pi / 2, 0, 0])), (22, 1))
    write_clip(edit.rebased(walk, lying), tmp_path / "hero.glb", keep_rest=True)
    np.savez(tmp_path / "take.npz", **vars(trackers_of(walk, preset_rig("smplx22"))))
    cli.succeeds("ik", "take.npz", "--skeleton", "hero.glb", "-o", "a.glb", cwd=tmp_path)
    hero, made = (split_glb((tmp_path / name).read_bytes())[0] for name in ("hero.glb", "a.glb"))
    assert made["nodes"] == hero["nodes"]
    assert np.abs(read_clip(tmp_path / "a.glb").positions() - walk.positions()).mean() < 0.02
