"""Posing a skeleton whose joints turn freely, so that its body parts match the source's."""

from itertools import pairwise

import numpy as np

from ..clip import Clip
from ..formats.rig import depth_first
from ..geometry import rotations
from ..geometry.directions import (
    LEFT,
    UP,
    about_xyzw,
    relative_xyzw,
    swing_xyzw,
    twist_angle,
    unrotate,
    world_to_local_xyzw,
)
from ..geometry.rotations import invert_xyzw, multiply_xyzw, rotate, slerp_xyzw
from ..humanoid import ARM, LEG, SIDES
from .foot_targets import FootTargets
from .hands import Hand
from .rest_pose import RestPose
from .source_motion import SourceMotion, spine_vectors


def part_frames(motion: SourceMotion, legs: FootTargets, target: RestPose) -> dict[int, np.ndarray]:
    """The world rotation [F, 4] of each body part, by the target's joint that turns it."""
    body = target.body
    frames = {_base(target): motion.pelvis, body["pelvis"]: motion.pelvis} | _spine(motion, target)
    chest = frames[body["chest"]]
    neck, last = body.neck(), motion.neck.shape[1] - 1
    for n, joint in enumerate(neck, 1):  # the two necks may have different numbers of joints
        whole, share = divmod(n * last / len(neck), 1)
        below, above = motion.neck[:, int(whole)], motion.neck[:, min(int(whole) + 1, last)]
        frames[joint] = slerp_xyzw(below, above, share)
    for n, side in enumerate(SIDES):
        if (collar := body.joints.get(f"{side}_collar")) is not None:
            frames[collar] = multiply_xyzw(chest, motion.collars[:, n])
        arm = motion.upper_arms[:, n], motion.forearms[:, n], motion.hands[:, n]
        leg = legs.thighs[:, n], legs.shins[:, n], legs.feet[:, n]
        frames |= zip(body.limb(side, ARM) + body.limb(side, LEG), arm + leg, strict=True)
    return frames


def pose_character(motion: SourceMotion, legs: FootTargets, target: RestPose) -> Clip:
    """The motion on the target's skeleton."""
    body, frames = target.body, part_frames(motion, legs, target)
    for side in SIDES:
        # Skin collapses at a wrist that has all of the hand's twist, so the forearm takes half.
        _, elbow, wrist = body.limb(side, ARM)
        twist = twist_angle(relative_xyzw(frames[elbow], frames[wrist]), UP)
        half = np.sin(twist) / np.maximum(2 + 2 * np.cos(twist), 1) ** 0.5
        frames[elbow] = multiply_xyzw(frames[elbow], about_xyzw(UP, half))
    world = {j: multiply_xyzw(frame, invert_xyzw(target.axes[j])) for j, frame in frames.items()}
    for n, side in enumerate(SIDES):
        if motion.fingers[n]:
            world |= Hand(target, side).posed(motion.fingers[n], world[body[f"{side}_wrist"]])
        if (toe := body.joints.get(f"{side}_toe")) is not None:
            ankle = body[f"{side}_ankle"]
            bent = multiply_xyzw(frames[ankle], about_xyzw(LEFT, -legs.toe_bends[:, n]))
            rest_turn = relative_xyzw(target.rest_xyzw[ankle], target.rest_xyzw[toe])
            world[toe] = multiply_xyzw(bent, relative_xyzw(target.axes[ankle], rest_turn))
    base = _base(target)
    position = legs.hips + rotate(motion.pelvis, target.rest_positions[base])
    return _assemble_clip(target, world, base, position, motion.fps)


def _spine(motion: SourceMotion, target: RestPose) -> dict[int, np.ndarray]:
    """Spread the bend evenly over the spine, and then lean the whole back as the source's does."""
    spine, (_, _, lower, upper) = target.body.spine(), spine_vectors(target)
    frames = [
        slerp_xyzw(motion.pelvis, motion.chest, (n + 1) / len(spine)) for n in range(len(spine))
    ]
    bones = [*np.diff(target.rest_positions[spine], axis=0), upper]
    chord = np.sum([rotate(frame, bone) for frame, bone in zip(frames, bones, strict=True)], axis=0)
    lean = swing_xyzw(chord, rotate(motion.trunk, lower + upper))
    return {joint: multiply_xyzw(lean, frame) for joint, frame in zip(spine, frames, strict=True)}


