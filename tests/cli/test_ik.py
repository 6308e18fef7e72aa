import json

import numpy as np

from motionserve.motion import read_clip, write_clip
from motionserve.motion.ik import preset_rig
from motionserve.motion.tracking import trackers_of
from support import cli
from support.walks import captured_walk, human_walk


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
    assert len(read_clip(tmp_path / "out.csv")) == 90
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


def test_trackers_with_z_up_are_told_so(tmp_path):
    take = vars(trackers_of(human_walk()[:10], preset_rig("smplx22")))
    np.savez(tmp_path / "take.npz", **take | {"positions": take["positions"][..., [2, 0, 1]]})
    assert "seem to have +Z" in cli.succeeds("ik", "take.npz", "-o", "a.npz", cwd=tmp_path).stderr


def test_trackers_in_mujocos_axes_are_taken_with_a_flag(tmp_path):
    walk = captured_walk(30)
    take = vars(trackers_of(walk, preset_rig("g1")))
    take["positions"] = take["positions"][..., [2, 0, 1]]
    take["rotations_xyzw"] = take["rotations_xyzw"][..., [2, 0, 1, 3]]
    np.savez(tmp_path / "take.npz", **take)
    cli.succeeds("ik", "take.npz", "--up", "z", "-o", "a.npz", cwd=tmp_path)
    assert np.abs(read_clip(tmp_path / "a.npz").positions() - walk.positions()).mean() < 0.01
