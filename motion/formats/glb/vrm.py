"""The humanoid bone maps of VRM 0.x, VRM 1.0 and VRM Animation (VRMA)."""

from .document import Gltf, item

_THUMBS_OF_VERSION_0 = {"Proximal": "Metacarpal", "Intermediate": "Proximal"}


def bone_nodes(gltf: Gltf) -> dict[str, int]:
    """The node of each humanoid bone, by VRM 1.0's names; empty for plain glTF.

    Raises `FormatError` for a node that the file lacks.
    """
    extensions, nodes = gltf.extensions, {}
    if current := extensions.vrma or extensions.vrm:
        nodes = {name: bone.node for name, bone in current.humanoid.human_bones.items() if bone}
    elif extensions.vrm0:
        nodes = {_renamed(bone.bone): bone.node for bone in extensions.vrm0.humanoid.human_bones}
    nodes = {name: node for name, node in nodes.items() if name and node >= 0}
    for node in nodes.values():
        item(gltf.nodes, node, "node")
    return nodes


def _renamed(bone: str) -> str:
    side, thumb, segment = bone.partition("Thumb")
    return side + thumb + _THUMBS_OF_VERSION_0.get(segment, segment)
