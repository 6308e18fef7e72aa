"""Finding the skeleton among a glTF file's nodes, and its joints' transforms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ....core import FormatError
from ...geometry import rotations
from .. import limits, rig
from ..options import ReadContext
from .document import Gltf, Node, item
from .vrm import bone_nodes

Curves = Callable[[int], dict[str, np.ndarray]]
"""A node's animated values by path: "translation", "rotation" or "scale"."""


class Scene:
    """The nodes that make up a figure's skeleton. Raises `FormatError` for a bad hierarchy.

    The `animated` nodes tell which figure is meant, and have no say in which joints it has.
    """

    def __init__(self, gltf: Gltf, animated: set[int], reading: ReadContext) -> None:
        self.nodes = gltf.nodes
        self._parents = [-1] * len(self.nodes)
        for index, node in enumerate(self.nodes):
            for child in node.children:
                item(self.nodes, child, "node")
                if self._parents[child] >= 0:
                    raise FormatError(f"node {child} has two parents.")
                self._parents[child] = index
        self._order = rig.parents_first(self._parents)

        self.bones = bone_nodes(gltf)
        """The node of each humanoid bone that the file names."""
        mapped = sorted(set(self.bones.values()))
        skinned = self._skinned(gltf, set(mapped) or animated, reading)
        chosen = list(dict.fromkeys(skinned + mapped)) or self._unskinned(gltf, animated)
        limits.check_size(0, len(chosen))
        chosen = self._connected(chosen)
        limits.check_size(0, len(chosen))
        self.joints = [chosen[n] for n in rig.parents_first(self._parents_among(chosen))]
        """The skeleton's nodes, parents first."""
        self._joint_nodes = set(self.joints)
        self.parents = self._parents_among(self.joints)
        self.moving = {node for joint in self.joints for node in self._lineage(joint)}
        """Every node whose animation moves a joint."""

    def joint_above(self, node: int) -> int | None:
        """The node of the nearest joint at or above `node`, if there is one."""
        return next((n for n in reversed(self._lineage(node)) if n in self._joint_nodes), None)

    def _parents_among(self, nodes: list[int]) -> list[int]:
        index = {node: joint for joint, node in enumerate(nodes)}
        return [index.get(self._parents[node], -1) for node in nodes]

    def _lineage(self, node: int) -> list[int]:
        """From the scene's root down to `node`."""
        chain = []
        while node >= 0:
            chain.append(node)
            node = self._parents[node]
        return chain[::-1]

    def _skinned(self, gltf: Gltf, animated: set[int], reading: ReadContext) -> list[int]:
        """The joints of the most animated skin, and of every skin that shares one with it."""
        skins = [skin.joints for skin in gltf.skins if skin.joints]
        for joints in skins:
            item(self.nodes, max(joints), "node")
        best = max(skins, key=lambda joints: len(animated.intersection(joints)), default=[])
        limits.check_size(0, len(best))
        if not any(node in animated for joint in best for node in self._lineage(joint)):
            return []
        chosen = dict.fromkeys(best)
        for joints in skins:
            if any(joint in chosen for joint in joints):
                chosen |= dict.fromkeys(joints)
        others = (animated.intersection(joints).difference(chosen) for joints in skins)
        if not self.bones and any(others):
            reading.note("it animates several figures; read the one with most moving joints")
        return list(chosen)

    def _unskinned(self, gltf: Gltf, animated: set[int]) -> list[int]:
        """The nodes that any animation moves in the trees of `animated`, and their empty nodes.

        Those are the ones beneath them, and beneath any ancestor from which a limb branches.
        """
        roots = {self._lineage(node)[0] for node in animated}
        targets = {node for animation in gltf.animations for node in animation.targets()}
        chosen = {n for n in targets if n < len(self.nodes) and self._lineage(n)[0] in roots}
        above = {ancestor for node in chosen for ancestor in self._lineage(node)}
        empty = [node.mesh is None and node.camera is None for node in self.nodes]
        for index, parent in enumerate(self._parents):
            is_limb = empty[index] and any(empty[child] for child in self.nodes[index].children)
            if is_limb and parent in above and index not in above:
                chosen.add(parent)
        for index in self._order:
            if self._parents[index] in chosen and empty[index]:
                chosen.add(index)
        return sorted(chosen)

    def _connected(self, nodes: list[int]) -> list[int]:
        """`nodes`, and the nodes that join them to their last common ancestor."""
        lineages = [self._lineage(node) for node in nodes]
        shared = sum(len(set(level)) == 1 for level in zip(*lineages, strict=False))
        between = (node for chain in lineages for node in chain[max(shared - 1, 0) :])
        missing = set(between).difference(nodes)
        return sorted(missing) + nodes

    def rest_above(self, node: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The world position [3], rotation [4] and stretch [3, 3] of a node's parent at rest."""
        here = _ORIGIN
        for index in self._lineage(node)[:-1]:
            here = here.then(own_transform(self.nodes[index], index))
        return here.translation[0], here.xyzw[0], here.stretch[0]

    def rest_matrix(self, node: int) -> np.ndarray:
        """A node's world transform [4, 4] at rest."""
        matrix = np.eye(4)
        for index in self._lineage(node):
            own, step = own_transform(self.nodes[index], index), np.eye(4)
            step[:3, :3] = rotations.xyzw_to_matrix(own["rotation"][0]) * own["scale"]
            step[:3, 3] = own["translation"][0]
            matrix = matrix @ step
        return matrix

    def transforms(self, curves: Curves) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each joint's index, translation [F or 1, 3] and rotation [F or 1, 4].

        Scale is folded into the translations, so the joints stay where glTF puts them. Whatever is
        above a root is folded into that root.
        """
        placed: dict[int, _Transform] = {}
        last_child = {parent: joint for joint, parent in enumerate(self.parents)}
        for joint, (node, parent) in enumerate(zip(self.joints, self.parents, strict=True)):
            here = _ORIGIN
            if parent >= 0:
                here = _Transform(here.translation, here.xyzw, placed[parent].stretch)
                if last_child[parent] == joint:
                    del placed[parent]
            for index in [node] if parent >= 0 else self._lineage(node):
                here = here.then(own_transform(self.nodes[index], index) | curves(index))
            if joint in last_child:
                placed[joint] = here
            yield joint, here.translation, here.xyzw


@dataclass(frozen=True)
class _Transform:
    """A transform as translation · rotation · stretch, where the stretch is any matrix."""

    translation: np.ndarray
    xyzw: np.ndarray
    stretch: np.ndarray

    def then(self, child: dict[str, np.ndarray]) -> "_Transform":
        step = (self.stretch @ child["translation"][..., None])[..., 0]
        stretch = self.stretch
        uniform = stretch[:, :1, :1] * np.eye(3)
        if np.abs(stretch - uniform).max() > 1e-5 * np.abs(stretch).max():
            turn = rotations.xyzw_to_matrix(child["rotation"])
            stretch = turn.mT @ stretch @ turn
        return _Transform(
            self.translation + rotations.rotate(self.xyzw, step),
            rotations.multiply_xyzw(self.xyzw, child["rotation"]),
            stretch * child["scale"][:, None, :],
        )


_ORIGIN = _Transform(np.zeros((1, 3)), rotations.IDENTITY_XYZW[None], np.eye(3)[None])


def own_transform(node: Node, index: int) -> dict[str, np.ndarray]:
    """A node's translation [1, 3], rotation [1, 4] and scale [1, 3], also from a matrix."""
    translation, xyzw, scale = np.array(node.translation), np.array(node.rotation), node.scale
    if node.matrix is not None:
        matrix = np.reshape(node.matrix, (4, 4)).T
        translation, linear = matrix[:3, 3], matrix[:3, :3]
        scale = np.hypot.reduce(linear, 0) * (-1 if np.linalg.det(linear) < 0 else 1)
        xyzw = rotations.matrix_to_xyzw(linear / np.where(scale == 0, 1, scale))
    if not xyzw @ xyzw > 0.25:
        raise FormatError(f"the rotation of node {index} is not a unit quaternion.")
    values = {"translation": translation, "rotation": rotations.normalize(xyzw), "scale": scale}
    return {path: np.array(value, np.float64)[None] for path, value in values.items()}
