"""Finding limbs by shape, where the file and its names do not state them.

A limb is three joints in a chain, with two long bones between them. Every such triple is scored by
its proportions and its place in the hierarchy. No single cue is required, so twist bones and odd
proportions are tolerated, and the gap to the next best answer tells how sure the best is.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..geometry.directions import vector_angle
from ..geometry.rotations import normalize
from .anatomy import ARM, LEG, SIDES
from .shape import Shape

_SURE = 1.4  # the lead in score that leaves no doubt
_SHORTEST_BONE = 0.02  # of the longest chain of bones
_MAX_JOINTS_IN_BONE = 5
_KEPT_LIMBS, _KEPT_PAIRS = 200, 60


@dataclass(frozen=True, eq=False)
class Limbs:
    """Each limb's start, middle and end. Which row is the left is not yet known."""

    legs: np.ndarray
    """[2, 3]"""
    arms: np.ndarray | None
    rival: tuple[str, int, int] | None = None
    """A part, its joint, and another joint that fits it nearly as well."""
    more: bool = False
    """Whether there is a third pair of limbs."""


@dataclass(frozen=True, eq=False)
class _Pairs:
    joints: np.ndarray
    """[P, 2, 3]"""
    scores: np.ndarray

    @classmethod
    def stated(cls, known: dict[str, int], limb: tuple[str, ...]) -> Self | None:
        joints = [known.get(f"{side}_{part}", -1) for side in SIDES for part in limb]
        return None if -1 in joints else cls(np.reshape(joints, (1, 2, 3)), np.zeros(1))


def find_limbs(shape: Shape, known: dict[str, int]) -> Limbs | None:
    """The legs and arms that best fit the shape and the `known` joints; None without legs."""
    stated_legs, stated_arms = _Pairs.stated(known, LEG), _Pairs.stated(known, ARM)
    if stated_legs and stated_arms:
        return Limbs(stated_legs.joints[0], stated_arms.joints[0])
    triples = _triples(shape)
    legs = stated_legs or _pairs(shape, triples, LEG, known)
    arms = stated_arms or _pairs(shape, triples, ARM, known)
    scores = _body_scores(shape, legs, arms)
    if not np.isfinite(scores).any():
        return stated_legs and Limbs(stated_legs.joints[0], None)

    n, m = np.unravel_index(scores.argmax(), scores.shape)
    rivals = scores > scores[n, m] - _SURE
    rival = _rival(shape, LEG, legs.joints[n], legs.joints[rivals.any(axis=1)])
    rival = rival or _rival(shape, ARM, arms.joints[m], arms.joints[rivals.any(axis=0)])
    more = _has_more_limbs(shape, triples, np.concatenate([legs.joints[n], arms.joints[m]]))
    return Limbs(legs.joints[n], arms.joints[m], rival, more)


def _triples(shape: Shape) -> np.ndarray:
    """Every chain [T, 3] whose two bones are long enough."""
    shortest = max(_SHORTEST_BONE * shape.depth.max(), 1e-9)
    starts = [
        [
            above
            for above in shape.skeleton.path_to(joint)[-1 - _MAX_JOINTS_IN_BONE : -1]
            if above and shape.depth[joint] - shape.depth[above] > shortest
        ]
        for joint in range(len(shape.skeleton))
    ]
    triples = [(a, b, c) for c, middles in enumerate(starts) for b in middles for a in starts[b]]
    return np.array(triples, np.intp).reshape(-1, 3)


def _pairs(
    shape: Shape, triples: np.ndarray, limb: tuple[str, ...], known: dict[str, int]
) -> _Pairs:
    """The best pairs of triples as `LEG` or `ARM`, best first."""
    scores = _limb_scores(shape, triples, limb)
    for joints, part in zip(triples.T, limb, strict=True):
        scores += 20 * np.isin(joints, [known.get(f"{side}_{part}", -1) for side in SIDES])
    kept = np.argsort(-scores, kind="stable")[:_KEPT_LIMBS]
    triples, scores = triples[kept], scores[kept]
    bones = np.log(shape.distance(triples[:, :2], triples[:, 1:]) + 1e-12)

    a, b = np.triu_indices(len(triples), 1)
    unlike = np.abs(bones[a] - bones[b]).sum(axis=-1)
    apart = ~(shape.below | shape.below.T)[triples[a, 0], triples[b, 0]]
    a, b, unlike = (each[apart & (unlike < 0.5)] for each in (a, b, unlike))
    pairs, lengths = np.stack([triples[a], triples[b]], axis=1), np.exp(bones[a]).sum(axis=-1)
    starts = pairs[..., 0]
    totals = (scores[a] + scores[b]) / 2 - 4 * unlike
    totals -= 4 * np.abs(np.subtract(*shape.depth[starts.T])) / lengths
    # Left and right have the same hierarchy and the same names.
    levels = shape.below.sum(axis=0)[pairs]
    totals -= 1.5 * (levels[:, 0] != levels[:, 1]).sum(axis=-1)
    totals -= 0.6 * np.not_equal(*shape.names.kind[pairs].swapaxes(0, 1)).sum(axis=-1)

    width = shape.distance(*starts.T) / lengths
    totals -= 2 * np.maximum(np.log((0.12 if limb == LEG else 0.4) / (width + 1e-9)), 0)
    # Between the trunk and a limb there is one joint at most, and a leg seldom has even that.
    leading = shape.below[:, starts[:, 0]] & ~shape.below[:, starts[:, 1]]
    between = leading[shape.bones > 1e-6 * shape.depth.max()].sum(axis=0) - 1
    totals -= 1.5 * np.maximum(between - (0.5 if limb == LEG else 1), 0)
    best = np.argsort(-totals, kind="stable")[:_KEPT_PAIRS]
    best = best[width[best] > 0.02]
    return _Pairs(pairs[best], totals[best])


