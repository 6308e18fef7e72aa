"""Kimodo's features: joints relative to a root whose sway over the ground is smoothed away."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...core import InputError
from ..geometry import rotations
from ..geometry.directions import GROUND
from ..layout import Layout
from ..skeleton import Skeleton
from ..smoothing import smooth_root
from .base import Representation, cos_sin
from .constraints import Constraint

MAX_FRAMES = 1_000_000
"""Of the conditions of one call, padding included."""


class KimodoRepresentation(Representation):
    """The smooth root and the heading; then every joint's position less the smooth root's x and z,
    its world rotation and its world velocity; then the contacts.

    With `upstream` the smooth root runs half a frame ahead, as it does in the features that
    Kimodo computes.
    """

    def __init__(self, skeleton: Skeleton, fps: float = 30.0, *, upstream: bool = False) -> None:
        joints = len(skeleton)
        body = Layout(
            positions=(joints, 3), rotations_6d=(joints, 6), velocities=(joints, 3), contacts=(4,)
        )
        super().__init__(skeleton, fps, body, turning=("positions", "rotations_6d", "velocities"))
        self.upstream = upstream

    def _encode(self, positions: np.ndarray, global_rotations: np.ndarray | None) -> np.ndarray:
        assert global_rotations is not None
        root = smooth_root(positions[..., 0, :], upstream=self.upstream)
        return self.layout.pack(
            root_position=root,
            positions=positions - (root * GROUND)[..., None, :],
            rotations_6d=rotations.matrix_to_6d(global_rotations),
            **self._movement(positions),
        )

    def _decode(self, blocks: dict[str, np.ndarray]) -> np.ndarray:
        return blocks["positions"] + (blocks["root_position"] * GROUND)[..., None, :]

    def conditions(
        self, constraints: Iterable[Constraint], frames: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The features [F, width] that the constraints fix, 0 elsewhere, and the mask of them.

        Where two constraints fix the same value, the later one holds.
        """
        _check_size(frames)
        observed = np.zeros((frames, self.layout.width))
        mask = np.zeros(observed.shape, bool)
        for constraint in constraints:
            constraint.check_fits(frames, self.skeleton)
            for columns, values in self._fixed_by(constraint):
                cells = np.ix_(constraint.frames, columns.ravel())
                observed[cells], mask[cells] = values.reshape(len(values), columns.size), True

        positions, known = (self.layout.view(each, "positions") for each in (observed, mask))
        if (rootless := np.flatnonzero(known.any((1, 2)) & ~mask[:, 0])).size:
            raise InputError(
                f"Frame {rootless[0]} fixes joint positions but not the root_xz that they count "
                "from."
            )
        root = self.layout.view(observed, "root_position") * GROUND
        observed[:, self.layout["positions"]] = (positions - known * root[:, None]).reshape(
            frames, -1
        )
        return observed, mask

    def batch_conditions(
        self,
        constraints: Sequence[Constraint] | Sequence[Sequence[Constraint]],
        lengths: Sequence[int],
    ) -> tuple[np.ndarray, np.ndarray]:
        """`conditions` [B, max(lengths), width], from one list for all or a list for each."""
        shared = [each for each in constraints if isinstance(each, Constraint)]
        lists = [each for each in constraints if not isinstance(each, Constraint)]
        if len(lengths) == 0 or (lists and (shared or len(lists) != len(lengths))):
            raise InputError(
                "Give one or more lengths, and one list of constraints or one for each."
            )
        _check_size(len(lengths) * max(lengths))
        observed = np.zeros((len(lengths), max(lengths), self.layout.width))
        mask = np.zeros(observed.shape, bool)
        for row, length in enumerate(lengths):
            own = lists[row] if lists else shared
            observed[row, :length], mask[row, :length] = self.conditions(own, length)
        return observed, mask

    def _fixed_by(self, constraint: Constraint) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """Columns, and their values in each of the constraint's frames."""
        columns = self.layout.row_columns
        if constraint.root_xz is not None:
            yield columns("root_position", [0, 2]), constraint.root_xz
        if constraint.root_height is not None:
            yield columns("root_position", 1), constraint.root_height
        if constraint.heading is not None:
            yield columns("heading_cos_sin", [0, 1]), cos_sin(constraint.heading)
        for joint, position in constraint.positions.items():
            yield columns("positions", joint), position
        for joint, rotation in constraint.rotations.items():
            yield columns("rotations_6d", joint), rotations.matrix_to_6d(rotation)


def _check_size(frames: int) -> None:
    if not (isinstance(frames, int | np.integer) and 1 <= frames <= MAX_FRAMES):
        raise InputError(f"Conditions span from 1 to {MAX_FRAMES:,} frames, not {frames}.")
