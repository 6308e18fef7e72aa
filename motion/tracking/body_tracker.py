"""Full-body poses from six trackers, live or for a whole recording."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from ..clip import Clip
from ..geometry import rotations
from ..geometry.curves import smoothstep
from ..ik import OrientationGoal, PositionGoal, Rig, Settings
from ..ik.clearing import cleared_poses, is_solid
from ..ik.problem import Problem, clip_of, poses_of
from ..ik.solver import joint_springs
from ..metrics import HINGE_TOP_SPEEDS
from ..physics import LiveClearance, clear_qpos
from . import dropouts
from .calibration import Calibration, Calibrator
from .posture_graph import PostureGraph, builtin_posture_graph
from .posture_rig import PostureRig
from .posture_search import PostureSearch
from .trackers import (
    LEFT_ANKLE,
    MAX_DISTANCE,
    PELVIS,
    Trackers,
    check_tracker_fps,
    checked_poses,
    pack_frames,
)

MISS_DISTANCE = 0.01
"""Metres. A tracker that is further off than this is missed."""

WEIGHTS = np.array([3, 3, 3, 3, 3, 3, 0.15, 0.3, 0.1, 0.1, 0.15, 0.15])
"""Of the six positions and then the six rotations."""
STUCK_ERRORS = np.repeat([0.5 * MISS_DISTANCE, 0.15], 6)
"""Errors beyond which a solve counts as stuck in a local minimum, and a goal's weight fades."""
_FEET = np.tile(np.arange(6) >= LEFT_ANKLE, 2)
_ESTIMATE_WEIGHT = 0.1
_FLOOR_WEIGHT, _FLOOR_MARGIN = 20.0, 5e-4
PULL = 0.015
"""How strongly each joint is drawn toward the guess."""
LAG = 0.03
"""Seconds by which joints that the trackers do not determine lag behind the guess."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """How trackers are turned into poses."""

    calibration: Calibration | None = None
    """Without one, the trackers are the joints' own frames."""
    graph: PostureGraph | None = field(default_factory=builtin_posture_graph)
    """Where guesses come from. Without one, the guess is to stand relaxed."""
    restarts: bool = True
    """Whether a stuck solve is tried again from other postures."""
    floor: float | None = 0.0
    """The height that the feet stay above."""
    clear: bool = True
    """Whether the G1 is kept out of its body, above the floor and within its motors' speeds."""
    solver: Settings = field(default_factory=lambda: Settings(tolerance=3e-3))

    def __post_init__(self) -> None:
        if self.floor is not None and not abs(self.floor) <= MAX_DISTANCE:
            raise InputError(f"The floor must be a height in metres, not {self.floor:g}.")


@dataclass(frozen=True, eq=False)
class Tracked:
    """Tracked poses. Errors are from the calibrated trackers, and NaN where one was lost."""

    clip: Clip
    position_errors: np.ndarray
    """[F, 6] metres."""
    rotation_errors: np.ndarray
    """[F, 6] radians."""
    restarted: np.ndarray
    """[F] bool."""
    gave_way: np.ndarray
    """[F, 6] metres of the position errors that are there because of `Options.clear`."""

    @property
    def missed(self) -> np.ndarray:
        """[F] bool: whether the solver could not get within `MISS_DISTANCE` of some tracker."""
        return (self.position_errors - self.gave_way > MISS_DISTANCE).max(-1)


