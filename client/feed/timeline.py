"""The frames that a feed is playing and has planned."""

import numpy as np

from ...motion.geometry import qpos_curves
from ...motion.reference import PlannedFrames, Trajectory, sample_trajectory


class Timeline:
    """Numbered frames at 30 FPS. After the last one, the robot holds that pose."""

    def __init__(self, standing: np.ndarray) -> None:
        self._first = 0
        self._frames = PlannedFrames(np.tile(standing, (2, 1)), np.ones((2, 4), bool))
        self.still_from = 0
        """The first frame of the run of equal ones at the end."""

    @property
    def end(self) -> int:
        """The number after the last frame's."""
        return self._first + len(self._frames.qpos)

    @property
    def ends_at_rest(self) -> bool:
        return self.still_from < self.end - 1

    def is_at_rest(self, frame: float) -> bool:
        """Whether the robot stands from this frame on."""
        return self.ends_at_rest and frame >= self.still_from

    def frames(self, start: int, end: int) -> PlannedFrames:
        rows = (np.arange(start, end) - self._first).clip(0, len(self._frames.qpos) - 1)
        return PlannedFrames(self._frames.qpos[rows], self._frames.contacts[rows])

    def sample(self, at: np.ndarray) -> Trajectory:
        """The states at rising, fractional frame numbers [N]. Each depends on the frames from one
        before it to two after it."""
        start = int(at[0]) - 1
        return sample_trajectory(self.frames(start, int(at[-1]) + 3), at - start)

    def replace(self, start: int, frames: PlannedFrames, *, keep_from: int) -> None:
        """Put `frames` in place of all from `start` on, and forget those before `keep_from`."""
        kept, earlier = self.frames(keep_from, start), min(self.still_from, keep_from)
        qpos, contacts = map(np.concatenate, zip(kept, frames, strict=True))
        self._first, self._frames = keep_from, PlannedFrames(qpos_curves.continuous(qpos), contacts)
        moving = np.flatnonzero(np.abs(np.diff(self._frames.qpos, axis=0)).max(axis=1) > 1e-9)
        self.still_from = keep_from + int(moving[-1]) + 1 if moving.size else earlier
