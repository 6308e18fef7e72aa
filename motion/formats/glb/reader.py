"""Reading one animation of a glTF file as a clip."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....core import FormatError
from ... import g1
from ...clip import Clip
from ...edit import rebased, world_xyzw
from ...geometry.rotations import IDENTITY_XYZW
from ...skeleton import JointLabels
from .. import limits, rig
from ..detect_units import to_metres_y_up
from ..options import ReadContext
from .curves import Grid, implied_fps, key_times, sample
from .document import PATHS, Animation, Document, item
from .scene import Curves, Scene
from .skin import weighted_nodes


def read(data: bytes, reading: ReadContext) -> Clip:
    """Read one animation. The nodes' own pose is the rest pose, and frame 0 the first key."""
    document = Document(data, reading.path.parent)
    gltf = document.gltf
    from_kimodo = "kimodo" in gltf.asset.generator.lower()
    reading.format = "Kimodo GLB" if from_kimodo else "GLB" if data[:1] == b"g" else "glTF"
    animation = _choose(gltf.animations, reading)
    if not (samplers := animation.targets()):
        raise FormatError("its animation moves no joint or node.")
    item(gltf.nodes, max(samplers), "node")
    scene = Scene(gltf, set(samplers), reading)
    joints = len(scene.joints)

    inputs = [s.input for node in scene.moving for s in samplers.get(node, {}).values()]
    if not inputs:
        raise FormatError("its animation moves none of the figure's bones.")
    times = _all_times(document, inputs, joints)
    grid = Grid(times[0], _rate(document, times, reading))
    frames = grid.count(times)
    limits.check_size(frames, joints)

    def curves(node: int) -> dict[str, np.ndarray]:
        animated = samplers.get(node, {}).items()
        return {path: sample(document, s, PATHS[path], grid, frames) for path, s in animated}

    clip, _ = posed_clip(
        document, scene, curves, frames, grid.fps, reading, from_kimodo=from_kimodo
    )
    return to_metres_y_up(clip, reading, unit=1.0, up="y")


def posed_clip(
    document: Document,
    scene: Scene,
    curves: Curves,
    frames: int,
    fps: float,
    reading: ReadContext,
    *,
    from_kimodo: bool = False,
) -> tuple[Clip, np.ndarray]:
    """The scene's motion, and the world rotations [J, 4] that its joints' nodes have at rest."""
    joints = len(scene.joints)
    offsets, rest = np.empty((joints, 3)), np.empty((joints, 4))
    for joint, translation, xyzw in scene.transforms(lambda _: {}):
        offsets[joint], rest[joint] = translation[0], xyzw[0]
    local, tracks = np.empty((frames, joints, 4)), {}
    for joint, translation, xyzw in scene.transforms(curves):
        local[:, joint], tracks[joint] = xyzw, translation
    if not all(np.abs(each).max() <= limits.MAX_MAGNITUDE for each in [offsets, *tracks.values()]):
        raise FormatError("its nodes' scales multiply to an enormous size.")

    names = [scene.nodes[node].name or "" for node in scene.joints]
    # Some exporters leave the nodes at the origin, and give the bones in the animation alone.
    has_rest = offsets[1:].any(axis=1).sum() * 2 >= joints - 1
    clip = rig.assemble(
        reading, names, scene.parents, offsets, local, tracks, fps, keep_offsets=has_rest
    )
    name_of = dict(zip(scene.joints, clip.skeleton.joint_names[-joints:], strict=True))
    labels = JointLabels(
        {bone: name_of[node] for bone, node in scene.bones.items()},
        frozenset(name_of[node] for node in weighted_nodes(document, scene)),
    )
    clip = replace(clip, skeleton=(skeleton := replace(clip.skeleton, labels=labels)))
    rest = np.insert(rest, 0, IDENTITY_XYZW, 0) if len(skeleton) > joints else rest
    world = world_xyzw(skeleton, rest)
    if from_kimodo and skeleton.joint_names == g1.SKELETON.joint_names:
        # Its rotations are the robot's, whatever rest pose the exporter wrote beside them.
        clip = replace(clip, skeleton=g1.SKELETON, local_translation=None)
    elif (rest != IDENTITY_XYZW).any():
        clip = rebased(clip, world)
    return clip, world


def _choose(animations: list[Animation], reading: ReadContext) -> Animation:
    names = [animation.name or str(index) for index, animation in enumerate(animations)]
    reading.animations = tuple(names)
    if not names:
        raise FormatError("it has no animation. Export it again with animations included.")
    listed = ", ".join(repr(name[:60]) for name in names[:30]) + (", ..." if names[30:] else "")
    wanted = reading.option("animation")
    if wanted is None:
        if len(names) > 1:
            message = f"read the first of {len(names)} animations: {listed}"
            reading.note(message, "animation", names[0])
        return animations[0]
    indices = [str(index) for index in range(len(names))]
    lowered = [name.lower() for name in names]
    attempts = [(wanted, names), (str(wanted), indices), (str(wanted).lower(), lowered)]
    for key, keys in attempts:
        if key in keys:
            return animations[keys.index(key)]
    raise FormatError(f"it has no animation {wanted!r:.60}. Choose from: {listed}.")


def _all_times(document: Document, inputs: list[int], joints: int) -> np.ndarray:
    """The distinct times of all keys, in order."""
    keys = sum(item(document.gltf.accessors, index, "accessor").count for index in inputs)
    if keys > 3 * limits.MAX_JOINT_FRAMES:
        raise FormatError(f"it has more keys than the limit of {3 * limits.MAX_JOINT_FRAMES:,}.")
    times = np.empty(0)
    for index in set(inputs):
        if not np.array_equal(more := key_times(document, index), times):
            times = np.union1d(times, more)
        if len(times) > 3 * limits.MAX_FRAMES:
            limits.check_size(len(times), joints)
    return np.unique(times)


def _rate(document: Document, times: np.ndarray, reading: ReadContext) -> float:
    extras = document.gltf.extras
    stated: Any = extras.get("fps") if isinstance(extras, dict) else None
    # An editor can keep the extras of a file whose keys it changes.
    if type(stated) in (int, float) and limits.MIN_FPS <= stated <= limits.MAX_FPS:  # noqa: SIM102
        if Grid(times[0], stated).holds(times):
            return reading.stated_fps(stated)
    if (fps := implied_fps(times)) is None:
        keys = (len(times) - 1) / max(times[-1] - times[0], 1e-3)
        fps = next((rate for rate in (30.0, 60.0) if keys <= rate), 120.0)
        return reading.assumed_fps(fps, "since its keys are not evenly spaced")
    if reading.option("source_fps") is None:
        reading.note(f"inferred {fps:g} FPS from the times of its keys", "source_fps", fps)
    return reading.stated_fps(fps)
