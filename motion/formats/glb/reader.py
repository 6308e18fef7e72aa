"""Reading one animation of a glTF file as a clip."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ....core import FormatError
from ... import g1
from ...clip import Clip
from ...edit import rebased, world_xyzw
from ...geometry.rotations import IDENTITY_XYZW
from ...humanoid import find_anatomy
from ...skeleton import JointLabels
from .. import limits, rig
from ..animations import choose_animation
from ..detect_units import to_metres_y_up
from ..options import AnimationInfo, ReadContext
from .curves import Grid, implied_fps, key_times, sample
from .document import DEFAULT_ANIMATION, PATHS, Animation, Document, Gltf, item
from .scene import Curves, Scene
from .skin import weighted_nodes
from .vrm import bone_nodes

_FASTEST_SPARSE = 120.0
"""The highest rate at which most frames may lie between keys."""


def read(data: bytes, reading: ReadContext) -> Clip:
    """Read one animation. The nodes' own pose is the rest pose, and frame 0 the first key."""
    document = Document(data, reading.path.parent)
    gltf = document.gltf
    from_kimodo = "kimodo" in gltf.asset.generator.lower()
    reading.format = "Kimodo GLB" if from_kimodo else "GLB" if data[:1] == b"g" else "glTF"
    if gltf.extensions.vrma:
        reading.format = "VRMA"
    elif gltf.extensions.vrm or gltf.extensions.vrm0:
        reading.format = "VRM 1.0" if gltf.extensions.vrm else "VRM 0.x"
    animation = _choose(document, reading)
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
    # Players scale a VRMA by its hips' height, so one that was made from a BVH may keep its unit.
    is_metric = not gltf.extensions.vrma or np.ptp(clip.skeleton.rest_positions()[:, 1]) < 4
    return to_metres_y_up(clip, reading, unit=1.0 if is_metric else None, up="y")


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


def list_animations(data: bytes, reading: ReadContext) -> tuple[AnimationInfo, ...]:
    """The name and length of each animation, and whether it moves the figure."""
    return _survey(Document(data, reading.path.parent), reading)


def figure_scene(gltf: Gltf, reading: ReadContext) -> Scene:
    """The file's main figure. Raises `FormatError` if it has no skin and no animation."""
    skinned = max((skin.joints for skin in gltf.skins), key=len, default=[])
    animated = (node for animation in gltf.animations for node in animation.targets())
    nodes = set(bone_nodes(gltf).values() or skinned or animated)
    if not nodes or max(nodes) >= len(gltf.nodes):
        raise FormatError("it has no skeleton: neither a skin nor an animation.")
    return Scene(gltf, nodes, reading)


def _choose(document: Document, reading: ReadContext) -> Animation:
    animations = document.gltf.animations

    def is_humanoid() -> bool:
        scene = figure_scene(document.gltf, reading)
        body = find_anatomy(posed_clip(document, scene, lambda _: {}, 1, 30.0, reading)[0])
        return body is not None and body.upright  # motion may yet settle any lesser doubt

    ours = (index for index, each in enumerate(animations) if each.extras == DEFAULT_ANIMATION)
    found, default = _survey(document, reading), next(ours, None)
    return animations[choose_animation(found, reading, default=default, is_humanoid=is_humanoid)]


def _survey(document: Document, reading: ReadContext) -> tuple[AnimationInfo, ...]:
    gltf = document.gltf
    if len(gltf.animations) > limits.MAX_ANIMATIONS:
        raise FormatError(f"it has more animations than the limit of {limits.MAX_ANIMATIONS:,}.")
    samplers = [sampler for animation in gltf.animations for sampler in animation.samplers]
    _check_keys(document, {index for each in samplers for index in (each.input, each.output)})
    # Where there are skins, an animation of a camera or a prop is not worth offering.
    joints = {joint for skin in gltf.skins for joint in skin.joints}
    figure = set(range(len(gltf.nodes)))
    if joints and len(gltf.animations) > 1:
        figure = joints | figure_scene(gltf, replace(reading, notes=[])).moving

    @cache
    def span(accessor: int) -> tuple[float, float]:
        times = key_times(document, accessor)
        return float(times[0]), float(times[-1])

    @cache
    def varies(accessor: int, path: str, is_cubic: bool) -> bool:
        values = document.floats(accessor, PATHS[path])
        keys = values[1::3] if is_cubic and len(values) > 1 else values
        return bool(np.ptp(keys, axis=0).max() > 1e-4)

    def described(name: str, animation: Animation) -> AnimationInfo:
        curves = [
            each
            for n, by_path in animation.targets().items()
            if n in figure
            for each in by_path.items()
        ]
        try:
            times = [time for _, sampler in curves for time in span(sampler.input)] or [0.0]
            moves = any(varies(s.output, p, s.interpolation == "CUBICSPLINE") for p, s in curves)
        except FormatError:  # its damage is reported if it is chosen
            return AnimationInfo(name, 0.0, True)
        return AnimationInfo(name, max(times) - min(times), moves)

    names = [animation.name or str(index) for index, animation in enumerate(gltf.animations)]
    return tuple(map(described, rig.unique_names(names), gltf.animations))


def _check_keys(document: Document, accessors: Iterable[int]) -> None:
    counts = (item(document.gltf.accessors, index, "accessor").count for index in accessors)
    # An accessor that is too long is refused by name when it is read.
    keys = sum(min(count, 3 * limits.MAX_FRAMES) for count in counts)
    if keys > 3 * limits.MAX_JOINT_FRAMES:
        raise FormatError(f"it has more keys than the limit of {3 * limits.MAX_JOINT_FRAMES:,}.")


def _all_times(document: Document, inputs: list[int], joints: int) -> np.ndarray:
    """The distinct times of all keys, in order."""
    _check_keys(document, inputs)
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
    keys = (len(times) - 1) / max(times[-1] - times[0], 1e-3)
    # A few keys must not be blown up into thousands of frames a second.
    fastest = max(_FASTEST_SPARSE, 2 * keys)
    is_rate = type(stated) in (int, float) and limits.MIN_FPS <= stated <= limits.MAX_FPS
    # An editor can keep the extras of a file whose keys it changes.
    if is_rate and (stated <= fastest or len(times) == 1) and Grid(times[0], stated).holds(times):
        return reading.stated_fps(stated)
    if (fps := implied_fps(times)) is None or fps > fastest:
        fps = next((rate for rate in (30.0, 60.0) if keys <= rate), _FASTEST_SPARSE)
        return reading.assumed_fps(fps, "since its keys are not evenly spaced")
    if reading.option("source_fps") is None:
        reading.note(f"inferred {fps:g} FPS from the times of its keys", "source_fps", fps)
    return reading.stated_fps(fps)
