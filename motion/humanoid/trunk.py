"""Finding the pelvis, chest, head, collarbones and toes, once the limbs are known."""

from dataclasses import replace

import numpy as np

from ..geometry.rotations import cross, normalize
from .anatomy import LEG, SIDES, Anatomy
from .shape import Shape


def with_trunk_and_toes(shape: Shape, limbs: Anatomy) -> Anatomy:
    """The anatomy with those parts added that it lacks and the skeleton has."""
    body = replace(limbs, joints=(joints := dict(limbs.joints)))
    bones = np.array(body.limb("left", LEG))
    leg = max(float(shape.distance(bones[:2], bones[1:]).sum()), 1e-9)
    for side in SIDES:
        if (toe := _toe(shape, body, side, leg)) is not None:
            joints.setdefault(f"{side}_toe", toe)
    if "left_shoulder" not in joints:
        return body

    hips, shoulders = body.both("hip"), body.both("shoulder")
    in_limb = shape.below[hips + shoulders + body.both("ankle")].max(axis=0)
    joints.setdefault("pelvis", _attachment(shape, hips, in_limb, leg))
    rise = np.linalg.norm(shape.poses - shape.middle(hips)[:, None], axis=-1).mean(axis=0)
    trunk = np.linalg.norm(shape.middle(shoulders) - shape.middle(hips), axis=-1).mean()
    chest = _attachment(shape, shoulders, in_limb | (rise > 0.95 * trunk), leg)
    while chest and shape.names.suggest("neck")[chest]:  # Biped hangs the arms on the neck
        chest = int(shape.skeleton.parents[chest])
    chest = joints.setdefault("chest", chest)
    for side, shoulder, other in zip(SIDES, shoulders, shoulders[::-1], strict=True):
        own = [j for j in body.between(chest, shoulder)[:-1] if not shape.below[j, other]]
        # A robot's shoulder is a row of hinges, and has no collarbone.
        if own and not shape.names.has_word({"pitch", "roll", "yaw"})[own[-1]]:
            joints.setdefault(f"{side}_collar", own[-1])
        in_limb |= shape.below[own].max(axis=0, initial=False)
    if (head := _head(shape, body, in_limb)) is not None:
        joints.setdefault("head", head)
    return body


def _attachment(shape: Shape, pair: list[int], excluded: np.ndarray, leg: float) -> int:
    """The joint that a pair of limbs is attached to.

    It is the nearest one where they hang on the root or on a control rig, as Rigify's do.
    """
    fork, names = shape.skeleton.common_ancestor(pair), shape.names
    gaps = np.linalg.norm(shape.poses - shape.middle(pair)[:, None], axis=-1).mean(axis=0)
    free = ~excluded & ~shape.extra & (names.side == 0) & (shape.reach > 0.2 * leg)
    detached = fork == 0 and gaps[fork] > 0.75 * leg
    if names.deforming[pair].all() and not names.deforming[fork]:
        detached, free = True, free & names.deforming
    return int(np.where(free, gaps, np.inf).argmin()) if detached and free.any() else fork


def _toe(shape: Shape, body: Anatomy, side: str, leg: float) -> int | None:
    """The joint that best fits the ball of the foot."""
    hip, _, ankle = body.limb(side, LEG)
    poses, foot = shape.poses, np.flatnonzero(shape.below[ankle] & ~shape.names.extra)
    forward = normalize(cross(body.leftward(poses.swapaxes(0, 1)), poses[:, hip] - poses[:, ankle]))
    ahead = np.vecdot(poses[:, foot] - poses[:, [ankle]], forward[:, None]).mean(axis=0) / leg
    foot = foot[ahead > 0.03]
    if foot.size == 0:
        return None
    lengths = shape.distance(foot, np.full_like(foot, ankle)) / leg
    scores = 0.5 * shape.names.suggest("toe")[foot] - np.abs(np.log(lengths / 0.16))
    return int(foot[(scores - 2 * (shape.depth[foot] - shape.depth[ankle]) / leg).argmax()])


def _head(shape: Shape, body: Anatomy, in_limb: np.ndarray) -> int | None:
    chest, skeleton = body["chest"], shape.skeleton
    free = shape.below[chest] & ~in_limb
    free[chest] = False
    free &= ~shape.below[shape.names.extra & free].any(axis=0)
    shoulders = shape.middle(body.both("shoulder"))
    up = normalize(shoulders - shape.middle(body.both("hip")))
    heights = np.vecdot(shape.poses - shoulders[:, None], up[:, None]).mean(axis=0)
    if (named := np.flatnonzero(free & shape.names.suggest("head"))).size:
        return int(named[0])
    if not free.any():
        return None
    chain = [j for j in skeleton.path_to(int(np.where(free, heights, -np.inf).argmax())) if free[j]]
    children = np.bincount(skeleton.parents[free], minlength=len(skeleton))
    # The head is where the face branches off, or else the last joint that is not a mere tip.
    forks = [joint for joint in chain if children[joint] > 1]
    is_tip = chain[-1] >= body.clip_joints or (len(chain) > 2 and not shape.skinned[chain[-1]])
    return forks[0] if forks else chain[-2 if is_tip and len(chain) > 1 else -1]
