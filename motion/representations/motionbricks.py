"""MotionBricks' `features.GLOBAL`, with the operations of the other representations."""

import numpy as np
from numpy.typing import ArrayLike

from .. import features, g1
from .base import GROUND, Representation


class MotionBricksRepresentation(Representation):
    """The root and the heading; then the other joints' positions less the root's x and z, and all
    joints' world rotations and velocities; then the contacts. It is of the G1 at 30 FPS.

    The toes and hand tips never have a rotation here: see `g1.forward_kinematics`.
    """

    def __init__(self) -> None:
        turning = ("positions", "rotations_6d", "velocities")
        super().__init__(g1.SKELETON, features.FPS, features.BODY, turning=turning)

    def _encode(self, positions: np.ndarray, global_rotations: np.ndarray | None) -> np.ndarray:
        assert global_rotations is not None
        pose = features.POSE.unpack(features.pose_features(positions, global_rotations))
        blocks = pose | self._movement(positions)
        return self._level_tips(self.layout.pack(root_position=positions[..., 0, :], **blocks))

    def _decode(self, blocks: dict[str, np.ndarray]) -> np.ndarray:
        root = blocks["root_position"][..., None, :]
        return np.concatenate([root, blocks["positions"] + root * GROUND], axis=-2)

    def rotate(self, features: np.ndarray, radians: ArrayLike) -> np.ndarray:
        return self._level_tips(super().rotate(features, radians))

    def _level_tips(self, values: np.ndarray) -> np.ndarray:
        if values.shape[-1] == self.layout.width:
            values[..., self.layout.row_columns("rotations_6d", g1.TIPS)] = (1, 0, 0, 0, 1, 0)
        return values
