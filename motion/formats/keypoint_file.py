"""Arrays of joint positions, as text-to-motion models and pose estimators save them."""

import numpy as np

from ...core import FormatError
from ..clip import Clip
from ..keypoints import LAYOUTS, fit_keypoints, is_mirrored
from .archive import Archive, checked_numbers, without_batch_axis
from .detect_units import to_metres_y_up
from .options import DEFAULT_FPS, ReadContext

KEYS = ("joints", "keypoints")
"""Their names in an NPZ."""
_FEATURES = 263
_HUMANML3D_FPS = 20.0
_NECK = 12


def holds_keypoints(array: np.ndarray) -> bool:
    """Whether an array's shape is that of keypoints, and not of G1 qpos."""
    return array.ndim > 2 or array.shape[1:] == (_FEATURES,)


def read(array: np.ndarray, reading: ReadContext, archive: Archive | None = None) -> Clip:
    """Fit a clip to positions [F, N, 3], which came from `archive` if it is given."""
    if array.shape[-1:] == (_FEATURES,):
        raise FormatError(
            f"it holds HumanML3D's {_FEATURES} features, not positions. Save the array "
            "[frames, 22, 3] that its `recover_from_ric` gives."
        )
    points = checked_numbers(without_batch_axis(array, "it", 3), "its array", None, None, 3)
    count = points.shape[1]
    usual = _HUMANML3D_FPS if count == 22 else DEFAULT_FPS
    fps = reading.archive_fps(archive, usual) if archive else reading.unstated_fps(usual)
    if is_mirrored(points):
        trunk = np.abs(points[:, _NECK] - points[:, 0]).mean(axis=0)
        axis = 2 if trunk.argmax() == 0 else 0  # never the one that is up
        points = points * np.where(np.arange(3) == axis, -1, 1)
        reading.note(
            f"the figure is a mirror image, as in left-handed axes; {'XYZ'[axis]} is negated"
        )
    clip = fit_keypoints(points, fps)
    reading.format = f"{LAYOUTS[count]} keypoints"
    errors = np.linalg.norm(clip.positions() - points[:, : len(clip.skeleton)], axis=-1)
    result = to_metres_y_up(clip, reading)
    unit = np.linalg.norm(result.skeleton.offsets) / np.linalg.norm(clip.skeleton.offsets)
    reading.note(f"fitted bones and rotations; joints are {1000 * unit * errors.mean():.1f} mm off")
    return result
