"""Made-up clips, and ways to take motion files apart and put them together."""

import io
import json
import re
import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from motionserve.motion import Clip, FormatError, Skeleton, g1, read_clip, write_clip
from motionserve.motion.edit import at_rest
from motionserve.motion.geometry import rotations
from motionserve.motion.skeletons import named_skeleton

HALF_MM = 5e-4

_LEG = [("UpLeg", [0.09, -0.06, 0]), ("Leg", [0, -0.42, 0]), ("Foot", [0, -0.41, 0])]
_LEG += [("Toe", [0, -0.07, 0.14])]
_ARM = [("Shoulder", [0.04, 0.14, 0]), ("Arm", [0.13, 0, 0]), ("ForeArm", [0.28, 0, 0])]
_ARM += [("Hand", [0.25, 0, 0])]
_SPINE = [("Spine", [0, 0.12, 0]), ("Chest", [0, 0.22, 0]), ("Neck", [0, 0.2, 0])]
_SPINE += [("Head", [0, 0.1, 0])]


def _human():
    names, parents, offsets = ["Hips"], [-1], [[0, 0, 0]]

    def chain(parent, bones, side="", mirror=1):
        for name, (x, y, z) in bones:
            parents.append(names.index(parent))
            names.append(parent := side + name)
            offsets.append([mirror * x, y, z])

    chain("Hips", _LEG, "Left")
    chain("Hips", _LEG, "Right", -1)
    chain("Hips", _SPINE)
    chain("Chest", _ARM, "Left")
    chain("Chest", _ARM, "Right", -1)
    return Skeleton("human", tuple(names), np.array(parents), np.array(offsets))


HUMAN = _human()


def human(frames=12, *, seed=0, sway=0.15, fps=30.0, skeleton=HUMAN):
    """A figure that sways and turns as it drifts forward."""
    rng = np.random.default_rng(seed)
    time = np.arange(frames) / fps
    phase = 5 * time[:, None, None] + rng.uniform(0, 7, (len(skeleton), 3))
    local = rotations.axis_angle_to_xyzw(sway * np.sin(phase))
    local[:, 0] = rotations.multiply_xyzw(rotations.heading_to_xyzw(0.4 + time), local[:, 0])
    root = np.column_stack([1 + np.sin(time), 0.96 + 0 * time, 2 + np.sin(0.7 * time)])
    return Clip(skeleton, root, local, fps)


def stretchy(clip):
    """With two joints that slide, as an inertial suit records."""
    moved = clip.translations()
    moved[:, [2, 9]] += 0.02 * np.sin(np.arange(len(clip)))[:, None, None]
    return replace(clip, local_translation=moved)


def robot_qpos(frames=12, *, heading=1.0):
    """A G1 that stands with bent knees and moves its arms."""
    leg, arm = [-0.3, 0.04, 0.02, 0.6, -0.3, -0.04], [0.2, 0.3, -0.1, 0.8, 0.1, 0.05, 0.02]
    angles = [*leg, *leg * np.array([1, -1, -1, 1, 1, -1]), 0.05, 0.01, 0.08]
    angles += [*arm, *arm * np.array([1, -1, -1, 1, -1, 1, -1])]
    qpos = np.tile([0.5, -0.2, 0, 1, 0, 0, 0, *angles], (frames, 1))
    qpos[:, 22:] += 0.1 * np.sin(np.arange(frames)[:, None] / 4 + np.arange(14))
    qpos[:, 2] = -g1.forward_kinematics(qpos)[0][..., 1].min(1)
    return g1.placed(qpos, (-0.2, 0.5), heading)


def robot(frames=12, fps=30.0):
    return Clip.from_qpos(robot_qpos(frames), fps=fps)


LIMBS = [1, 2, 4, 5, 7, 8, 16, 17, 18, 19, 20, 21]
"""The hips, knees, ankles, shoulders, elbows and wrists of `smplx22`."""


def estimated_points(clip, layout):
    """What a pose estimator would see of a clip of `smplx22`."""
    joints, world = clip.forward_kinematics()
    face = [[0, 0.03, 0.11], [0.07, 0.04, 0], [-0.07, 0.04, 0], [0, 0.15, 0]]
    face = joints[:, 15, None] + face @ world[:, 15].mT
    hands = joints[:, 20:] + 0.3 * (joints[:, 20:] - joints[:, 18:20])
    nose, left, right, crown = range(22, 26)
    arms, legs = [16, 17, 18, 19, 20, 21], [1, 2, 4, 5, 7, 8]
    order = {
        "Human3.6M": [0, 2, 5, 8, 1, 4, 7, 6, 12, nose, crown, 16, 18, 20, 17, 19, 21],
        "COCO": [nose] * 3 + [left, right] + arms + legs,
        "MediaPipe": [nose] * 7
        + [left, right, nose, nose]
        + arms
        + [26, 27] * 3
        + legs
        + [7, 8, 10, 11],
    }
    return np.concatenate([joints, face, hands], axis=1)[:, order[layout]]