class BodyTracker:
    """Follows one person frame by frame, with no look ahead. Use it from one thread at a time."""

    def __init__(self, rig: Rig, fps: float, options: Options | None = None) -> None:
        check_tracker_fps(fps)
        self._options = options = options or Options()
        self._body, self._fps = PostureRig(rig), fps
        body, calibration, floor = self._body, options.calibration, options.floor or 0.0
        self._calibrator = calibration and Calibrator(body, calibration, floor)
        soles = [] if options.floor is None else body.floor_goals(floor)
        goals = [
            *(PositionGoal(joint, ()) for joint in body.tracked),
            *(OrientationGoal(joint, ()) for joint in body.tracked),
            *soles,
        ]
        self._problem = Problem(rig, goals, options.solver)
        self._clears = options.clear and is_solid(rig)
        self._targets, self._weights = np.zeros((1, len(goals), 4)), np.zeros((1, len(goals)))
        self._targets[0, 12:, 1] = np.array([goal.height for goal in soles]) + _FLOOR_MARGIN
        self._weights[0, :12], self._weights[0, 12:] = WEIGHTS, _FLOOR_WEIGHT
        self._springs = joint_springs(rig, PULL, PULL * np.sqrt(LAG * fps))
        self._springs[:, [0, -1]] = 0
        self._standing = self._body.frames(poses_of(body.relaxed)[0])
        self._standing[:6, 1] += body.t_pose.root_translation[0, 1] + floor
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far, as after a jump to another place."""
        if self._calibrator:
            self._calibrator.reset()
        self._reset_history()

    def _reset_history(self) -> None:
        self._search, self._located = PostureSearch(self._body, self._options.graph), False
        self._poses: list[np.ndarray] = []
        self._angles: np.ndarray | None = None
        self._clearance = LiveClearance(self._fps, floor=self._options.floor)
        self._was_lost, self._unsettled = np.zeros(12, bool), False
        self._return_offsets, self._return_left = np.zeros((12, 3)), np.zeros(12)

    def step(self, positions: ArrayLike, rotations_xyzw: ArrayLike) -> Tracked:
        """Solve the next frame from positions [6, 3] in metres and rotations [6, 4].

        A lost tracker is NaN. Raises `InputError` for wrong shapes or a pose out of range.
        """
        places, xyzw = checked_poses(positions, rotations_xyzw, ndim=2)
        frames = self._calibrated(places[None], xyzw[None])
        return self._tracked(
            frames, *self._follow(frames), lambda qpos: self._clearance.step(qpos[0])[None]
        )

    def _calibrated(self, positions: np.ndarray, xyzw: np.ndarray) -> np.ndarray:
        if self._calibrator:
            positions, xyzw = self._calibrator(positions, xyzw)
        return pack_frames(positions, xyzw)

    def _follow(
        self, frames: np.ndarray, *, glide: bool = True
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Poses, errors and restarts for the next `frames` [F, 12, 4]."""
        poses = np.empty((len(frames), len(self._body.skeleton) + 1, 4))
        errors, restarted = np.empty((len(frames), 12)), np.empty(len(frames), bool)
        seen = ~np.isnan(frames[..., 0])
        for index, complete in enumerate(seen.min(-1).tolist()):
            if not self._located and seen[index, :6].any():
                self._reset_history()  # until now it stood at the origin, with no position known
                self._located = True
            if complete and not self._unsettled:
                self._targets[0, :12] = frames[index]
                guess = self._search.guess(frames[index], None)
                pose, errors[index], restarted[index] = self._solve(
                    guess, self._weights, STUCK_ERRORS
                )
            else:
                pose, restarted[index] = self._solve_with_dropouts(
                    frames[index], seen[index], glide
                )
                off = dropouts.difference(frames[index], self._body.frames(pose))
                errors[index] = np.linalg.norm(off, axis=-1)
            poses[index], self._poses = pose, [*self._poses[-1:], pose]
        return poses, errors, restarted

    def _solve_with_dropouts(
        self, measured: np.ndarray, seen: np.ndarray, glide: bool
    ) -> tuple[np.ndarray, bool]:
        seconds = 1 / self._fps
        if self._poses:
            before, last = self._body.frames(np.stack([self._poses[0], self._poses[-1]]))
            unbroken = seen & ~self._was_lost
            estimate = dropouts.next_estimate(measured, unbroken, last, before, seconds)
        else:
            estimate = dropouts.first_estimate(measured, seen, self._standing)
        frames = np.where(seen[:, None], measured, estimate)
        self._return_left = (
            np.maximum(self._return_left - seconds / dropouts.RETURN_SECONDS, 0) * seen
        )
        if glide and (found := seen & self._was_lost).any():
            self._return_offsets[found] = dropouts.difference(estimate, frames)[found]
            self._return_left[found] = max(1 - seconds / dropouts.RETURN_SECONDS, 0)
        frames = dropouts.moved(
            frames, self._return_offsets * smoothstep(self._return_left)[:, None]
        )
        self._was_lost, self._unsettled = ~seen, not seen.all() or self._return_left.any()

        guess = self._search.guess(frames, seen)
        self._targets[0, :12] = dropouts.settle_toward(
            frames, seen, self._body.frames(guess[0]), seconds
        )
        weights = self._weights.copy()
        weights[0, :12] = np.where(seen, WEIGHTS, _ESTIMATE_WEIGHT * np.repeat([1, 0.3], 6))
        if not seen[:6].any():  # a foot on the floor would otherwise hold the whole body back
            weights[0, PELVIS] = WEIGHTS[PELVIS]
        pose, _, restarted = self._solve(guess, weights, np.where(seen, STUCK_ERRORS, np.inf))
        return pose, restarted

    def _solve(
        self, guess: np.ndarray, weights: np.ndarray, stuck: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        solve, targets, springs = self._problem.solve, self._targets, self._springs
        last = self._poses[-1] if self._poses else None
        if last is None:
            self._place(guess)
        (pose,), (errors,) = solve(targets, weights, guess, springs, last, warm=True)
        if (errors[:12] <= stuck).all():
            return pose, errors[:12], False

        # A foot that the floor holds off its tracker is not stuck.
        blocked = _FEET * (errors[12:] > _FLOOR_MARGIN / 100).any()
        restarted = self._options.restarts and bool((errors[:12] > stuck)[~blocked].any())
        if restarted:
            pose, errors = self._restart(pose, errors, guess, weights, stuck)
        # What is still far off is out of reach, and must not drag the other trackers with it.
        if (errors[:12] > stuck).any():
            eased = weights.copy()
            for _ in range(3):
                excess = np.maximum(errors[:12] / stuck, 1)
                eased[0, :12] = weights[0, :12] / excess**0.75
                (pose,), (errors,) = solve(targets, eased, guess, springs, pose, warm=True)
                if (errors[:12] <= stuck).all():
                    break
        return pose, errors[:12], restarted

    def _restart(
        self,
        pose: np.ndarray,
        errors: np.ndarray,
        guess: np.ndarray,
        weights: np.ndarray,
        stuck: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Solve from several postures in one call, and keep the success that is nearest to the last
        frame. With no success, only a much smaller error is worth a jump."""
        seeds = self._place(np.concatenate([guess, self._search.seeds()]))
        targets, all_weights = self._targets.repeat(len(seeds), 0), weights.repeat(len(seeds), 0)
        springs = self._springs * [[1], [0]]
        poses, misses = self._problem.solve(targets, all_weights, seeds, springs, None, warm=False)
        good = (misses[:, :12] <= stuck).all(-1)
        if not good.any():
            costs = np.square(misses * weights).sum(-1)
            good = costs < min(0.5 * np.square(errors * weights).sum(), 2 * costs.min())
        if not good.any():
            return pose, errors
        last = self._poses[-1] if self._poses else guess[0]
        closeness = np.square(np.vecdot(poses[:, :-1], last[:-1])).sum(-1)
        best = np.where(good, closeness, -1).argmax()
        return poses[best], misses[best]

    def _place(self, poses: np.ndarray) -> np.ndarray:
        """Move the roots of `poses` [K, J + 1, 4] so that the pelvis is on its tracker."""
        position, turn = self._targets[0, PELVIS, :3], self._targets[0, 6 + PELVIS]
        if self._body.tracked[PELVIS] != 0:
            poses[:, 0], poses[:, -1] = rotations.IDENTITY_XYZW, 0
            frames = self._body.frames(poses)
            turn = rotations.multiply_xyzw(turn, rotations.invert_xyzw(frames[:, 6 + PELVIS]))
            position = position - rotations.rotate(turn, frames[:, PELVIS, :3])
        poses[:, 0], poses[:, -1, :3] = turn, position
        return poses

    def _tracked(
        self,
        frames: np.ndarray,
        poses: np.ndarray,
        errors: np.ndarray,
        restarted: np.ndarray,
        clear: Callable[[np.ndarray], np.ndarray],
    ) -> Tracked:
        lost, solved = np.isnan(frames[..., 0]), errors
        if self._clears:
            cleared = cleared_poses(poses, lambda qpos: clear(self._within_top_speeds(qpos)))
            if cleared is not poses:
                targets = self._targets.repeat(len(frames), axis=0)
                targets[:, :12] = np.where(lost[..., None], rotations.IDENTITY_XYZW, frames)
                poses, errors = cleared, self._problem.errors(targets, cleared)[:, :12]
        errors[lost] = np.nan
        gave_way = np.fmax(errors - solved, 0)[:, :6]
        if len(poses) > 1:
            poses[:, :-1] = rotations.continuous(poses[:, :-1])
        clip = clip_of(self._body.skeleton, poses, self._fps)
        return Tracked(clip, errors[:, :6], errors[:, 6:], restarted, gave_way)

    def _within_top_speeds(self, qpos: np.ndarray) -> np.ndarray:
        """The next poses [F, 36] of the G1, with a hinge lagging where its motor is too slow."""
        limited, step = qpos.copy(), HINGE_TOP_SPEEDS / self._fps
        for angles in limited[:, 7:]:
            if self._angles is not None:
                angles.clip(self._angles - step, self._angles + step, out=angles)
            self._angles = angles
        return limited


def track(trackers: Trackers, rig: Rig, options: Options | None = None) -> Tracked:
    """Solve a whole recording.

    The result is `BodyTracker`'s, except that it looks ahead across gaps, so that a lost tracker is
    met in the frame in which it returns. The G1's limbs likewise give way before they touch.
    """
    tracker = BodyTracker(rig, trackers.fps, options)
    frames = filled = tracker._calibrated(trackers.positions, trackers.rotations_xyzw)
    if np.isnan(frames[..., 0]).any():
        first = (~np.isnan(frames[:, :6, 0])).any(-1).argmax()  # earlier frames repeat this one
        filled = dropouts.fill_gaps(
            frames[np.maximum(np.arange(len(frames)), first)],
            trackers.fps,
            lambda some: tracker._body.frames(tracker._follow(some, glide=False)[0]),
        )
        tracker.reset()
    clear = partial(clear_qpos, fps=trackers.fps, floor=tracker._options.floor)
    return tracker._tracked(frames, *tracker._follow(filled), clear)
