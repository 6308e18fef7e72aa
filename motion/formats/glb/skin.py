"""How a glTF file's meshes hang on its joints."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ....core import FormatError
from ...shapes.skinned_mesh import SkinnedMesh
from .document import Document, Primitive, item
from .materials import Images, base_colour
from .scene import Scene

MAX_VERTICES = 2_000_000
"""Of all the meshes that are looked at."""

_TRIANGLES = 4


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
            slots, weights = _influences(document, primitive, skin)
            weighted.update(gltf.skins[skin].joints[n] for n in np.unique(slots[weights > 1e-3]))
    except FormatError:
        return set()
    return (weighted | rigid).intersection(scene.joints) if weighted else set()


def _primitives(document: Document, scene: Scene) -> Iterator[tuple[int, Primitive]]:
    """The figure's primitives, each with its node. Raises `FormatError` beyond `MAX_VERTICES`."""
    gltf, joints, vertices = document.gltf, set(scene.joints), 0
    ours = {index for index, s in enumerate(gltf.skins) if s.joints and joints.issuperset(s.joints)}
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
    """Each vertex's joints, as indices into the skin's, and their weights, both [V, 4 or 8]."""
    attributes = primitive.attributes
    sets = [n for n in range(2) if {f"JOINTS_{n}", f"WEIGHTS_{n}"} <= attributes.keys()]
    joints, weights = (
        [document.floats(attributes[f"{kind}_{n}"], "VEC4") for n in sets]
        for kind in ("JOINTS", "WEIGHTS")
    )
    if len({len(each) for each in joints + weights}) != 1:
        raise FormatError("a skinned mesh lacks joints or weights for some of its vertices.")
    slots = np.hstack(joints).astype(np.intp)
    if slots.min() < 0 or slots.max() >= len(document.gltf.skins[skin].joints):
        raise FormatError(f"a mesh refers to a joint that skin {skin} lacks.")
    return slots, np.hstack(weights)


def skinned_meshes(document: Document, scene: Scene) -> list[SkinnedMesh]:
    """The figure's triangles, with their base colours, on the scene's joints as a clip has them.

    Raises `FormatError` for meshes that are compressed, damaged or over the limits.
    """
    gltf, meshes, images = document.gltf, [], Images(document)
    added = int(scene.parents.count(-1) > 1)  # a root that is no node
    joint_of = np.zeros(len(gltf.nodes), int)
    joint_of[scene.joints] = np.arange(len(scene.joints)) + added
    world, corners = cache(scene.rest_matrix), 0
    for node, primitive in _primitives(document, scene):
        if primitive.mode != _TRIANGLES or "POSITION" not in primitive.attributes:
            continue
        points = np.insert(document.floats(primitive.attributes["POSITION"], "VEC3"), 3, 1, axis=1)
        if (skin := gltf.nodes[node].skin) is None:
            nodes, matrices = np.array([scene.joint_above(node)]), world(node)[None]
            slots, weights = np.zeros((len(points), 1), int), np.ones((len(points), 1))
        else:
            nodes, matrices = np.array(gltf.skins[skin].joints), _unbound(document, skin)
            matrices = np.array([world(each) for each in nodes.tolist()]) @ matrices
            slots, weights = _influences(document, primitive, skin)
        matrices = matrices[:, :3].copy()
        matrices[..., 3] -= [world(each)[:3, 3] for each in nodes.tolist()]

        indices = np.arange(len(points))
        if primitive.indices is not None:
            indices = document.floats(primitive.indices, "SCALAR")[:, 0].astype(np.intp)
        if (corners := corners + len(indices)) > 6 * MAX_VERTICES:
            raise FormatError(f"its meshes have more than {2 * MAX_VERTICES:,} triangles.")
        colours, texture, uv = base_colour(document, primitive, len(points), images)
        counts = {len(each) for each in (points, slots, colours, points if uv is None else uv)}
        if (
            len(counts) > 1
            or len(indices) % 3
            or not 0 <= indices.min() <= indices.max() < len(points)
        ):
            raise FormatError("a mesh's attributes or triangles do not fit its vertices.")
        offsets = np.einsum("vkab,vb->vka", matrices[slots], points)
        weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        joints, triangles = joint_of[nodes[slots]], indices.reshape(-1, 3)
        meshes.append(SkinnedMesh(joints, weights, offsets, triangles, colours, texture, uv))
    return meshes


def _unbound(document: Document, index: int) -> np.ndarray:
    """A skin's inverse bind matrices [J, 4, 4]."""
    skin = document.gltf.skins[index]
    if skin.inverse_bind_matrices is None:
        return np.eye(4)[None]
    matrices = document.floats(skin.inverse_bind_matrices, "MAT4").reshape(-1, 4, 4).mT
    if len(matrices) < len(skin.joints):
        raise FormatError(f"skin {index} has fewer bind matrices than joints.")
    return matrices[: len(skin.joints)]
