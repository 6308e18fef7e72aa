"""What the G1 lacks is kept between two humans: neck, head and fingers."""

import json
from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import read_clip, write_clip
from motionserve.motion.edit import at_rest
from motionserve.motion.formats import read_figure
from motionserve.motion.geometry import rotations
from motionserve.motion.geometry.directions import vector_angle
from motionserve.motion.humanoid import find_fingers, find_humanoid
from motionserve.motion.retarget import retarget
from motionserve.motion.skeletons import named_skeleton
from support import cli, shared
from support.poses import renamed
from support.walks import human_walk

SOMA = named_skeleton("somaskel77")


def pointing(frames=30):
    """A walk that points with its left index finger, bends its neck and turns its head."""
    walk = human_walk("somaskel77", frames)
    local, share = walk.local_rotation_xyzw.copy(), np.linspace(0, 1, frames)[:, None]
    turns = {f"LeftHand{f}{n}": (0, 0, -1.0) for f in ("Middle", "Ring", "Pinky") for n in (2, 3)}
    for name, turn in (turns | {"Neck1": (0.5, 0, 0), "Head": (0, 0.7, 0)}).items():
        local[:, SOMA.index(name)] = rotations.axis_angle_to_xyzw(share * turn)
    return replace(walk, local_rotation_xyzw=local)


def finger_angles(clip):
    """Degrees [F, 5] by which the left fingers' second bones point away from the knuckles."""
    body, positions = find_humanoid(clip), clip.positions()
    fingers = find_fingers(body, "left", body.skeleton.rest_positions())
    chains = [chain[:3] for chain in fingers.values()]
    palm = positions[:, chains[2][0]] - positions[:, body["left_wrist"]]
    return np.degrees(vector_angle(np.diff(positions[:, chains], axis=2)[:, :, 1], palm[:, None]))


@pytest.mark.parametrize("name", ["vrm", "formats/glb/mesh2motion_human.glb", "failing/kneel.glb"])
def test_fingers_go_to_another_hand(name):
    figure = named_skeleton(name) if name == "vrm" else read_figure(shared(f"data/{name}"))[0]
    expected = finger_angles(source := pointing())
    assert expected[-1, 1] < 30 and expected[-1, 2:].min() > 90
    np.testing.assert_allclose(finger_angles(retarget(source, figure)), expected, atol=10)


def test_unnamed_fingers_are_told_apart_by_shape():
    named = at_rest(SOMA)
    found = [
        find_fingers(find_humanoid(clip), "right", SOMA.rest_positions())
        for clip in (named, renamed(named, (f"b{joint}" for joint in range(77))))
    ]
    assert found[0] == found[1] and found[0]["ring"][0] == SOMA.index("RightHandRing2")


def test_a_neck_keeps_its_own_bend():
    source = pointing()
    result, joints = retarget(source, "somaskel30"), ("Neck2", "Head")
    errors = rotations.angle_between(
        *(clip.local_rotation_xyzw[:, clip.skeleton.indices(joints)] for clip in (source, result))
    )
    assert np.degrees(errors).max() < 1


def test_a_planned_action_keeps_head_and_fingers(tmp_path):
    write_clip(source := pointing(), tmp_path / "point.npz")
    steps = [{"seconds": 0.5, "style": "idle"}, {"action": "point.npz"}]
    (script := tmp_path / "script.json").write_text(json.dumps(steps))
    cli.succeeds("plan", script, "--to", "somaskel77", "-o", tmp_path / "out.npz")
    joints = SOMA.indices(["Head", "LeftHandRing3"])
    planned = read_clip(tmp_path / "out.npz").local_rotation_xyzw[:, joints]
    turns = np.degrees(rotations.angle_between(planned, rotations.IDENTITY_XYZW))
    peak = (turns[:, 0] > 39.9).argmax()
    played = planned[peak - len(source) + 1 : peak + 1]
    errors = rotations.angle_between(played, source.local_rotation_xyzw[:, joints])
    assert np.degrees(errors).max() < 1
    assert np.abs(np.diff(turns, axis=0)).max() < 7 and turns[[0, -1]].max() < 1
