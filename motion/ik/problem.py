"""A rig and a fixed list of goals, prepared once for any number of solves on plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..skeleton import Skeleton
from . import tables
from .goals import Goal, goal_table
from .rig import Rig

METHODS = ("dls", "sdls")
MAX_DOFS = 1000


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

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"No method {self.method!r:.40}. Choose from: {', '.join(METHODS)}.")
        if not (self.iterations >= 0 and self.tolerance >= 0):
            raise InputError("iterations and tolerance must be 0 or more.")


def poses_of(clip: Clip) -> np.ndarray:
    """A clip as solver poses [F, J + 1, 4]: the local rotations, then the root's position."""
    poses = np.zeros((len(clip), len(clip.skeleton) + 1, 4))
    poses[:, :-1], poses[:, -1, :3] = clip.local_rotation_xyzw, clip.root_translation
    return poses


def clip_of(skeleton: Skeleton, poses: np.ndarray, fps: float = 30.0) -> Clip:
    """The inverse of `poses_of`."""
    return Clip(skeleton, poses[:, -1, :3].copy(), poses[:, :-1].copy(), fps)


class Problem:
    """The solver's tables and work arrays. Each thread needs its own; shapes are not checked.

    Raises `InputError` if the goals move more than `MAX_DOFS` degrees of freedom.
    """

    def __init__(self, rig: Rig, goals: Sequence[Goal], settings: Settings) -> None:
        self.rig, self.settings, self.goals = rig, settings, goal_table(rig.skeleton, goals)
        joints = len(rig.skeleton)
        above_a_goal = rig.skeleton.descendants[:, self.goals["joint"]].any(axis=1)
        moves = above_a_goal & (rig.table["kind"] != tables.FIXED)
        self._idle = np.append(~moves, rig.table["kind"][0] != tables.BALL)

        stages = self._group_stages(moves) if settings.sequential else []
        stages.append(self._stage(moves, np.ones(len(goals), bool)))
        self.dofs, self.tips = stages[-1]
        """The whole body's `tables.DOF` records, and the last of them above each goal."""
        self._all_dofs = np.concatenate([dofs for dofs, _ in stages])
        self._stages = np.cumsum([0, *(len(dofs) for dofs, _ in stages)])
        self._all_tips = np.stack([tips for _, tips in stages])

        size = len(self.dofs)
        if size > MAX_DOFS:
            raise InputError(
                f"These goals move {size} degrees of freedom; the limit is {MAX_DOFS}."
            )
        self._work = (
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
        iterations: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Poses [F, J + 1, 4] and errors [F, G].

        Takes finite `targets` [F, G, 4], `weights` [F, G], poses `guesses` [F or 1, J + 1, 4],
        `springs` [2, J + 1] toward the guess and toward the frame before, and the pose before the
        first frame. All are C-contiguous float64.
        """
        from .compiled.descent import descend

        frames, settings = len(targets), self.settings
        poses, errors = np.empty((frames, *guesses.shape[1:])), np.empty(weights.shape)
        descend(
            self.rig.table, self.goals, self._all_dofs, self._stages, self._all_tips, self._idle,
            targets, weights, guesses, springs,
            guesses[0] if start is None else start, start is not None, bool(warm),
            settings.method == "sdls", float(settings.tolerance),
            int(settings.iterations if iterations is None else iterations),
            poses, errors, *self._work,
        )  # fmt: skip
        return poses, errors

    def errors(self, targets: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """The errors [F, G] of `poses` as they are. The arrays are as for `solve`."""
        weights, springs = np.ones(targets.shape[:2]), np.zeros((2, poses.shape[1]))
        return self.solve(targets, weights, poses, springs, None, warm=False, iterations=0)[1]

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
        """The `tables.DOF` records of the moving joints, and the last above each counted goal."""
        table, dofs, last = self.rig.table, [], {-1: -1}
        if moves[0] and not self._idle[-1]:
            dofs, last = [(len(table), n - 1, np.eye(3)[n]) for n in range(3)], {-1: 2}
        for joint, record in enumerate(table):
            last[joint] = last[record["parent"]]
            if moves[joint]:
                for axis in [record["axis"]] if record["kind"] == tables.HINGE else np.eye(3):
                    dofs.append((joint, last[joint], axis))
                    last[joint] = len(dofs) - 1
        tips = np.where(counted, [last[joint] for joint in self.goals["joint"]], -1)
        return np.array(dofs, tables.DOF), tips
