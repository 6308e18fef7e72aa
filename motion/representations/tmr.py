"""TMR's features, which Kimodo uses to compare motion with text: positions and no rotations."""

import numpy as np

from ..geometry import rotations
from ..geometry.directions import GROUND
from ..layout import Layout
from ..skeleton import Skeleton
from .base import Representation, heading_of


class TmrRepresentation(Representation):
    """The root and the heading; then the other joints' positions less the root's x and z, and all
    joints' velocities, turned as if each frame faced +Z; then the contacts.

    With `upstream` the positions and velocities stay in world axes, as Kimodo's code leaves them.
    """

    def __init__(self, skeleton: Skeleton, fps: float = 30.0, *, upstream: bool = False) -> None:
        joints = len(skeleton)
        body = Layout(positions=(joints - 1, 3), velocities=(joints, 3), contacts=(4,))
        super().__init__(
            skeleton, fps, body, turning=("positions", "velocities") if upstream else ()
        )
        self.upstream = upstream

    def _encode(self, positions: np.ndarray, global_rotations: np.ndarray | None) -> np.ndarray:
        blocks = self._movement(positions)
        blocks["root_position"] = positions[..., 0, :]
        blocks["positions"] = positions[..., 1:, :] - positions[..., :1, :] * GROUND
        if not self.upstream:
            facing = rotations.heading_to_matrix(heading_of(blocks["heading_cos_sin"]))
            for name in ("positions", "velocities"):
                blocks[name] = blocks[name] @ facing
        return self.layout.pack(**blocks)

    def _decode(self, blocks: dict[str, np.ndarray]) -> np.ndarray:
        root, others = blocks["root_position"][..., None, :], blocks["positions"]
        if not self.upstream:
            others = others @ rotations.heading_to_matrix(-heading_of(blocks["heading_cos_sin"]))
        return np.concatenate([root, others + root * GROUND], axis=-2)
