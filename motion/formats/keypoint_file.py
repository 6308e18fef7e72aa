"""Arrays of joint positions, as text-to-motion models and pose estimators save them."""

from dataclasses import replace

import numpy as np

from ...core import FormatError, InputError
from ..clip import Clip
from ..geometry import rotations
from ..keypoints import COUNTS, Keypoints
from . import limits
from .animations import choose_animation
from .archive import Archive, checked_numbers
from .detect_units import to_metres_y_up
from .options import DEFAULT_FPS, AnimationInfo, ReadContext
from .padding import unpadded_frames

KEYS = ("joints", "keypoints", "motion", "joints3d", "keypoints3d", "reconstruction")
"""Their names in an NPZ."""
_FEATURES = 263
_HUMANML3D_FPS = 20.0


def holds_keypoints(array: np.ndarray) -> bool:
    """Whether an array's shape is that of keypoints, and not of G1 qpos."""
    return array.ndim > 2 or array.shape[1:] == (_FEATURES,)


def read(array: np.ndarray, reading: ReadContext, archive: Archive | None = None) -> Clip:
    """Fit a clip to positions or HumanML3D's features, which came from `archive` if it is given.

    Raises `FormatError` for another shape, or points that are no human's.
    """
    batch = _as_batch(array, reading)
    usual = _HUMANML3D_FPS if batch.shape[2] in (22, _FEATURES) else DEFAULT_FPS
    fps = reading.archive_fps(archive, usual) if archive else reading.unstated_fps(usual)
    lengths = np.full(len(batch), batch.shape[1])
    if archive and "lengths" in archive:  # MDM's: what follows is not motion
        lengths = archive.numbers("lengths", len(batch)).clip(1, lengths).astype(int)
    index = 0
    if len(batch) > 1:
        listed = [
            AnimationInfo(str(n), int(frames) / fps, True) for n, frames in enumerate(lengths)
        ]
        index = choose_animation(listed, reading, default=None, is_humanoid=lambda: True)
    limits.check_size(lengths[index], 22)
    values = checked_numbers(
        batch[index, : lengths[index]], "its array", *[None] * (batch.ndim - 1)
    )
    if not values.any():
        raise FormatError("it holds only zeros.")
    kept = unpadded_frames(values, reading)

    if values.ndim == 2:
        reading.format = "HumanML3D features"
        return _fitted(_from_features(values[kept]), fps, reading, unit=1.0, up="y")
    if (lost := np.flatnonzero(~values[kept].any(axis=(1, 2))) + kept.start).size:
        raise FormatError(
            f"{len(lost):,} frames from {lost[0]} to {lost[-1]} hold only zeros, as when a pose "
            "estimator loses its subject. Fill them in, or save the parts between them."
        )
    points = _right_handed(values[kept], reading)
    reading.format = f"{points.layout} keypoints"
    return _fitted(points, fps, reading)


def _as_batch(array: np.ndarray, reading: ReadContext) -> np.ndarray:
    """A view [B, F, N, 3] of positions, or [B, F, 263] of features."""
    shape = array.shape
    if shape[-3:-1] == (_FEATURES, 1):  # MDM puts the frames last
        array = array[..., 0, :].mT
    elif array.ndim > 2 and shape[-3] in COUNTS and shape[-2] == 3:
        array = np.moveaxis(array, -1, -3)
    elif array.ndim > 2 and shape[-2] in COUNTS and shape[-1] == 4:
        reading.note("the fourth number of each point is taken as a confidence, and left out")
        array = array[..., :3]
    is_features = array.shape[-1:] == (_FEATURES,)
    batch = array[None] if array.ndim == (2 if is_features else 3) else array
    is_points = batch.ndim == 4 and batch.shape[2] in COUNTS and batch.shape[3] == 3
    if not (is_points or (is_features and batch.ndim == 3)) or not batch.size:
        raise FormatError(
            f"its array has shape {list(shape)}. Keypoints are [frames, N, 3] or [N, 3, frames], "
            f"where N is one of {', '.join(map(str, COUNTS))}; HumanML3D's features are "
            f"[frames, {_FEATURES}]."
        )
    if len(batch) > limits.MAX_ANIMATIONS:
        raise FormatError(f"it has more motions than the limit of {limits.MAX_ANIMATIONS:,}.")
    return batch


def _from_features(features: np.ndarray) -> Keypoints:
    """Positions from the first 67 columns, starting above the origin.

    These are half the turn to the next frame, the step to it in that frame's heading, the root's
    height, and the other joints with the root's heading and place on the ground taken out.
    """
    previous = np.vstack([np.zeros(3), features[:-1, :3]])
    heading = rotations.heading_to_xyzw(-2 * previous[:, 0].cumsum())
    ground = rotations.rotate(heading, np.insert(previous[:, 1:], 1, 0, axis=1)).cumsum(axis=0)
    local = np.insert(features[:, 3:67], [0, 1], 0, axis=1).reshape(-1, 22, 3)
    try:
        return Keypoints(ground[:, None] + rotations.rotate(heading[:, None], local))
    except InputError:
        raise FormatError(
            "its HumanML3D features do not make a human's bones. If a model gave them normalised, "
            "save `features * Std + Mean`, with the dataset's Std.npy and Mean.npy."
        ) from None


def _right_handed(positions: np.ndarray, reading: ReadContext) -> Keypoints:
    if not (points := Keypoints(positions)).is_mirrored:
        return points
    trunk = np.abs(points.joints[:, 12] - points.joints[:, 0]).mean(axis=0)
    axis = 2 if trunk.argmax() == 0 else 0  # never the one that is up
    reading.note(f"the figure is a mirror image, as in left-handed axes; {'XYZ'[axis]} is negated")
    return Keypoints(positions * np.where(np.arange(3) == axis, -1, 1))


def _fitted(
    points: Keypoints,
    fps: float,
    reading: ReadContext,
    *,
    unit: float | None = None,
    up: str | None = None,
) -> Clip:
    clip = points.fit(fps)
    error = np.linalg.norm(clip.positions() - points.joints, axis=-1).mean()
    # Pose estimators give a camera's axes. SMPL's joints come with any.
    expected = "-y" if points.is_estimated else None
    result = to_metres_y_up(clip, reading, unit=unit, up=up, has_rest=False, usual_up=expected)
    scale = np.linalg.norm(result.skeleton.offsets) / np.linalg.norm(clip.skeleton.offsets)
    reading.note(f"fitted bones and rotations; joints are {1000 * scale * error:.1f} mm off")
    return _on_the_floor(result, reading) if points.is_estimated else result


def _on_the_floor(clip: Clip, reading: ReadContext) -> Clip:
    """Estimators measure from the hips or from the camera, and know no floor."""
    lowest = clip.positions()[..., 1].min(axis=1)
    if abs(floor := float(np.median(lowest))) < 0.15:
        return clip
    hips = clip.positions()[:, 1:3].mean(axis=1)
    if min(np.ptp(each, axis=0).max() for each in (hips, clip.root_translation)) < 0.02:
        reading.note("its points are measured from the hips; each frame is stood on the floor")
    else:
        reading.note(f"its floor is at {floor:.2f} m, and is moved to 0")
        lowest[:] = floor
    return replace(clip, root_translation=clip.root_translation - np.outer(lowest, [0, 1, 0]))
