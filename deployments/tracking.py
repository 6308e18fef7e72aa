"""`/v1/ik`'s solver. It has a process of its own, which starts with the first request, so that
neither compiling nor solving holds up a stream."""

import json
import math
from typing import Any

from pydantic import ValidationError

from ..client.errors import ServiceError
from ..client.messages import Tracking
from ..motion import InputError, g1
from ..motion.errors import first_problem


class TrackingActor:
    def solve(self, body: bytes) -> bytes | ServiceError:
        """The answer's JSON. Parsing happens here too, since a body can be large."""
        try:
            return json.dumps(solve(Tracking.model_validate_json(body))).encode()
        except ValidationError as error:
            return ServiceError("bad_request", f"{first_problem(error):.300}.")
        except InputError as error:
            return ServiceError("bad_request", str(error))


def solve(request: Tracking) -> dict[str, Any]:
    from ..motion.ik import preset_rig
    from ..motion.tracking import Calibration, Options, Trackers, track

    def array(frames: list[list[Any]], width: int) -> Any:
        return [[[math.nan] * width if each is None else each for each in row] for row in frames]

    trackers = Trackers(array(request.positions, 3), array(request.rotations_xyzw, 4), request.fps)
    calibrated = request.height or request.reach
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
