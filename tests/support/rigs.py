"""Variations of a rig that must not change which joints are its limbs."""

import numpy as np

from motionserve.motion import Skeleton
from motionserve.motion.edit import at_rest
from motionserve.motion.geometry import rotations
from motionserve.motion.humanoid import ARM, LEG, SIDES

LIMB_PARTS = [f"{side}_{part}" for side in SIDES for part in (*LEG, *ARM)]


def varied(body, random, *, keep_names=False):
    """The rig of an `Anatomy` at rest with other proportions, control bones and order of joints,
    turned and perhaps mirrored; and the name that each limb's joint should be found under."""
    skeleton, joints = body.skeleton, {part: body[part] for part in LIMB_PARTS}
    parents, names = skeleton.parents.tolist(), list(skeleton.joint_names)
    rest = _reproportioned(body, random)
    rest = list(rest - rest[0])

    def add(name, parent, position):
        names.append(f"{name}.{len(names)}")
        parents.append(parent)
        rest.append(position)
        return len(names) - 1

    leg = np.linalg.norm(rest[body["left_hip"]] - rest[body["left_ankle"]])
    up = rotations.normalize(body.long_axis(np.array(rest)))
    ahead = leg * rotations.normalize(np.cross(body.leftward(np.array(rest)), up))
    kinds = random.random(6) < [0.6, 0.6, 0.4, 0.3, 0.15, 0.4]
    for side in SIDES:
        for limb, sign in ((LEG, 1), (ARM, -1)):
            start, middle, end = body.limb(side, limb)
            if kinds[0]:
                add(f"IK_{side}_{limb[2]}", 0, rest[end])
            if kinds[1]:
                add(f"pole_{side}_{limb[1]}", 0, rest[middle] + sign * ahead)
            if kinds[2]:
                for above, below in ((start, middle), (middle, end)):
                    twist = add(f"twist_{side}", above, (rest[above] + rest[below]) / 2)
                    if kinds[5] and parents[below] == above:  # in the chain, and not beside it
                        parents[below] = twist
            if kinds[3] and limb == LEG:  # a reverse foot
                above = 0
                for forward in (-0.1, 0.3, 0.15, 0):
                    sole = rest[end] + forward * ahead - bool(forward) * 0.08 * leg * up
                    above = add(f"ctrl_{side}_foot", above, sole)
            if kinds[4]:  # a second chain, for IK
                above = 0
                for joint, part in zip((start, middle, end), limb, strict=True):
                    above = add(f"{side}_{part}_ik", above, rest[joint])

    rest = np.array(rest)
    if random.random() < 0.5:
        rest[:, 0] *= -1
        joints = dict(zip(LIMB_PARTS, np.roll(list(joints.values()), 6), strict=True))
    turn = rotations.normalize(random.normal(size=4) * [0, 1, 0, 1])
    offsets = rotations.rotate(turn, rest - rest[np.maximum(parents, 0)])
    if not keep_names:
        names = [f"bone{number}" for number in random.permutation(len(names))]
    levels = np.zeros(len(names))
    for _ in names:
        levels[1:] = levels[parents[1:]] + 1
    order = np.lexsort([random.random(len(names)), levels])
    parents = np.append(np.argsort(order), -1)[np.array(parents)[order]]
    rig = Skeleton("rig", tuple(names[joint] for joint in order), parents, offsets[order])
    return at_rest(rig), {part: names[joint] for part, joint in joints.items()}


def _reproportioned(body, random):
    """Rest positions with each limb, each of its bones and the trunk made longer or shorter."""
    skeleton = body.skeleton
    scales = np.full(len(skeleton), random.uniform(0.7, 1.6))
    for limb in (LEG, ARM):
        whole = random.uniform(0.55, 1.5)
        for part in limb:
            below = skeleton.descendants[body.both(part)].any(axis=0)
            below[body.both(part)] = False
            scales[below] = whole * random.uniform(0.8, 1.25)
    return skeleton.descendants.T @ (skeleton.offsets * scales[:, None])