def _base(target: RestPose) -> int:
    """The first joint that travels with the hips. Those above it, such as a root on the floor,
    stay where they are."""
    chain = target.body.skeleton.path_to(target.body["pelvis"])
    while len(chain) > 1 and np.linalg.norm(target.rest_positions[chain[-2]]) < 0.5 * target.leg:
        chain.pop()
    return chain[-1]


def _effective_parents(target: RestPose, base: int) -> list[int]:
    """The joint that each follows: its parent, unless the rig detaches a part from the body, as IK
    rigs do with feet.
    """
    body, skeleton = target.body, target.body.skeleton
    carriers = skeleton.parents.tolist()
    links = [(base, body["chest"]), (body["chest"], body.joints.get("head"))]
    for side in SIDES:
        arm = [body["chest"], body.joints.get(f"{side}_collar"), *body.limb(side, ARM)]
        leg = [base, *body.limb(side, LEG), body.joints.get(f"{side}_toe")]
        for chain in (arm, leg):
            links += pairwise(joint for joint in chain if joint is not None)
    for above, below in links:
        if below is not None and above not in (chain := skeleton.path_to(below)):
            others = [j for j in body.joints.values() if not skeleton.descendants[below, j]]
            shared = skeleton.descendants[:, others].max(axis=1)
            carriers[next((j for j in chain if not shared[j]), below)] = above

    # Rigify leaves more skinned bones on the root. Each follows the nearest part of the body.
    swinging = ("hip", "shoulder", "collar")  # what lies near them belongs to the trunk
    parts = [j for part, j in body.joints.items() if not part.endswith(swinging)] + body.spine()
    carried = {base}
    for joint in depth_first(carriers):
        skinned = skeleton.joint_names[joint] in skeleton.labels.skinned
        if carriers[joint] in carried:
            carried.add(joint)
        elif skinned and not skeleton.descendants[joint, [base, *body.joints.values()]].any():
            carriers[joint] = parts[np.linalg.norm(target.bone(joint, parts), axis=-1).argmin()]
            carried.add(joint)
    return carriers


def _assemble_clip(
    target: RestPose, given: dict[int, np.ndarray], base: int, position: np.ndarray, fps: float
) -> Clip:
    """A clip from some joints' world rotations and the base's place. The rest follow rigidly."""
    skeleton, carriers = target.body.skeleton, _effective_parents(target, base)
    world, positions = (np.empty((len(position), len(skeleton), width)) for width in (4, 3))
    for joint in depth_first(carriers):
        if (above := carriers[joint]) < 0:
            positions[:, joint], world[:, joint] = target.positions[0, 0] * UP, target.world[0, 0]
        else:
            offset = unrotate(target.rest_xyzw[above], target.bone(above, joint))
            positions[:, joint] = positions[:, above] + rotate(world[:, above], offset)
            rigid = relative_xyzw(target.rest_xyzw[above], target.rest_xyzw[joint])
            world[:, joint] = multiply_xyzw(world[:, above], rigid)
        if joint in given:
            world[:, joint] = given[joint]
        if joint == base:
            positions[:, joint] = position

    parents = skeleton.parents
    local = world_to_local_xyzw(world, parents)
    moved = None
    if loose := [j for j in range(1, len(skeleton)) if j == base or carriers[j] != parents[j]]:
        moved = np.tile(skeleton.offsets, (len(position), 1, 1))
        steps = positions[:, loose] - positions[:, parents[loose]]
        moved[:, loose] = unrotate(world[:, parents[loose]], steps)
    return Clip(skeleton, positions[:, 0], rotations.continuous(local), fps, None, moved)
