"""Small generated files under the names by which the manual refers to its reader's own."""

import json

import numpy as np

from motionserve.motion import Clip, write_clip
from motionserve.motion.ik import preset_rig
from motionserve.motion.retarget import retarget
from motionserve.motion.tracking import trackers_of
from motionserve.planner import Command
from support.motion_files import join_glb, split_glb
from support.walks import captured_walk, human_walk, shipped


def write_samples(folder):
    robot, human = captured_walk(), human_walk()
    on_the_spot = robot.qpos()[:30]
    on_the_spot[:, :2] = 0
    clips = {
        "walk.bvh capture.bvh captures/walk_01.bvh hero.glb takes/capture.bvh": human,
        "walk.npz motion.npz takes/walk.npz": robot,
        "dance_60hz.csv": robot[:30],
        "avatar.vrm wave.vrma": retarget(human[:30], "vrm"),
        "press.bvh": retarget(shipped().agent().play(Command(), 30), "smplx22"),
        "takes/on_the_spot.glb": Clip.from_qpos(on_the_spot),
        "clips/walk/walk.npz": captured_walk(240),
        "clips/sneak/sneak.npz": shipped().agent().play(Command("sneak", move=(0, 1)), 300)[60:],
    }
    for names, clip in clips.items():
        for name in names.split():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_clip(clip, folder / name)
    gltf, binary = split_glb((folder / "hero.glb").read_bytes())
    gltf["animations"] = [gltf["animations"][0] | {"name": name} for name in ("walk", "patrol")]
    (folder / "knight.glb").write_bytes(join_glb(gltf, binary))
    write_clip(human, folder / "02_01_poses.npz", dialect="amass")
    np.save(folder / "joints.npy", human.positions())
    np.savez(folder / "trackers.npz", **vars(trackers_of(human[:30], preset_rig("smplx22"))))

    script = [{"seconds": 1, "move": [0, 1]}]
    waypoint = {"type": "root2d", "frame_indices": [90], "smooth_root_2d": [[0, 3]]}
    for name, value in {"take.json": script, "constraints.json": [waypoint]}.items():
        (folder / name).write_text(json.dumps(value))
