"""Turning a skeleton's joints so that its parts lie as a performer's do."""

from itertools import pairwise

import numpy as np

from .. import rotations
from ..aiming import LEFT, UP, about_xyzw, relative_xyzw, swing_xyzw, twist_angle, unrotate
from ..anatomy import lineage
from ..clip import Clip
from ..formats.rig import depth_first
from ..rotations import invert_xyzw, multiply_xyzw, rotate, slerp_xyzw
from .footing import Footing
from .humanoid import ARM, LEG, SIDES
from .performance import Performance, back
from .physique import Physique


def part_frames(act: Performance, footing: Footing, target: Physique) -> dict[int, np.ndarray]:
    """By the target's joint, the world rotation [F, 4] of the part that it turns."""
    body = target.body
    frames = {_base(target): act.pelvis, body["pelvis"]: act.pelvis} | _spine(act, target)
    chest = frames[body["chest"]]
    if "head" in body.joints:
        neck = body.between(body["chest"], body["head"])
        neck = [j for j in neck if j not in lineage(body.skeleton, body["left_shoulder"])]
        frames |= {j: slerp_xyzw(chest, act.head, n / len(neck)) for n, j in enumerate(neck, 1)}
    for n, side in enumerate(SIDES):
        if (collar := body.joints.get(f"{side}_collar")) is not None:
            frames[collar] = multiply_xyzw(chest, act.collars[:, n])
        arm = act.upper_arms[:, n], act.forearms[:, n], act.hands[:, n]
        leg = footing.thighs[:, n], footing.shins[:, n], footing.feet[:, n]
        frames |= zip(body.limb(side, ARM) + body.limb(side, LEG), arm + leg, strict=True)
    return frames


def posed(act: Performance, footing: Footing, target: Physique) -> Clip:
    """The target's motion, if its joints turn freely."""
    body, frames = target.body, part_frames(act, footing, target)
    for side in SIDES:
        # Skin collapses at a wrist that has all of the hand's twist, so the forearm takes half.
        _, elbow, wrist = body.limb(side, ARM)
        twist = twist_angle(relative_xyzw(frames[elbow], frames[wrist]), UP)
        half = np.sin(twist) / np.maximum(2 + 2 * np.cos(twist), 1) ** 0.5
        frames[elbow] = multiply_xyzw(frames[elbow], about_xyzw(UP, half))
    world = {j: multiply_xyzw(frame, invert_xyzw(target.axes[j])) for j, frame in frames.items()}
    for n, side in enumerate(SIDES):
        if (toe := body.joints.get(f"{side}_toe")) is not None:
            ankle = body[f"{side}_ankle"]
            bent = multiply_xyzw(frames[ankle], about_xyzw(LEFT, -footing.toe_bends[:, n]))
            at_rest = relative_xyzw(target.turns[ankle], target.turns[toe])
            world[toe] = multiply_xyzw(bent, relative_xyzw(target.axes[ankle], at_rest))
    base = _base(target)
    place = footing.hips + rotate(act.pelvis, target.places[base])
    return _assembled(target, world, base, place, act.fps)


def _spine(act: Performance, target: Physique) -> dict[int, np.ndarray]:
    """The bend is shared out evenly, and then the whole back leans as the performer's does."""
    spine, (_, _, lower, upper) = target.body.spine(), back(target)
    frames = [slerp_xyzw(act.pelvis, act.chest, (n + 1) / len(spine)) for n in range(len(spine))]
    bones = [*np.diff(target.places[spine], axis=0), upper]
    chord = np.sum([rotate(frame, bone) for frame, bone in zip(frames, bones, strict=True)], axis=0)
    lean = swing_xyzw(chord, rotate(act.trunk, lower + upper))
    return {joint: multiply_xyzw(lean, frame) for joint, frame in zip(spine, frames, strict=True)}


def _base(target: Physique) -> int:
    """The first joint that travels with the hips. Those above it, such as a root on the floor,
    stay where they are."""
    chain = lineage(target.body.skeleton, target.body["pelvis"])
    while len(chain) > 1 and np.linalg.norm(target.places[chain[-2]]) < 0.5 * target.leg:
        chain.pop()
    return chain[-1]


def _carriers(target: Physique, base: int) -> list[int]:
    """The joint that each follows: its parent, unless the rig hangs a part apart from the body,
    as rigs made for IK do with feet."""
    body, skeleton = target.body, target.body.skeleton
    carriers = skeleton.parents.tolist()
    links = [(base, body["chest"]), (body["chest"], body.joints.get("head"))]
    for side in SIDES:
        arm = [body["chest"], body.joints.get(f"{side}_collar"), *body.limb(side, ARM)]
        leg = [base, *body.limb(side, LEG), body.joints.get(f"{side}_toe")]
        for chain in (arm, leg):
            links += pairwise(joint for joint in chain if joint is not None)
    for above, below in links:
        if below is not None and above not in (chain := lineage(skeleton, below)):
            shared = {j for part in body.joints.values() if below not in lineage(skeleton, part)
                      for j in lineage(skeleton, part)}  # fmt: skip
            carriers[next((j for j in chain if j not in shared), below)] = above
    return carriers


def _assembled(
    target: Physique, given: dict[int, np.ndarray], base: int, place: np.ndarray, fps: float
) -> Clip:
    """A clip from some joints' world rotations and the base's place. The rest follow rigidly."""
    skeleton, carriers = target.body.skeleton, _carriers(target, base)
    world, positions = (
        np.empty((len(place), len(skeleton), 4)),
        np.empty((len(place), len(skeleton), 3)),
    )
    for joint in depth_first(carriers):
        if (above := carriers[joint]) < 0:
            positions[:, joint], world[:, joint] = target.positions[0, 0] * UP, target.world[0, 0]
        else:
            offset = unrotate(target.turns[above], target.places[joint] - target.places[above])
            positions[:, joint] = positions[:, above] + rotate(world[:, above], offset)
            rigid = relative_xyzw(target.turns[above], target.turns[joint])
            world[:, joint] = multiply_xyzw(world[:, above], rigid)
        if joint in given:
            world[:, joint] = given[joint]
        if joint == base:
            positions[:, joint] = place

    parents = skeleton.parents
    local = relative_xyzw(world[:, parents], world)
    local[:, 0] = world[:, 0]
    moved = None
    if loose := [j for j in range(1, len(skeleton)) if j == base or carriers[j] != parents[j]]:
        moved = np.tile(skeleton.offsets, (len(place), 1, 1))
        steps = positions[:, loose] - positions[:, parents[loose]]
        moved[:, loose] = unrotate(world[:, parents[loose]], steps)
    return Clip(skeleton, positions[:, 0], rotations.continuous(local), fps, None, moved)
