"""Finding a humanoid's parts from its hierarchy, its shape in motion, and its names."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..geometry import rotations
from ..skeleton import Skeleton
from .anatomy import sampled_positions
from .limbs import LimbPair, LimbSearch
from .parts import ARM, LEG, OPTIONAL, PARTS, SIDES, Humanoid, NotHumanoidError, with_ends
from .presets import preset

_POSES = 48
_LIMB_PARTS = [f"{side}_{part}" for side in SIDES for part in (*LEG, *ARM)]


def find_humanoid(clip: Clip, given: Mapping[str, str] | None = None) -> Humanoid:
    """The body parts of a clip's skeleton. Motion helps, but one frame at rest will do.

    `given` names the joints of some parts; an empty name leaves an optional part out. Raises
    `NotHumanoidError` if no body is found, and `InputError` if the given joints cannot be limbs.
    """
    clip = with_ends(clip)
    skeleton, given = clip.skeleton, dict(given or {})
    for part, name in given.items():
        if part not in PARTS:
            raise InputError(f"No part {part!r:.40}. Choose from: {', '.join(PARTS)}.")
        if not name and part not in OPTIONAL:
            raise InputError(f"{part} needs a joint. Only {', '.join(OPTIONAL)} can be left out.")
    known = preset(skeleton)
    joints = {part: skeleton.index(name) for part, name in (known | given).items() if name}
    if not known:
        rest, poses = sampled_positions(clip, _POSES)
        search = LimbSearch(skeleton, poses)
        if not all(part in joints for part in _LIMB_PARTS):
            joints = _limbs(search, rest, joints) | joints
        joints = _trunk_and_ends(search, joints)
    body = Humanoid(skeleton, {p: j for p, j in joints.items() if given.get(p) != ""})
    _check(body)
    return body


def _not_humanoid(skeleton: Skeleton, reason: str) -> NotHumanoidError:
    return NotHumanoidError(
        f"{skeleton.name!r:.60} is not a humanoid: {reason}. "
        "If it is one, name its limbs' joints in a --pairs file."
    )


def _limbs(search: LimbSearch, rest: np.ndarray, given: dict[str, int]) -> dict[str, int]:
    choices = product(search.pairs(LEG), search.pairs(ARM))
    scored = [(_fit(search, legs, arms, given), legs, arms) for legs, arms in choices]
    best = max(scored, key=lambda choice: choice[0], default=None)
    if best is None or best[0] == -np.inf:
        raise _not_humanoid(search.skeleton, "it does not have a pair of legs and a pair of arms")
    _, legs, arms = best
    if _has_more_limbs(search, legs, arms):
        raise _not_humanoid(search.skeleton, "it has more than two pairs of limbs")

    poses = np.concatenate([search.poses, rest[None]])
    hips, _, ankles = poses[:, legs.joints].mean(axis=1).swapaxes(0, 1)
    trunk = rotations.normalize(poses[:, arms.joints[:, 0]].mean(axis=1) - hips)
    if np.vecdot(trunk, rotations.normalize(hips - ankles)).max() < 0.6:
        raise _not_humanoid(search.skeleton, "its trunk is never upright on its legs, even at rest")

    leg_joints = legs.joints if _first_is_left(search, legs) else legs.joints[::-1]
    across = [
        np.subtract(*search.poses[:, j[:, 0]].swapaxes(0, 1)) for j in (leg_joints, arms.joints)
    ]
    arm_joints = arms.joints if np.vecdot(*across).sum() > 0 else arms.joints[::-1]
    return dict(zip(_LIMB_PARTS, np.hstack([leg_joints, arm_joints]).ravel().tolist(), strict=True))


def _fit(search: LimbSearch, legs: LimbPair, arms: LimbPair, given: dict[str, int]) -> float:
    """The score of a pair of legs and a pair of arms as one body; -inf if they cannot be."""
    hips, shoulders = legs.joints[:, 0], arms.joints[:, 0]
    if search.below[hips][:, shoulders].any() or search.below[shoulders][:, hips].any():
        return -np.inf
    trunk = (search.poses[:, shoulders] - search.poses[:, hips]).mean(axis=1)
    length = np.linalg.norm(trunk, axis=-1).mean()
    if length < 0.2 * legs.length or not 0.25 < arms.length / legs.length < 4:
        return -np.inf
    score = legs.score + arms.score + trunk[:, 1].mean() / length
    score += 0.7 * np.sign(search.depth[shoulders].sum() - search.depth[hips].sum())
    for parts, pair in ((LEG, legs), (ARM, arms)):
        for side, (column, part) in product(SIDES, enumerate(parts)):
            score += 5 * (given.get(f"{side}_{part}") in pair.joints[:, column].tolist())
    return float(score)


def _has_more_limbs(search: LimbSearch, legs: LimbPair, arms: LimbPair) -> bool:
    """Whether there is a third pair that is neither clothing nor a control rig's copy."""
    chosen = np.concatenate([legs.joints, arms.joints])
    used = (search.below | search.below.T)[chosen[:, 0]].max(axis=0)
    used |= search.below[search.names.extra & ~used].max(axis=0, initial=False)
    limb_names = np.any([search.names.suggest(part) for part in (*LEG, *ARM)], axis=0)
    named = limb_names[chosen].mean() > 0.5
    shorter = min(legs.length, arms.length)
    for pair in search.pairs(ARM, used):
        start, middle, end = pair.joints[0]
        gaps = search.distance(chosen[:, 1], np.full(len(chosen), middle))
        copy = np.median(gaps, axis=0).min() < 0.15 * shorter
        worn = named and not limb_names[[start, middle, end]].any()
        if pair.length > 0.6 * shorter and not copy and not worn:
            return True
    return False