def _limb_scores(shape: Shape, triples: np.ndarray, limb: tuple[str, ...]) -> np.ndarray:
    """Each triple's score [T] as such a limb."""
    starts, ends, last = triples[:, :2], triples[:, 1:], triples[:, 2]
    parents, depth = shape.skeleton.parents, shape.depth
    bones = np.maximum(shape.distance(starts, ends), 1e-9)
    length = bones.sum(axis=-1)
    scores = 2 * np.log(length)
    scores -= 2.5 * np.maximum(np.abs(np.log(bones[:, 0] / bones[:, 1]) - 0.05) - 0.3, 0)
    scores -= 3 * np.maximum(shape.reach[last] / length - 0.7, 0)
    # It follows its longest branch, and not a twist bone that hangs beside it.
    farthest = depth + shape.reach
    scores -= 5 * (farthest[triples[:, 0]] - farthest[last]).clip(0) / length

    # A joint inside a bone must be a twist bone: in line, near the middle, and without fingers.
    children = np.bincount(parents[1:], ~shape.extra[1:], len(parents))
    stacked = shape.bones < 1e-6 * depth.max()
    counts = (np.where(shape.extra | stacked, 0, 1.0) + 2 * (children > 2)) @ shape.below
    inside = counts[parents[ends]] - counts[starts]
    detour = (depth[ends] - depth[starts]) / bones - 1
    uneven = np.abs(np.log(np.maximum(shape.bones[ends] * (inside + 1) / bones, 0.05)))
    scores -= (0.7 * inside + 10 * detour + 1.5 * uneven).sum(axis=-1)
    scores -= np.abs(np.subtract(*inside.T))  # a rig that splits one bone mostly splits both
    bend = vector_angle(*np.moveaxis(np.diff(shape.poses[:, triples], axis=2), 2, 0)).min(axis=0)
    scores -= (3 if limb == LEG else 1.5) * np.maximum(bend - 0.3, 0)
    if limb == ARM:
        scores += 2.5 * (children[last] > 2) - 2.5 * (children[triples[:, 1]] > 3)
    scores -= (1.6 if limb == LEG else 1.0) * (children[last] == 0)

    for joints, part in zip(triples.T, limb, strict=True):
        scores += 0.8 * shape.names.suggest(part)[joints] - 2 * shape.extra[joints]
    return scores


def _body_scores(shape: Shape, legs: _Pairs, arms: _Pairs) -> np.ndarray:
    """The score [L, A] of each pair of legs with each pair of arms; -inf if they are no body."""
    hips, shoulders = legs.joints[..., 0], arms.joints[..., 0]
    related = (shape.below | shape.below.T)[hips[:, None, :, None], shoulders[None, :, None, :]]
    further = shape.depth[shoulders].sum(axis=-1) > shape.depth[hips].sum(axis=-1)[:, None]
    leg, arm = (_lengths(shape, pairs.joints[:, 0]) for pairs in (legs, arms))
    trunk = shape.middle(shoulders)[:, None] - shape.middle(hips)[:, :, None]
    tall = np.linalg.norm(trunk, axis=-1).mean(axis=0) > 0.2 * leg[:, None]
    alike = (arm < 5 * leg[:, None]) & (leg[:, None] < 5 * arm)
    up = normalize(shape.middle(hips) - shape.middle(legs.joints[..., 2]))
    upright = np.vecdot(normalize(trunk), up[:, :, None]).mean(axis=0)
    scores = legs.scores[:, None] + arms.scores + 2 * upright
    return np.where(~related.any(axis=(2, 3)) & further & tall & alike, scores, -np.inf)


def _lengths(shape: Shape, limbs: np.ndarray) -> np.ndarray:
    return shape.distance(limbs[..., :2], limbs[..., 1:]).sum(axis=-1)


def _rival(
    shape: Shape, limb: tuple[str, ...], best: np.ndarray, others: np.ndarray
) -> tuple[str, int, int] | None:
    """Where one of `others` [P, 2, 3] differs from `best`. Stacked joints count as the same."""
    tiny = 1e-3 * _lengths(shape, best[0])
    for triple in others.reshape(-1, 3):
        own = best[shape.distance(best, np.tile(triple, (2, 1))).sum(axis=-1).argmin()]
        for part, a, b in zip(limb, own.tolist(), triple.tolist(), strict=True):
            if shape.distance(a, b) > tiny or not (shape.below[a, b] or shape.below[b, a]):
                return part, a, b
    return None


def _has_more_limbs(shape: Shape, triples: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether the trunk has a third pair that is neither clothing nor a control rig's copy."""
    free = shape.below[shape.skeleton.common_ancestor(chosen[:, 0].tolist())].copy()
    free &= ~(shape.below | shape.below.T)[chosen[:, 0]].any(axis=0)
    free &= ~shape.below[shape.extra & free].any(axis=0)
    shorter, joints = _lengths(shape, chosen).min(), np.arange(len(free))
    gaps = shape.distance(*np.broadcast_arrays(joints[:, None], chosen[:, 1:].ravel())).min(axis=1)
    is_control = (shape.below & (gaps < 0.05 * shorter)).any(axis=1)
    free &= ~shape.below[is_control & free].any(axis=0)
    others = _pairs(shape, triples[free[triples].all(axis=1)], ARM, {}).joints[:, 0]
    return bool((_lengths(shape, others) > 0.6 * shorter).any())
