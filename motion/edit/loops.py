"""Finding a clip's best cycle, and closing it so that it repeats without a seam."""

from dataclasses import dataclass, replace

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..geometry import rotations
from ..geometry.ground import on_ground
from .seams import add_offsets, pose_difference, select_frames
from .similarity import VELOCITY_SECONDS, PointClouds, ProjectedClouds, joint_positions
from .travel import BodyLayout, moved

MIN_SECONDS, MAX_SECONDS = 0.5, 4.0
STRAIGHT_DEGREES = 20.0
"""A cycle that turns by less is straightened."""
MAX_MISMATCH = 0.12
"""Of the figure's size. Ends that differ by more are no cycle."""

_COMPARED_SECONDS = 0.07
_VELOCITY_FADE_SECONDS = 0.25
_BLOCK = 512  # first frames tried at a time


@dataclass(frozen=True)
class Loop:
    """A closed cycle, and where in its source it was found."""

    clip: Clip
    """One cycle. Its last frame is its first again, one cycle's travel further on."""
    start: int
    end: int
    """The frames of the source that became its first and last."""
    mismatch: float
    """Metres by which those two differed."""
    degrees: float
    """How far one cycle turns to the left."""

    def __str__(self) -> str:
        turning = f", which turns by {self.degrees:.0f}°" if self.degrees else ""
        return (
            f"looped frames {self.start} to {self.end}, a cycle of "
            f"{(self.end - self.start) / self.clip.fps:.2f} s{turning}; "
            f"closed a gap of {100 * self.mismatch:.1f} cm"
        )


def find_loop(clip: Clip) -> Loop:
    """The cycle of `MIN_SECONDS` to `MAX_SECONDS` whose ends are most alike, closed.

    The mismatch is divided by how much the figure moves there, so a walk's stride wins over the
    standing before it. Raises `InputError` if the clip is too short or has no cycle.
    """
    steps = max(round(_COMPARED_SECONDS * clip.fps) - 1, 1)
    fewest, most = (max(round(seconds * clip.fps), 2) for seconds in (MIN_SECONDS, MAX_SECONDS))
    if len(clip) <= fewest + steps:
        raise InputError(
            f"A loop needs at least {fewest + steps + 1} frames at {clip.fps:g} FPS, "
            f"and the clip has {len(clip)}."
        )
    body = BodyLayout.of([clip])
    clip = body.rooted(clip)
    points = joint_positions(clip)[:, body.points]
    clouds = PointClouds(points, body.weights, steps, clip.fps)
    speeds = np.linalg.norm(points[steps:] - points[:-steps], axis=-1) * (clip.fps / steps)
    activity = VELOCITY_SECONDS * (speeds @ body.weights) + 0.005 * body.size
    start, end = _best_ends(ProjectedClouds.of(clouds), activity, fewest, most, 0.002 * body.size)

    (mismatch,), (turn,), _ = clouds.fit(np.array([end]), np.array([start]))
    if mismatch > MAX_MISMATCH * body.size:
        raise InputError(
            f"The clip has no cycle of {MIN_SECONDS:g} to {MAX_SECONDS:g} s: the most alike "
            f"frames, {start} and {end}, differ by {100 * mismatch:.0f} cm. "
            "Loop a clip that repeats."
        )
    closed, radians = _closed(clip[start : end + 2], float(np.angle(turn)))
    return Loop(closed, start, end, float(mismatch), float(np.degrees(radians)))


def _best_ends(
    projected: ProjectedClouds, activity: np.ndarray, fewest: int, most: int, floor: float
) -> tuple[int, int]:
    best = (np.inf, 0, 0)
    for first in range(0, len(projected) - fewest, _BLOCK):
        rows, columns = slice(first, first + _BLOCK), slice(first, first + _BLOCK + most)
        distances = np.sqrt(np.abs(projected[rows].squared_distances(projected[columns])))
        frames = np.arange(distances.shape[1]) - np.arange(len(distances))[:, None]
        # Of cycles that close equally well, the shortest wins.
        scores = (distances + floor) / activity[rows, None] * (1 + 0.25 * frames / most)
        # Ends that are still moving apart are neighbours in time, not a repetition.
        scores[:, 1:] += 1000 * (distances[:, 1:] > distances[:, :-1])
        scores[(frames < fewest) | (frames > most)] = np.inf
        start, end = np.unravel_index(scores.argmin(), scores.shape)
        best = min(best, (scores[start, end], first + int(start), first + int(end)))
    return best[1:]


def _closed(cycle: Clip, radians: float) -> tuple[Clip, float]:
    """The loop and its turn in radians, from a cycle's frames, its end frame and one more."""
    frames = len(cycle) - 2
    time = np.arange(frames + 2)
    if abs(np.degrees(radians)) < STRAIGHT_DEGREES:
        turns, radians = np.exp(-1j * radians * (time / frames - 0.5)), 0.0
        ground = on_ground(cycle.root_translation)
        path = np.append(ground[0], np.diff(ground) * turns[:-1]).cumsum()
        cycle = moved(cycle, turns, path - turns * ground)
    ground, turn = on_ground(cycle.root_translation), np.exp(1j * radians)
    again = moved(cycle[:2], turn, ground[frames] - turn * ground[0])

    # The gap in pose is spread over the whole cycle, so that no foot visibly slides.
    gap = pose_difference(again[:1], cycle[frames : frames + 1])
    cycle = add_offsets(cycle, gap * (time / frames)[:, None, None])
    # The gap in velocity is removed over the last frames.
    again = moved(cycle[:2], turn, ground[frames] - turn * ground[0])
    rate = pose_difference(again[1:], cycle[frames + 1 :])
    fade = min(_VELOCITY_FADE_SECONDS * cycle.fps, frames - 1)
    lead = (time - frames) * np.clip(1 + (time - frames) / fade, 0, 1) ** 2
    closed = select_frames(add_offsets(cycle, rate * lead[:, None, None]), time[:-1])

    if closed.contacts is not None:
        closed.contacts[-1] = closed.contacts[0]
    local = rotations.continuous(closed.local_rotation_xyzw)
    return replace(closed, local_rotation_xyzw=local), radians
