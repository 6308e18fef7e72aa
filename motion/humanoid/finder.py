"""Finding a figure's parts: from the user's pairs, then what the file states, then its shape.

The rest pose is what is measured, so a rig gets one answer whichever animation it plays. Motion is
asked only where the rest pose is no figure, or shows no front.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..geometry.rotations import IDENTITY_XYZW
from ..skeleton import Skeleton
from .anatomy import (
    ARM,
    LEG,
    LIMB_PARTS,
    OPTIONAL,
    PARTS,
    SIDES,
    Anatomy,
    NotHumanoidError,
    with_ends,
)
from .limbs import Limbs, find_limbs
from .shape import Shape, is_collinear
from .sides import first_is_left
from .stated import stated_parts
from .trunk import with_trunk_and_toes

_POSES = 24
_UPRIGHT = 0.6  # the cosine of the angle between legs and trunk
_NO_LIMBS = "it does not have a pair of legs and a pair of arms"


def find_anatomy(figure: Clip | Skeleton, given: Mapping[str, str] | None = None) -> Anatomy | None:
    """The parts of anything with a pair of legs, in any unit and with any axis up; else None.

    `given` names the joints of some parts; an empty name leaves an optional part out. Raises
    `InputError` for an unknown part or joint.
    """
    if isinstance(figure, Skeleton):
        figure = Clip(figure, np.zeros((1, 3)), np.tile(IDENTITY_XYZW, (1, len(figure), 1)))
    clip, count = with_ends(figure[:: -(-len(figure) // _POSES)]), len(figure.skeleton)
    skeleton, given, motion = clip.skeleton, given or {}, clip.positions()
    for part, name in given.items():
        if part not in PARTS:
            raise InputError(f"No part {part!r:.40}. Choose from: {', '.join(PARTS)}.")
        if not name and part not in OPTIONAL:
            raise InputError(f"{part} needs a joint. Only {', '.join(OPTIONAL)} can be left out.")
    chosen = {part: skeleton.index(name) for part, name in given.items() if name}

    shape, collinear = Shape(skeleton, skeleton.rest_positions()[None]), is_collinear(skeleton)
    stated = stated_parts(shape)
    named = Anatomy(skeleton, stated, count) if stated.keys() >= set(LIMB_PARTS) else None
    if collinear or (named and not _is_upright(named, shape.poses) and _is_upright(named, motion)):
        shape = Shape(skeleton, motion)
    if (limbs := find_limbs(shape, chosen | stated)) is None:
        return None
    joints, sides_known = _sided(shape, limbs, motion, stated, chosen)
    body = with_trunk_and_toes(shape, Anatomy(skeleton, joints | chosen, count))
    body = replace(body, joints={p: j for p, j in body.joints.items() if given.get(p) != ""})
    if chosen.keys() >= set(LIMB_PARTS):
        return body
    # With no rest pose to show it, a human who only crawls differs from a dog by the tail.
    crawls = named and collinear and len(clip) > 1 and not shape.names.has_word({"tail"}).any()
    body = replace(body, upright=bool(crawls) or _is_upright(body, shape.poses))
    return replace(body, problem=_problem(shape, body, limbs, sides_known=sides_known))


def find_humanoid(clip: Clip, given: Mapping[str, str] | None = None) -> Anatomy:
    """`find_anatomy` for a figure with two arms, two legs and an upright trunk.

    Raises `NotHumanoidError` for any other, or if a limb or a side is in doubt, and `InputError`
    if the given joints cannot be limbs.
    """
    body = find_anatomy(clip, given)
    if problem := body.problem if body else _not_humanoid(clip.skeleton, _NO_LIMBS):
        raise NotHumanoidError(problem)
    assert body is not None
    _check_chains(body)
    return body


def find_feet(clip: Clip) -> np.ndarray:
    """`Anatomy.feet` of a clip. Raises `InputError` if it has no pair of legs."""
    if (body := find_anatomy(clip)) is None:
        raise InputError("Cannot find two feet: it has no pair of legs. Name them with --feet.")
    return body.feet


def _is_upright(body: Anatomy, poses: np.ndarray) -> bool:
    return bool(np.median(np.vecdot(*body.directions(poses))) > _UPRIGHT)


def _sided(
    shape: Shape, limbs: Limbs, motion: np.ndarray, stated: dict[str, int], given: dict[str, int]
) -> tuple[dict[str, int], bool]:
    """The joints of the limbs by part, and whether their sides are beyond doubt."""
    rows = _side_by_side(shape, limbs)
    if claim := _claimed_side(shape, rows, given):
        is_left = claim > 0
    else:
        claim = _claimed_side(shape, rows, stated) or np.subtract(*shape.names.side[rows]).sum()
        is_left = first_is_left(shape, limbs.legs, motion, int(np.sign(claim)))
    rows = rows if is_left in (True, None) else rows[::-1]
    joints = {
        f"{side}_{part}": joint
        for side, row in zip(SIDES, rows.tolist(), strict=True)
        for part, joint in zip(LEG + ARM, row, strict=False)
    }
    # The stated toes, collarbones and head hold only together with the stated limbs.
    if all(stated.get(part, joint) == joint for part, joint in joints.items()):
        joints = stated | joints
    return joints, is_left is not None


def _side_by_side(shape: Shape, limbs: Limbs) -> np.ndarray:
    """[2, 6] each leg's joints, followed by those of the arm on its side if it has arms."""
    if limbs.arms is None:
        return limbs.legs
    across = [np.subtract(*shape.poses.swapaxes(0, 1)[j[:, 0]]) for j in (limbs.legs, limbs.arms)]
    return np.hstack([limbs.legs, limbs.arms if np.vecdot(*across).sum() > 0 else limbs.arms[::-1]])


def _claimed_side(shape: Shape, rows: np.ndarray, parts: dict[str, int]) -> int:
    """Above 0 if `parts` take the first of `rows` for the left, below 0 if for the right."""
    first, second = (shape.below | shape.below.T)[rows].any(axis=1).astype(int)
    signs = {"left": 1, "right": -1}
    return sum(signs.get(p.partition("_")[0], 0) * (first[j] - second[j]) for p, j in parts.items())


def _problem(shape: Shape, body: Anatomy, limbs: Limbs, *, sides_known: bool) -> str | None:
    skeleton, names = shape.skeleton, shape.skeleton.joint_names
    if limbs.arms is None or shape.names.has_word({"wing"})[limbs.arms].all():
        return _not_humanoid(skeleton, _NO_LIMBS)
    if not body.upright:
        return _not_humanoid(skeleton, "its trunk is not upright on its legs")
    if limbs.more:
        return _not_humanoid(skeleton, "it has more than two pairs of limbs")
    if limbs.rival and limbs.rival[1] in body.both(limbs.rival[0]):
        part, a, b = limbs.rival
        part = f"{SIDES[body.both(part).index(a)]}_{part}"
    elif not sides_known:
        part, (a, b) = "left_hip", body.both("hip")
    else:
        return None
    return (
        f"It is unclear whether the {part} of {skeleton.name!r:.60} is {names[a]!r:.60} or "
        f"{names[b]!r:.60}. Name it in a --pairs file."
    )


def _not_humanoid(skeleton: Skeleton, reason: str) -> str:
    return (
        f"{skeleton.name!r:.60} is not a humanoid: {reason}. "
        "If it is one, name its limbs' joints in a --pairs file."
    )


def _check_chains(body: Anatomy) -> None:
    """Raise `InputError` for given joints that cannot be limbs."""
    names, parts = body.skeleton.joint_names, {}
    for part in LIMB_PARTS:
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
