"""Retargeting from end to end: find both bodies, describe the motion, and pose the target."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from ...core import AssumptionWarning, InputError
from .. import g1
from ..clip import Clip
from ..edit import at_rest, with_track
from ..formats import Note
from ..humanoid import Anatomy, NotHumanoidError, find_humanoid
from ..skeleton import Skeleton
from ..skeletons import named_skeleton
from .character_pose import pose_character
from .foot_targets import foot_targets
from .pairs import Pairs
from .rest_pose import RestPose
from .source_motion import SourceMotion

MAX_JOINT_FRAMES = 10_000_000
"""Frames times the joints of either skeleton."""

_FLOOR_TOLERANCE = 0.05
"""Leg lengths. A floor this near to y = 0 needs no note: joints lie inside the feet."""


@dataclass(frozen=True, eq=False)
class Retargeted:
    """A retargeted clip, with the joints that were paired."""

    clip: Clip
    source: Anatomy
    target: Anatomy
    notes: tuple[Note, ...]
    """What was assumed about the source, and what was left out."""


def retarget(
    clip: Clip, to: str | Skeleton | Clip, *, pairs: Pairs | None = None, foot_lock: bool = True
) -> Clip:
    """A humanoid's motion on another: a skeleton's name such as "g1", a skeleton, or a clip's.

    The result stands on y = 0 and has contacts. `foot_lock` keeps planted feet flat and still.
    The G1 stays within its motors' limits, out of its own body and above the floor.
    An `AssumptionWarning` tells of a calibration pose that is left out, a floor away from y = 0,
    and travel that is added to a walk on the spot.

    Raises `NotHumanoidError` for either skeleton, and `InputError` for pairs that cannot be limbs
    or a clip over `MAX_JOINT_FRAMES`.
    """
    result = retarget_with_report(clip, to, pairs=pairs, foot_lock=foot_lock)
    for note in result.notes:
        warnings.warn(note.message, AssumptionWarning, stacklevel=2)
    return result.clip


def as_g1(clip: Clip) -> Clip:
    """A G1 clip as it is, and any other humanoid's retargeted to the G1. Raises as `retarget`."""
    return clip if clip.skeleton.matches(g1.SKELETON) else retarget(clip, "g1")


def retarget_with_report(
    clip: Clip, to: str | Skeleton | Clip, *, pairs: Pairs | None = None, foot_lock: bool = True
) -> Retargeted:
    """`retarget`, returning the paired joints too, and notes in place of warnings."""
    from . import g1_pose  # imports pydantic, which is slow

    figure = _as_clip(to)
    if (size := len(clip) * max(len(clip.skeleton), len(figure.skeleton))) > MAX_JOINT_FRAMES:
        raise InputError(
            f"Retargeting takes up to {MAX_JOINT_FRAMES:,} frames times joints, not {size:,}. "
            "Choose a range with --frames."
        )
    notes, is_robot = [], figure.skeleton.matches(g1.SKELETON)
    if is_robot and pairs and pairs.target:
        raise InputError("The G1's hinges fix its own parts. Leave [target] out of the pairs.")
    source, target = _rest_poses(clip, figure, pairs or Pairs())
    for role, body in (("source", source.body), ("target", target.body)):
        if crossed := body.misnamed():
            part, name = next(iter(crossed.items()))
            notes.append(Note(f"the {role}'s sides are not as named: its {part} is {name!r:.60}"))
    if source.skipped:
        frames = "frame 0 is" if source.skipped == 1 else f"the first {source.skipped} frames are"
        notes.append(Note(f"{frames} a calibration pose, and left out"))
    motion = SourceMotion(source)
    if abs(motion.floor) > _FLOOR_TOLERANCE * source.leg:
        notes.append(Note(f"found the floor at a height of {motion.floor:.2f} m"))

    legs = foot_targets(motion, target, lock=foot_lock)
    if motion.treadmill.any() and is_robot:
        speed = np.linalg.norm(motion.treadmill[-1]) * target.leg * motion.fps / (len(motion) - 1)
        notes.append(Note(f"it walks on the spot, and now travels at {speed:.2f} m/s"))
    elif motion.treadmill.any():
        legs = replace(legs, hips=legs.hips - motion.treadmill * target.leg)
    posed = (g1_pose.pose_g1 if is_robot else pose_character)(motion, legs, target)
    lengths = np.linalg.norm(posed.local_rotation_xyzw, axis=-1)
    if not (np.isfinite(posed.root_translation).all() and np.allclose(lengths, 1, atol=1e-3)):
        raise NotHumanoidError(
            "The paired joints do not make a body that can be posed. Name them in a --pairs file."
        )
    result = _without_ends(posed, figure, contacts=legs.planted)
    return Retargeted(result, source.body, target.body, tuple(notes))


def travel_scale(
    source: str | Skeleton | Clip, target: str | Skeleton | Clip, *, pairs: Pairs | None = None
) -> float:
    """The factor by which `retarget` multiplies ground positions: the ratio of the leg lengths.

    Where the G1's pelvis is over (x, z), a character's is over this factor times (x, z), with the
    same heading. For other sources, that holds for the point between the hips.
    """
    old, new = _rest_poses(_as_clip(source), _as_clip(target), pairs or Pairs())
    return new.leg / old.leg


def lock_feet_with_report(clip: Clip) -> Retargeted:
    """A humanoid's own motion on y = 0, with planted feet kept still.

    Only its legs and the position of its hips change. A leading calibration pose is left out.
    """
    locked = retarget_with_report(clip, clip)
    body, result, own = locked.target, locked.clip, clip[-len(locked.clip) :]
    upper = body.upper_body()
    result.local_rotation_xyzw[:, upper] = own.local_rotation_xyzw[:, upper]
    # Retargeting keeps a root on the floor still, so it gets its own track back.
    for joint in body.skeleton.path_to(body["pelvis"])[:-1]:
        if np.ptp(result.translations()[:, joint], axis=0).max() > 1e-9:
            break
        track = own.translations()[:, joint], own.local_rotation_xyzw[:, joint]
        result = with_track(result, joint, *track)
    return replace(locked, clip=result)


def _as_clip(figure: str | Skeleton | Clip) -> Clip:
    figure = named_skeleton(figure) if isinstance(figure, str) else figure
    return figure if isinstance(figure, Clip) else at_rest(figure)


def _rest_poses(source: Clip, target: Clip, pairs: Pairs) -> tuple[RestPose, RestPose]:
    return _rest_pose(source, pairs.source, "source"), _rest_pose(target, pairs.target, "target")


def _rest_pose(clip: Clip, given: dict[str, str], table: str) -> RestPose:
    try:
        return RestPose(find_humanoid(clip, given), clip)
    except NotHumanoidError as error:
        raise NotHumanoidError(f"{str(error).removesuffix('.')}, under [{table}].") from None


def _without_ends(clip: Clip, figure: Clip, contacts: np.ndarray) -> Clip:
    """The clip on the figure's skeleton, without the joints that stood for bone ends."""
    count, moved = len(figure.skeleton), clip.local_translation
    return replace(
        clip,
        skeleton=figure.skeleton,
        local_rotation_xyzw=clip.local_rotation_xyzw[:, :count],
        contacts=contacts,
        local_translation=None if moved is None else moved[:, :count],
        bone_ends=figure.bone_ends,
    )