def _first_is_left(search: LimbSearch, legs: LimbPair) -> bool:
    """Toes and knees point forward. Names, and then +Z, only break ties."""
    hips, knees, ankles = np.moveaxis(search.poses[:, legs.joints], 2, 0)
    across = rotations.normalize(hips[:, 0] - hips[:, 1])[:, None]
    forward = rotations.normalize(rotations.cross(across, hips - ankles))
    evidence = np.vecdot(knees - hips, forward).mean()
    for side, ankle in enumerate(legs.joints[:, 2]):
        foot = search.poses[:, search.below[ankle]] - ankles[:, side, None]
        ahead = np.vecdot(foot, forward[:, side, None]).mean(axis=0)
        evidence += (ahead.max() + ahead.min()) / 2
    named = np.subtract(*search.names.side[legs.joints]).mean() / 2
    return bool(evidence / legs.length + 0.03 * named + 0.002 * forward[..., 2].mean() > 0)


def _trunk_and_ends(search: LimbSearch, given: dict[str, int]) -> dict[str, int]:
    skeleton, joints = search.skeleton, dict(given)
    body = Humanoid(skeleton, joints)
    hips, shoulders = body.both("hip"), body.both("shoulder")
    leg = sum(search.distance(*body.limb("left", LEG)[n : n + 2]).mean() for n in (0, 1))
    in_limb = search.below[hips + shoulders + body.both("ankle")].max(axis=0)

    joints.setdefault("pelvis", _attachment(search, hips, in_limb, leg))
    chest = _attachment(search, shoulders, in_limb, leg)
    while chest and search.names.suggest("neck")[chest]:  # Biped hangs the arms on the neck
        chest = int(skeleton.parents[chest])
    chest = joints.setdefault("chest", chest)
    for side, shoulder, other in zip(SIDES, shoulders, shoulders[::-1], strict=True):
        own = [j for j in body.between(chest, shoulder)[:-1] if not search.below[j, other]]
        if own:
            joints.setdefault(f"{side}_collar", own[-1])
            in_limb |= search.below[own[0]]
        if (toe := _toe(search, body, side, leg)) is not None:
            joints.setdefault(f"{side}_toe", toe)
    if (head := _head(search, body, in_limb)) is not None:
        joints.setdefault("head", head)
    return joints


