"""Searching a skeleton for pairs of limbs.

A limb is three joints in a chain, with two long bones between them. Every such triple is scored by
its proportions, by how rigid its bones stay, and a little by its names. No single cue is required,
so twist bones, missing names and unusual rest poses are tolerated.
"""

from dataclasses import dataclass

import numpy as np

from ..skeleton import Skeleton
from .joint_names import JointNames
from .parts import ARM

_SHORTEST_BONE = 0.05  # of the figure's size
_MAX_JOINTS_IN_BONE = 5
_KEPT_LIMBS, _KEPT_PAIRS = 300, 60
_LEG_WIDTH, _ARM_WIDTH = 0.23, 0.62
"""An adult's distance between the hips, or the shoulders, over the length of the limb."""


@dataclass(frozen=True, eq=False)
class LimbPair:
    """Two limbs that may be the legs or the arms."""

    joints: np.ndarray
    """[2, 3]: each limb's start, middle and end. Which is the left is not yet known."""
    length: float
    score: float


class LimbSearch:
    """Measures a skeleton in sample poses [N, J, 3], and scores its chains as limbs."""

    def __init__(self, skeleton: Skeleton, poses: np.ndarray) -> None:
        self.skeleton, self.poses = skeleton, poses
        self.names, self.below = JointNames(skeleton), skeleton.descendants
        parents = np.maximum(skeleton.parents, 0)
        self.bones = np.median(np.linalg.norm(poses - poses[:, parents], axis=-1), axis=0)
        self.depth = self.bones @ self.below
        """[J] the distance from the root along the bones."""
        body = poses[:, ~self.names.extra | self.names.extra.all()][:, (len(skeleton) > 1) :]
        self.size = float(np.median(np.linalg.norm(np.ptp(body, axis=1), axis=-1)))
        inner = np.where(self.below & ~self.names.extra, self.depth, 0)
        self.reach = np.maximum(inner.max(axis=1) - self.depth, 0)
        """[J] the length of the longest chain of bones below each joint."""
        self._triples = self._all_triples()

    def distance(self, a: np.ndarray | int, b: np.ndarray | int) -> np.ndarray:
        """The distance [N, ...] between joints `a` and `b` in each pose."""
        return np.linalg.norm(self.poses[:, a] - self.poses[:, b], axis=-1)

    def pairs(self, parts: tuple[str, ...], without: np.ndarray | None = None) -> list[LimbPair]:
        """The best pairs of `LEG` or `ARM`, best first, that use no joint of the mask `without`."""
        triples = self._triples
        if parts == ARM:  # only a foot may hang apart from its limb
            triples = triples[self.below[triples[:, 1], triples[:, 2]]]
        if without is not None:
            triples = triples[~without[triples].any(axis=1)]
        if len(triples) < 2:
            return []
        scores, bones = self._scored(triples, parts)
        kept = np.argsort(-scores, kind="stable")[:_KEPT_LIMBS]
        triples, scores, bones = triples[kept], scores[kept], bones[kept]

        a, b = np.triu_indices(len(triples), 1)
        related = self.below | self.below.T
        apart = ~related[triples[a, 0], triples[b, 0]] & (triples[a, 2] != triples[b, 2])
        unlike = np.abs(np.log(bones[a] / bones[b])).sum(axis=-1)
        a, b, unlike = (each[apart & (unlike < 0.5)] for each in (a, b, unlike))
        lengths = (bones[a] + bones[b]).sum(axis=-1) / 2
        width = np.median(self.distance(triples[a, 0], triples[b, 0]), axis=0) / lengths
        usual = _ARM_WIDTH if parts == ARM else _LEG_WIDTH
        totals = (scores[a] + scores[b]) / 2 - 4 * unlike
        totals -= 1.5 * _beyond(np.log(np.maximum(width, 1e-3) / usual), 0.35)
        totals -= 4 * np.abs(self.depth[triples[a, 0]] - self.depth[triples[b, 0]]) / lengths
        totals -= 0.6 * (self.names.kind[triples[a]] != self.names.kind[triples[b]]).sum(axis=-1)
        best = np.argsort(-totals, kind="stable")[:_KEPT_PAIRS]
        return [
            LimbPair(triples[[a[n], b[n]]], lengths[n], totals[n]) for n in best if width[n] > 0.02
        ]

    def _all_triples(self) -> np.ndarray:
        shortest = max(_SHORTEST_BONE * self.size, 1e-9)
        starts = [
            [
                above
                for above in self.skeleton.path_to(joint)[-1 - _MAX_JOINTS_IN_BONE : -1]
                if above and self.depth[joint] - self.depth[above] > shortest
            ]
            for joint in range(len(self.skeleton))
        ]
        triples = [
            (a, b, c) for c, middles in enumerate(starts) for b in middles for a in starts[b]
        ]
        # Rigs made for IK hang the feet on the root, and the leg ends at the shin.
        for b in np.flatnonzero((self.reach < 1e-6 * self.size) & self.names.suggest("knee")):
            loose = self.below[self.skeleton.parents, b] & ~self.below[:, b]
            loose &= self.names.suggest("ankle") if starts[b] else False
            if (feet := np.flatnonzero(loose)).size:
                c = feet[self.distance(feet, np.full_like(feet, b)).mean(axis=0).argmin()]
                triples += [(a, b, c) for a in starts[b]]
        return np.array(triples, np.intp).reshape(-1, 3)

    def _scored(self, triples: np.ndarray, parts: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Each triple's score [T] as such a limb, and its bones' lengths [T, 2]."""
        starts, ends = triples[:, :2], triples[:, 1:]
        spans = self.distance(starts, ends)
        bones = np.maximum(np.median(spans, axis=0), 1e-6 * self.size)
        length, joined = bones.sum(axis=-1), self.below[starts, ends]
        scores = 3 * np.log(length / self.size)
        scores -= 2.5 * _beyond(np.log(bones[:, 0] / bones[:, 1]) - 0.05, 0.15)
        scores -= 3 * np.maximum(self.reach[triples[:, 2]] / length - 0.45, 0)

        # A joint inside a bone must be a twist bone: in line, and never bent.
        weights = np.where(self.bones > 0.01 * self.size, 0.45, 0.02)
        counts = np.where(self.names.extra, 0.02, weights) @ self.below
        inside = counts[self.skeleton.parents[ends]] - counts[starts]
        detour = (self.depth[ends] - self.depth[starts]) / bones - 1
        stretch = np.ptp(np.quantile(spans, [0.1, 0.9], axis=0), axis=0) / bones
        scores -= np.where(joined, inside + 6 * detour + 10 * stretch, 0.5).sum(axis=-1)

        for joints, part in zip(triples.T, parts, strict=True):
            scores += 0.4 * self.names.suggest(part)[joints] + 0.2 * self.names.deforming[joints]
            scores -= 1.5 * self.names.extra[joints]
        return scores, bones


def _beyond(values: np.ndarray, slack: float) -> np.ndarray:
    return np.maximum(np.abs(values) - slack, 0)
