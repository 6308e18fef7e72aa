"""Retargeting from end to end."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .. import g1
from ..anatomy import lineage
from ..clip import Clip
from ..editing import with_track
from ..errors import AssumptionWarning, InputError
from ..formats import Note
from ..skeleton import Skeleton
from ..skeletons import named_skeleton
from .finding import find_humanoid
from .humanoid import Humanoid, at_rest, descent, with_ends
from .pairs import Pairs

if TYPE_CHECKING:
    from .physique import Physique

MAX_JOINT_FRAMES = 10_000_000
"""Frames times the joints of either skeleton."""


@dataclass(frozen=True, eq=False)
class Retargeted:
    clip: Clip
    source: Humanoid
    target: Humanoid
    notes: tuple[Note, ...]
    """What was found in the source, and what was left out."""


def retarget(
    clip: Clip, to: str | Skeleton | Clip, *, pairs: Pairs | None = None, foot_lock: bool = True
) -> Clip:
    """A humanoid's motion on another: a skeleton's name such as "g1", a skeleton, or a clip's.

    The result stands on y = 0 and has contacts. A leading calibration pose is left out.
    """
    result = retarget_with_report(clip, to, pairs=pairs, foot_lock=foot_lock)
    for note in result.notes:
        warnings.warn(note.message, AssumptionWarning, stacklevel=2)
    return result.clip


def travel_scale(
    source: Clip | Skeleton, target: Clip | Skeleton, *, pairs: Pairs | None = None
) -> float:
    """The factor by which `retarget` multiplies ground positions: the ratio of the leg lengths.

    Where the G1's pelvis is over (x, z), a character's is over this factor times (x, z), with the
    same heading. For other sources, that holds for the point between the hips.
    """
    pairs = pairs or Pairs()
    return _measured(target, pairs.target).leg / _measured(source, pairs.source).leg


def _measured(figure: Clip | Skeleton, given: dict[str, str]) -> "Physique":
    from .performance import calibration_frames
    from .physique import Physique

    body = find_humanoid(figure, given)
    clip = with_ends(figure if isinstance(figure, Clip) else at_rest(figure))
    return Physique(body, clip[calibration_frames(clip, body) :])


def retarget_with_report(
    clip: Clip, to: str | Skeleton | Clip, *, pairs: Pairs | None = None, foot_lock: bool = True
) -> Retargeted:
    """Like `retarget`, with the joints that were paired and notes on the source."""
    from . import robot  # SciPy and pydantic are slow to import
    from .footing import find_footing
    from .performance import Performance, calibration_frames
    from .physique import Physique
    from .posing import posed

    figure = named_skeleton(to) if isinstance(to, str) else to
    figure = figure if isinstance(figure, Clip) else at_rest(figure)
    if (size := len(clip) * max(len(clip.skeleton), len(figure.skeleton))) > MAX_JOINT_FRAMES:
        raise InputError(
            f"Retargeting takes up to {MAX_JOINT_FRAMES:,} frames times joints, not {size:,}. "
            "Choose a range with --frames."
        )
    pairs, notes, is_robot = pairs or Pairs(), [], figure.skeleton.matches(g1.SKELETON)
    if is_robot and pairs.target:
        raise InputError("The G1's hinges fix its own parts. Leave [target] out of the pairs.")
    source, target = find_humanoid(clip, pairs.source), find_humanoid(figure, pairs.target)

    performer = with_ends(clip)
    if skipped := calibration_frames(performer, source):
        frames = "frame 0 is" if skipped == 1 else f"the first {skipped} frames are"
        notes.append(Note(f"{frames} a calibration pose, and left out"))
    act = Performance(Physique(source, performer[skipped:]))
    if abs(act.floor) > 0.05 * act.leg:
        notes.append(Note(f"found the floor at a height of {act.floor:.2f} m"))
    figure_with_ends = with_ends(figure)
    build = Physique(target, figure_with_ends[calibration_frames(figure_with_ends, target) :])
    footing = find_footing(act, build, lock=foot_lock, reach=robot.REACH if is_robot else 1.0)
    if act.treadmill.any() and is_robot:
        speed = np.linalg.norm(act.treadmill[-1]) * build.leg * act.fps / (len(act) - 1)
        notes.append(Note(f"it walks on the spot, and now travels at {speed:.2f} m/s"))
    elif act.treadmill.any():
        footing = replace(footing, hips=footing.hips - act.treadmill * build.leg)
    result = (robot.on_hinges if is_robot else posed)(act, footing, build)
    contacts = footing.contacts.reshape(-1, 4) > 0.5
    return Retargeted(_on_skeleton_of(figure, result, contacts), source, target, tuple(notes))


def with_locked_feet(clip: Clip) -> Clip:
    """A humanoid's own motion on y = 0, with planted feet kept still. Only its legs and the place
    of its hips change. A leading calibration pose is left out."""
    return lock_feet_with_report(clip).clip


def lock_feet_with_report(clip: Clip) -> Retargeted:
    """Like `with_locked_feet`, with notes on the source."""
    locked = retarget_with_report(clip, clip)
    body, result, own = locked.target, locked.clip, clip[-len(locked.clip) :]
    upper = ~descent(body.skeleton)[body.both("hip") + body.both("ankle")].max(axis=0)
    for joint in (body["pelvis"], *body.both("ankle")):
        upper[lineage(body.skeleton, joint)] = False
    rows = np.flatnonzero(upper[: len(clip.skeleton)])
    result.local_rotation_xyzw[:, rows] = own.local_rotation_xyzw[:, rows]
    # Retargeting leaves a root on the floor where it stands, so it gets its own track back.
    for joint in lineage(body.skeleton, body["pelvis"])[:-1]:
        if np.ptp(result.translations()[:, joint], axis=0).max() > 1e-9:
            break
        track = own.translations()[:, joint], own.local_rotation_xyzw[:, joint]
        result = with_track(result, joint, *track)
    return replace(locked, clip=result)


def _on_skeleton_of(figure: Clip, clip: Clip, contacts: np.ndarray) -> Clip:
    """Without the joints that stood for bone ends."""
    count, moved = len(figure.skeleton), clip.local_translation
    return replace(
        clip,
        skeleton=figure.skeleton,
        local_rotation_xyzw=clip.local_rotation_xyzw[:, :count],
        contacts=contacts,
        local_translation=None if moved is None else moved[:, :count],
        bone_ends=figure.bone_ends,
    )