def _attachment(search: LimbSearch, pair: list[int], in_limb: np.ndarray, leg: float) -> int:
    """The joint that a pair of limbs is attached to. In a flat hierarchy it is the nearest one."""
    fork = search.skeleton.common_ancestor(pair)
    middle = search.poses[:, pair].mean(axis=1, keepdims=True)
    gaps = np.linalg.norm(search.poses - middle, axis=-1).mean(axis=0)
    free = ~in_limb & ~search.names.extra & (search.names.side == 0) & (search.reach > 0.2 * leg)
    flat = gaps[fork] > 0.75 * leg and fork == 0 and free.any()
    return int(np.where(free, gaps, np.inf).argmin()) if flat else fork


def _toe(search: LimbSearch, body: Humanoid, side: str, leg: float) -> int | None:
    """The joint that best fits the ball of the foot."""
    hip, _, ankle = body.limb(side, LEG)
    poses, foot = search.poses, np.flatnonzero(search.below[ankle] & ~search.names.extra)
    across = np.subtract(*poses[:, body.both("hip")].swapaxes(0, 1))
    forward = rotations.normalize(rotations.cross(across, poses[:, hip] - poses[:, ankle]))
    ahead = np.vecdot(poses[:, foot] - poses[:, [ankle]], forward[:, None]).mean(axis=0) / leg
    foot = foot[ahead > 0.03]
    if foot.size == 0:
        return None
    lengths = np.median(search.distance(foot, np.full_like(foot, ankle)), axis=0) / leg
    scores = 0.5 * search.names.suggest("toe")[foot] - np.abs(np.log(lengths / 0.16))
    return int(foot[(scores - 2 * (search.depth[foot] - search.depth[ankle]) / leg).argmax()])


def _head(search: LimbSearch, body: Humanoid, in_limb: np.ndarray) -> int | None:
    chest, skeleton = body["chest"], search.skeleton
    free = search.below[chest] & ~in_limb & ~search.below[search.names.extra].any(axis=0)
    free[chest] = False
    shoulders = search.poses[:, body.both("shoulder")].mean(axis=1)
    up = rotations.normalize(shoulders - search.poses[:, body.both("hip")].mean(axis=1))
    heights = np.vecdot(search.poses - shoulders[:, None], up[:, None]).mean(axis=0)
    if (named := np.flatnonzero(free & search.names.suggest("head") & (heights > 0))).size:
        return int(named[0])
    if not free.any():
        return None
    chain = [j for j in skeleton.path_to(int(np.where(free, heights, -np.inf).argmax())) if free[j]]
    children = np.bincount(skeleton.parents[free], minlength=len(skeleton))
    # The head is where the face branches off, or else the last joint that is not a mere tip.
    forks = [joint for joint in chain if children[joint] > 1]
    tip = len(chain) > 2 or (len(chain) > 1 and skeleton.joint_names[chain[-1]].endswith("_end"))
    return forks[0] if forks else chain[-2 if tip else -1]


def _check(body: Humanoid) -> None:
    """Raise `InputError` for given joints that cannot be limbs."""
    names, parts = body.skeleton.joint_names, {}
    for part in _LIMB_PARTS:
        if (other := parts.setdefault(body[part], part)) != part:
            raise InputError(f"{names[body[part]]!r:.60} cannot be both {other} and {part}.")
    rest = body.skeleton.rest_positions()
    for side, limb in product(SIDES, (LEG, ARM)):
        joints = body.limb(side, limb)
        for n in (0, 1):
            above, below = joints[n : n + 2]
            loose = limb[n + 1] == "ankle" and below not in body.skeleton.path_to(above)
            if not loose and above not in body.skeleton.path_to(below):
                problem = "does not hang beneath"
            elif np.linalg.norm(rest[above] - rest[below]) < 1e-9:
                problem = "is in the same place as"
            else:
                continue
            raise InputError(
                f"{side}_{limb[n + 1]}, {names[below]!r:.60}, {problem} "
                f"{side}_{limb[n]}, {names[above]!r:.60}."
            )
