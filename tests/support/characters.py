"""Generated characters for the viewer and the JavaScript client."""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation

from motionserve.motion.skeletons import named_skeleton

HUMAN = named_skeleton("smplx22")


def character(*, legs=1.0, hips=1.0, wrapper=None, feet_on_root=False, vrm=False, animations=()):
    """A GLB of a bare skeleton, whose bones are rolled at random and have no telling names."""
    names, parents, offsets = HUMAN.joint_names, HUMAN.parents + 1, HUMAN.offsets.copy()
    for joint, name in enumerate(names):
        offsets[joint] *= {"knee": legs, "ankle": legs, "hip": [hips, 1, 1]}.get(
            name.partition("_")[2], 1
        )
    places = np.zeros((len(names) + 1, 3))  # node 0 is a root on the floor
    for node, parent in enumerate(parents, 1):
        places[node] = places[parent] + offsets[node - 1]
    places[1:, 1] += 0.02 - places[1:, 1].min()
    if feet_on_root:
        parents[HUMAN.indices(["left_ankle", "right_ankle"])] = 0
    turns, nodes = Rotation.random(len(places), rng=0), [{"name": "b0"}]
    nodes[0]["rotation"] = turns[0].as_quat().tolist()
    for node, parent in enumerate(parents.tolist(), 1):
        above = turns[parent].inv()
        local = {
            "translation": above.apply(places[node] - places[parent]).tolist(),
            "rotation": (above * turns[node]).as_quat().tolist(),
        }
        nodes.append({"name": names[node - 1] if feet_on_root else f"b{node}", **local})
        nodes[parent].setdefault("children", []).append(node)
    gltf = {
        "asset": {"version": "2.0"},
        "nodes": [*nodes, {"children": [0], **(wrapper or {})}],
        "scenes": [{"nodes": [len(nodes)]}],
        "skins": [{"joints": list(range(len(nodes)))}],
    }
    if animations:  # only their names and lengths
        gltf["accessors"] = [{"min": [0], "max": [2]}]
        gltf["animations"] = [{"name": name, "samplers": [{"input": 0}]} for name in animations]
    if vrm:
        gltf["extensions"] = {"VRM": {"humanoid": {"humanBones": [{"bone": "hips", "node": 1}]}}}
    text = json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text
