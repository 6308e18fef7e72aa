"""How a glTF file's meshes hang on its joints."""

from collections.abc import Iterator

import numpy as np

from ....core import FormatError
from .document import Document, Primitive, item
from .scene import Scene

MAX_VERTICES = 2_000_000
"""Of all the meshes that are looked at."""


def weighted_nodes(document: Document, scene: Scene) -> set[int]:
    """The joints' nodes that move some mesh, by skin weights or as its parent.

    It is empty if there are no weights to go by: the file has no skinned mesh, or that is
    compressed, damaged or over `MAX_VERTICES`. Motion can be read without them.
    """
    gltf, weighted, rigid = document.gltf, set(), set()
    try:
        for node, primitive in _primitives(document, scene):
            if (skin := gltf.nodes[node].skin) is None:
                rigid.add(scene.joint_above(node))
                continue
            nodes, weights = _influences(document, primitive, skin)
            weighted.update(np.unique(nodes[weights > 1e-3]).tolist())
    except FormatError:
        return set()
    return (weighted | rigid).intersection(scene.joints) if weighted else set()


def _primitives(document: Document, scene: Scene) -> Iterator[tuple[int, Primitive]]:
    """The figure's primitives, each with its node. Raises `FormatError` beyond `MAX_VERTICES`."""
    gltf, joints, vertices = document.gltf, set(scene.joints), 0
    ours = {index for index, skin in enumerate(gltf.skins) if joints.issuperset(skin.joints)}
    for index, node in enumerate(gltf.nodes):
        if node.mesh is None:
            continue
        if scene.joint_above(index) is None if node.skin is None else node.skin not in ours:
            continue
        for primitive in item(gltf.meshes, node.mesh, "mesh").primitives:
            used = [item(gltf.accessors, a, "accessor") for a in primitive.attributes.values()]
            # A primitive costs time however small it is.
            vertices += max([500, *(accessor.count for accessor in used)])
            if vertices > MAX_VERTICES:
                raise FormatError(f"its meshes have more than {MAX_VERTICES:,} vertices.")
            if "KHR_draco_mesh_compression" in primitive.extensions:
                raise FormatError("its meshes are packed with Draco.")
            yield index, primitive


def _influences(
    document: Document, primitive: Primitive, skin: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's nodes and their weights, both [V, 4 or 8]."""
    attributes, nodes = primitive.attributes, np.array(document.gltf.skins[skin].joints)
    sets = [n for n in range(2) if {f"JOINTS_{n}", f"WEIGHTS_{n}"} <= attributes.keys()]
    joints, weights = (
        [document.floats(attributes[f"{kind}_{n}"], "VEC4") for n in sets]
        for kind in ("JOINTS", "WEIGHTS")
    )
    if len({len(each) for each in joints + weights}) != 1:
        raise FormatError("a skinned mesh lacks joints or weights for some of its vertices.")
    slots = np.hstack(joints).astype(np.intp)
    if slots.min() < 0 or slots.max() >= len(nodes):
        raise FormatError(f"a mesh refers to a joint that skin {skin} lacks.")
    return nodes[slots], np.hstack(weights)
