"""A rig and a fixed list of goals, laid out once for any number of solves on bare arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..clip import Clip
from ..errors import InputError
from ..skeleton import Skeleton
from . import tables
from .goals import Goal, goal_table
from .rig import Rig

METHODS = ("dls", "sdls")
MOST_FREEDOMS = 1000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How the solver iterates."""

    method: str = "dls"
    """Damped ("dls") or selectively damped ("sdls") least squares."""
    sequential: bool = False
    """Solve the rig's groups one after another before the whole body."""
    iterations: int = 30
    """The most for one frame, or for one group."""
    tolerance: float = 1e-3
    """Stop when a step moves no joint further than this, in radians or metres."""
    damping: float = 0.01
    """What "dls" starts each frame with. It falls while steps succeed and rises when one fails."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"No method {self.method!r:.40}. Choose from: {', '.join(METHODS)}.")
        if not (self.iterations >= 0 and self.tolerance >= 0 and 0 < self.damping < np.inf):
            raise InputError("iterations and tolerance must be 0 or more, and damping above 0.")


def poses_of(clip: Clip) -> np.ndarray:
    """[F, J + 1, 4]: the local rotations, then a row with the root's position."""
    poses = np.zeros((len(clip), len(clip.skeleton) + 1, 4))
    poses[:, :-1], poses[:, -1, :3] = clip.local_rotation_xyzw, clip.root_translation
    return poses


def clip_of(skeleton: Skeleton, poses: np.ndarray, fps: float = 30.0) -> Clip:
    return Clip(skeleton, poses[:, -1, :3].copy(), poses[:, :-1].copy(), fps)


class Problem:
    """Holds its own room to work in, so each thread needs its own. It trusts arrays' shapes."""

    def __init__(self, rig: Rig, goals: Sequence[Goal], settings: Settings) -> None:
        self.rig, self.settings, self.goals = rig, settings, goal_table(rig.skeleton, goals)
        joints, parents = len(rig.skeleton), rig.skeleton.parents.tolist()
        carries = np.zeros(joints, bool)
        carries[self.goals["joint"]] = True
        for joint in range(joints - 1, 0, -1):
            carries[parents[joint]] |= carries[joint]
        moves = carries & (rig.table["kind"] != tables.FIXED)
        self._idle = np.append(~moves, rig.table["kind"][0] != tables.BALL)

        stages = self._group_stages(moves) if settings.sequential else []
        stages.append(self._stage(moves, np.ones(len(goals), bool)))
        self.freedoms, self._whole_tips = stages[-1]
        self._freedoms = np.concatenate([freedoms for freedoms, _ in stages])
        self._stages = np.cumsum([0, *(len(freedoms) for freedoms, _ in stages)])
        self._tips = np.stack([tips for _, tips in stages])

        size = len(self.freedoms)
        if size > MOST_FREEDOMS:
            raise InputError(
                f"These goals move {size} degrees of freedom; the limit is {MOST_FREEDOMS}."
            )
        self._room = (
            np.zeros((4, size, size)),
            np.zeros((len(goals), size, 3)),
            np.zeros((5, max(size, joints + 1))),
            np.zeros((2, joints + 1, 4)),
            np.zeros((joints, 7)),
            np.zeros((len(goals), 3)),
        )

    def solve(
        self,
        targets: np.ndarray,
        weights: np.ndarray,
        guesses: np.ndarray,
        springs: np.ndarray,
        start: np.ndarray | None,
        *,
        warm: bool,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Poses [F, J + 1, 4], errors [F, G] and iterations [F].

        Takes finite `targets` [F, G, 4], `weights` [F, G], poses `guesses` [F or 1, J + 1, 4],
        `springs` [2, J + 1] toward the guess and toward the frame before, and the pose before the
        first frame. All are C-contiguous float64.
        """
        from .compiled.descent import descend

        frames, settings = len(targets), self.settings
        poses, errors = np.empty((frames, *guesses.shape[1:])), np.empty(weights.shape)
        iterations = np.zeros(frames, np.int64)
        descend(
            self.rig.table, self.goals, self._freedoms, self._stages, self._tips, self._idle,
            targets, weights, guesses, springs,
            guesses[0] if start is None else start, start is not None, bool(warm),
            settings.method == "sdls", float(settings.damping) ** 2, float(settings.tolerance),
            int(settings.iterations), poses, errors, iterations, *self._room,
        )  # fmt: skip
        return poses, errors, iterations

    def jacobian(self, pose: np.ndarray) -> np.ndarray:
        """[G, N, 3]: the world velocity of each goal's point, or the angular velocity of its frame,
        for a unit speed of each of `freedoms`."""
        from .compiled.body import jacobian

        rates, world = np.zeros_like(self._room[1]), self._room[4]
        jacobian(self.rig.table, self.goals, self.freedoms, self._whole_tips, pose, world, rates)
        return rates

    def _group_stages(self, moves: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """A goal belongs to the group of its joint, or of the nearest grouped joint above."""
        skeleton, stages = self.rig.skeleton, []
        member = np.full(len(skeleton), -1)
        for group, names in enumerate(self.rig.groups.values()):
            member[skeleton.indices(names)] = group
        owner = member.copy()
        for joint in np.flatnonzero(member[1:] < 0) + 1:
            owner[joint] = owner[skeleton.parents[joint]]
        for group in range(len(self.rig.groups)):
            if (own := owner[self.goals["joint"]] == group).any():
                stages.append(self._stage(moves & (member == group), own))
        return stages

    def _stage(self, moves: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The freedoms of the joints that move, and the last one above each goal that counts."""
        table, freedoms, last = self.rig.table, [], {-1: -1}
        if moves[0] and not self._idle[-1]:
            freedoms, last = [(len(table), n - 1, np.eye(3)[n]) for n in range(3)], {-1: 2}
        for joint, record in enumerate(table):
            last[joint] = last[record["parent"]]
            if moves[joint]:
                for axis in [record["axis"]] if record["kind"] == tables.HINGE else np.eye(3):
                    freedoms.append((joint, last[joint], axis))
                    last[joint] = len(freedoms) - 1
        tips = np.where(counted, [last[joint] for joint in self.goals["joint"]], -1)
        return np.array(freedoms, tables.FREEDOM), tips
