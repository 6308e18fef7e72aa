"""MotionBricks' `features.GLOBAL`, with the operations of the other representations."""

import numpy as np

from .. import features, g1
from ..clip import Clip
from ..geometry import rotations
from ..geometry.directions import GROUND
from .base import Representation


class MotionBricksRepresentation(Representation):
    """The root and the heading; then the other joints' positions less the root's x and z, and all
    joints' world rotations and velocities; then the contacts. It is of the G1 at 30 FPS."""

    def __init__(self) -> None:
        turning = ("positions", "rotations_6d", "velocities")
        super().__init__(g1.SKELETON, features.FPS, features.BODY, turning=turning)

    def encode_clip(self, clip: Clip) -> np.ndarray:
        """The toes and hand tips get the identity as world rotation, as the networks expect."""
        values = super().encode_clip(clip)
        tips = self.layout.row_columns("rotations_6d", g1.TIPS)
        values[:, tips] = rotations.matrix_to_6d(np.eye(3))
        return values

    def _encode(self, positions: np.ndarray, global_rotations: np.ndarray | None) -> np.ndarray:
        assert global_rotations is not None
        pose = features.POSE.unpack(features.pose_features(positions, global_rotations))
        return self.layout.pack(
            root_position=positions[..., 0, :], **pose, **self._movement(positions)
        )

    def _decode(self, blocks: dict[str, np.ndarray]) -> np.ndarray:
        root = blocks["root_position"][..., None, :]
        return np.concatenate([root, blocks["positions"] + root * GROUND], axis=-2)
