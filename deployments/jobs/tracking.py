"""What `/v1/ik` answers."""

import math
from typing import Any

from ...client.protocol import Tracking
from ...motion import g1

T_POSE = {
    "positions": [
        [[0, 1.6, 0], [0, 0.95, 0], [0.7, 1.4, 0], [-0.7, 1.4, 0], [0.1, 0.08, 0], [-0.1, 0.08, 0]]
    ],
    "rotations_xyzw": [[[0, 0, 0, 1]] * 6],
    "height": 1.7,
}
"""A request of one frame."""


def solve(request: Tracking) -> dict[str, Any]:
    """Full-body motion for the request's trackers, as JSON values. Raises `InputError`."""
    from ...motion.ik import preset_rig
    from ...motion.tracking import Calibration, Options, Trackers, track

    def array(frames: list[list[Any]], width: int) -> Any:
        return [[[math.nan] * width if each is None else each for each in row] for row in frames]

    trackers = Trackers(array(request.positions, 3), array(request.rotations_xyzw, 4), request.fps)
    calibrated = (request.height, request.reach) != (None, None)
    calibration = Calibration(height=request.height, reach=request.reach) if calibrated else None
    options = Options(calibration=calibration, floor=request.floor)
    tracked = track(trackers, preset_rig(request.skeleton), options)
    clip, errors = tracked.clip, tracked.position_errors.round(6)
    return {
        "skeleton": clip.skeleton.name,
        "joint_names": clip.skeleton.joint_names,
        "parents": clip.skeleton.parents.tolist(),
        "offsets": clip.skeleton.offsets.tolist(),
        "fps": clip.fps,
        "root_translation": clip.root_translation.round(6).tolist(),
        "local_rotation_xyzw": clip.local_rotation_xyzw.round(6).tolist(),
        "qpos": clip.qpos().round(6).tolist() if clip.skeleton.matches(g1.SKELETON) else None,
        "position_errors": [[None if math.isnan(e) else e for e in row] for row in errors.tolist()],
    }
