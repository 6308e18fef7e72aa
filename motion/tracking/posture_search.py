"""Searching a posture graph for the solver's initial guess.

The trunk and each limb choose their own postures, so a graph that has seen walking and waving can
guess both at once. A posture's weight grows the nearer its trackers are to the real ones, and the
more of the last frame's weight lies on it or one edge away. The guess is the weighted mean, which
changes smoothly.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..geometry import rotations
from ..ik import Rig
from ..ik.problem import poses_of
from .posture_graph import PostureGraph
from .posture_rig import PostureRig, relaxed_posture
from .trackers import HEAD, LEFT_ANKLE, LEFT_WRIST, PELVIS, RIGHT_ANKLE, RIGHT_WRIST

BANDWIDTH, WIDENING = 0.005, 0.3
"""A weight falls by e over this squared distance, plus this share of the nearest posture's."""
JUMP = 0.02
"""The relative weight of a posture that no edge leads to from the last frame's."""
TURN = 0.15
"""The distance, in leg lengths, that equals one radian."""

_SEED_RANKS = [0, 3, 10, 30, 100, 300]
_SEEDS = len(_SEED_RANKS)


def _importance() -> np.ndarray:
    """[6, 6]: the weight of each tracker (column) in choosing each tracker's limb (row)."""
    table = np.eye(6)
    table[HEAD, [PELVIS, LEFT_WRIST, RIGHT_WRIST]] = 1, 0.1, 0.1
    table[[LEFT_WRIST, RIGHT_WRIST], HEAD] = 0.3
    return table


@dataclass(frozen=True, eq=False)
class _RigPostures:
    """A posture graph solved for one rig, laid out for `posture_blend`."""

    poses: np.ndarray
    """[J + 1, N, 4]."""
    features: np.ndarray
    first_edges: np.ndarray
    neighbours: np.ndarray


@lru_cache(maxsize=8)
def _rig_postures(graph: PostureGraph, rig: Rig) -> _RigPostures:
    from ..ik.compiled.posture_blend import FEATURES, describe

    body, (postures, edges) = PostureRig(rig), graph.both_sides()
    poses = poses_of(body.posed(postures, body.relaxed))
    features = np.empty((len(poses), 6 * FEATURES), "f4")
    describe(body.frames(poses), features)
    loops = np.repeat(np.arange(len(poses)), 2).reshape(-1, 2)
    edges = np.unique(np.concatenate([edges, edges[:, ::-1], loops]), axis=0)
    first_edges = np.searchsorted(edges[:, 0], np.arange(len(poses) + 1))
    poses[:, :-1] *= np.copysign(1, np.vecdot(poses, poses_of(body.relaxed))[:, :-1, None])
    by_joint = poses.swapaxes(0, 1).astype("f4", order="C")
    return _RigPostures(by_joint, features.T.copy(), first_edges, edges[:, 1].copy())


class PostureSearch:
    """Guesses poses frame after frame. Without a graph, the guess is always to stand relaxed."""

    def __init__(self, body: PostureRig, graph: PostureGraph | None) -> None:
        self._body, self._relaxed = body, poses_of(body.relaxed)
        self._graph = graph and _rig_postures(graph, body.rig)
        if self._graph is None:
            noise = np.random.default_rng(0).normal(0, 0.5, (_SEEDS, 15, 3))
            postures = rotations.multiply_xyzw(
                rotations.axis_angle_to_xyzw(noise), relaxed_posture()
            )
            self._seeds = poses_of(body.posed(postures, body.relaxed))
            return
        count = self._graph.poses.shape[1]
        self._reached, self._distances = np.zeros((2, 6, count), "f4")
        self._work = np.empty(54, "f4"), np.empty(count, np.int64), np.empty(count)
        self._limbs = np.full(len(body.skeleton), -1)
        moving = [joint for tip in body.tracked for joint in body.chain(tip)[:-1]]
        self._limbs[moving] = body.limbs[moving]
        self._usual = self._weighted(np.ones(12, bool))

    def guess(self, frames: np.ndarray, seen: np.ndarray | None) -> np.ndarray:
        """A pose [1, J + 1, 4] for `frames` [12, 4], of which those not `seen` are estimates.
        Its root is not placed."""
        from ..ik.compiled.posture_blend import blend

        guess, graph = self._relaxed.copy(), self._graph
        if graph is not None:
            importance = self._usual if seen is None else self._weighted(seen)
            blend(
                frames, graph.features, importance, graph.poses, self._limbs,
                graph.first_edges, graph.neighbours, BANDWIDTH, WIDENING, JUMP,
                self._reached, self._distances, *self._work, guess[0],
            )  # fmt: skip
        return guess

    def seeds(self) -> np.ndarray:
        """Poses [K, J + 1, 4] to restart from, at rising distances from the last trackers."""
        if self._graph is None:
            return np.concatenate([self._relaxed, self._seeds])
        ranks = np.minimum(_SEED_RANKS, self._graph.poses.shape[1] - 1)
        nodes = np.argpartition(self._distances, ranks, axis=1)[:, ranks]
        rows = np.append(self._body.limbs, HEAD)
        return np.concatenate(
            [self._relaxed, self._graph.poses[np.arange(len(rows)), nodes[rows].T]]
        )

    def _weighted(self, seen: np.ndarray) -> np.ndarray:
        """Feature weights [6, 54]. A limb whose tracker is lost is chosen by all the others, as an
        arm swings with the legs.
        """
        table = _importance()
        table[~seen[:6]] += 0.3
        table[np.ix_([LEFT_ANKLE, RIGHT_ANKLE], [LEFT_WRIST, RIGHT_WRIST])] = 0
        scales = np.array([1 / self._body.leg_length, TURN, TURN]) ** 2
        trust = np.where(seen, 1.0, 0.1)[[range(6), range(6, 12), range(6, 12)]].T
        return np.repeat(table[..., None] * trust * scales, 3, -1).reshape(6, -1).astype("f4")