def assert_same_motion(actual, expected, tolerance=HALF_MM / 100):
    """Every joint of `expected` is in the same place in `actual`, at the same rate."""
    joints = [actual.skeleton.index(name) for name in expected.skeleton.joint_names]
    assert actual.fps == pytest.approx(expected.fps, rel=1e-9)
    assert len(actual) == len(expected)
    assert np.abs(actual.positions()[:, joints] - expected.positions()).max() < tolerance


def refusal(path, **options):
    """The one-line message with which a file is refused."""
    with pytest.raises(FormatError) as caught:
        read_clip(path, **options)
    message = str(caught.value)
    assert str(path) in message
    assert len(message.splitlines()) == 1
    return message


def inferred(file):
    return {note.option: note.value for note in file.notes if note.option}


def split_glb(data):
    size = struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[20 : 20 + size]), data[28 + size :]


def join_glb(gltf, binary):
    text = json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    binary += b"\0" * (-len(binary) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON")
    return header + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary


def vrm_avatar(path, version):
    """Save an avatar whose nodes' names tell nothing. Version 0 faces -Z, as VRM 0.x does."""
    write_clip(at_rest(named_skeleton("vrm")), path)
    gltf, binary = split_glb(path.read_bytes())
    del gltf["animations"]
    for index, node in enumerate(gltf["nodes"]):
        node["name"] = f"node{index}"
        if version == 0 and "translation" in node:
            node["translation"] = (node["translation"] * np.array([-1, 1, -1])).tolist()
    if version == 0:
        old = {"ThumbProximal": "ThumbIntermediate", "ThumbMetacarpal": "ThumbProximal"}
        bones = gltf["extensions"]["VRMC_vrm"]["humanoid"]["humanBones"].items()
        listed = [
            {"bone": re.sub("|".join(old), lambda found: old[found[0]], name), **bone}
            for name, bone in bones
        ]
        vrm = {"specVersion": "0.0", "meta": {}, "humanoid": {"humanBones": listed}}
        gltf |= {"extensionsUsed": ["VRM"], "extensions": {"VRM": vrm}}
    path.write_bytes(join_glb(gltf, binary))
    return path


def textured_character(path):
    """Save a square that is green above and clear below, and slides 1 m along X with its joint."""
    image = Image.new("RGBA", (1, 2))
    image.putpixel((0, 0), (0, 255, 0, 255))
    image.save(png := io.BytesIO(), "PNG")
    armature = {"children": [1], "scale": [0.5] * 3, "translation": [0, 1, 0]}
    gltf = Gltf(armature, {"name": "joint"}, {"mesh": 0, "skin": 0}, skins=[{"joints": [1]}])
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]])
    attributes = {
        "POSITION": gltf.accessor(np.insert(2 * corners - 1, 2, 0, axis=1)),
        "TEXCOORD_0": gltf.accessor(0.999 * (1 - corners)),
        "JOINTS_0": gltf.accessor(np.zeros((6, 4))),
        "WEIGHTS_0": gltf.accessor([[1, 0, 0, 0]] * 6),
    }
    surface = {"baseColorTexture": {"index": 0}}
    gltf.json |= {
        "meshes": [{"primitives": [{"attributes": attributes, "material": 0}]}],
        "materials": [{"alphaMode": "MASK", "pbrMetallicRoughness": surface}],
        "textures": [{"source": 0}],
        "images": [{"bufferView": gltf.view(png.getvalue()), "mimeType": "image/png"}],
    }
    return gltf.animate(1, "translation", [0, 0.1], [[0, 0, 0], [2, 0, 0]]).save(path)


class Gltf:
    """A glTF file put together by hand."""

    def __init__(self, *nodes, **parts):
        self.binary = b""
        self.json = {
            "asset": {"version": "2.0"},
            "nodes": list(nodes),
            "accessors": [],
            "bufferViews": [],
            "animations": [{"channels": [], "samplers": []}],
            **parts,
        }

    def view(self, data, **fields):
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **fields}
        self.binary += data + b"\0" * (-len(data) % 4)
        self.json["bufferViews"].append(view)
        return len(self.json["bufferViews"]) - 1

    def accessor(self, values, **fields):
        values = np.array(values, "<f4").reshape(len(values), -1)
        kind = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}[values.shape[1]]
        accessor = {"componentType": 5126, "count": len(values), "type": kind}
        self.json["accessors"].append(
            accessor | {"bufferView": self.view(values.tobytes())} | fields
        )
        return len(self.json["accessors"]) - 1

    def animate(self, node, path, times, values, interpolation="LINEAR"):
        animation = self.json["animations"][-1]
        target = {"node": node, "path": path}
        animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
        sampler = {"input": self.accessor(times), "output": self.accessor(values)}
        animation["samplers"].append(sampler | {"interpolation": interpolation})
        return self

    def save(self, path):
        roots = set(range(len(self.json["nodes"])))
        roots -= {child for node in self.json["nodes"] for child in node.get("children", [])}
        rest = {"buffers": [{"byteLength": len(self.binary)}], "scenes": [{"nodes": sorted(roots)}]}
        path.write_bytes(join_glb(rest | self.json, self.binary))
        return path
