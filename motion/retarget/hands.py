"""Moving fingers from one hand to another, whatever pose each has at rest."""

import numpy as np

from ..geometry.directions import FORWARD, UP, frame_xyzw, relative_xyzw, swing_xyzw, unrotate
from ..geometry.rotations import invert_xyzw, multiply_xyzw, rotate
from ..humanoid import find_fingers
from .rest_pose import RestPose

_PHALANGES = 3
_MIN_FINGERS = 3  # with fewer, as in CMU's captures, a source's are mere markers on the hand


class Hand:
    """The bones of a hand's fingers, each with a frame that has +Y along it."""

    def __init__(self, rest: RestPose, side: str) -> None:
        self._rest, self._wrist = rest, rest.body[f"{side}_wrist"]
        self._fingers = find_fingers(rest.body, side, rest.rest_positions)
        palm = self._palm()
        self._to_palm = relative_xyzw(rest.rest_xyzw[self._wrist], palm)
        self._bones: dict[tuple[str, int], tuple[int, np.ndarray]] = {}
        """By finger and phalanx: its joint, and the rotation from that's frame to the bone's."""
        for finger, chain in self._fingers.items():
            steps = unrotate(palm, np.diff(rest.rest_positions[chain], axis=0))
            for n, joint in enumerate(chain[:_PHALANGES]):
                frame = multiply_xyzw(palm, swing_xyzw(UP, steps[min(n, len(steps) - 1)]))
                self._bones[finger, n] = joint, relative_xyzw(rest.rest_xyzw[joint], frame)

    def motion(self) -> dict[tuple[str, int], np.ndarray]:
        """Each bone's rotation [F, 4] in the palm, through the hand's own clip."""
        if len(self._fingers) < _MIN_FINGERS:
            return {}
        world = self._rest.world
        palm = multiply_xyzw(world[:, self._wrist], self._to_palm)
        return {
            bone: relative_xyzw(palm, multiply_xyzw(world[:, joint], to_bone))
            for bone, (joint, to_bone) in self._bones.items()
        }

    def posed(
        self, motion: dict[tuple[str, int], np.ndarray], wrist_xyzw: np.ndarray
    ) -> dict[int, np.ndarray]:
        """World rotations [F, 4] by joint for another hand's `motion`, given the wrist's."""
        palm = multiply_xyzw(wrist_xyzw, self._to_palm)
        return {
            joint: multiply_xyzw(multiply_xyzw(palm, motion[bone]), invert_xyzw(to_bone))
            for bone, (joint, to_bone) in self._bones.items()
            if bone in motion
        }

    def _palm(self) -> np.ndarray:
        """Its rotation at rest: +Y to the knuckles, and +X across them toward the thumb."""
        rest, wrist = self._rest, self._wrist
        knuckles = [chain[0] for finger, chain in self._fingers.items() if finger != "thumb"]
        if len(knuckles) < 2:
            hand = multiply_xyzw(rest.rest_xyzw[wrist], rest.axes[wrist])
            return frame_xyzw(rotate(hand, FORWARD), rotate(hand, -UP))
        return frame_xyzw(rest.bone(knuckles[-1], knuckles[0]), rest.bone(wrist, knuckles).mean(0))
