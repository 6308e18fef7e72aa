"""The interface of all representations. Features are [..., F, width] and not normalised."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from .. import dynamics
from ..clip import Clip, check_fps
from ..features import GLOBAL_ROOT, global_root, integrate_root, local_root
from ..geometry import rotations
from ..layout import Layout
from ..skeleton import Skeleton
from ..skeletons import joint_groups


@dataclass(frozen=True, eq=False)
class Decoded:
    """Motion decoded from features."""

    skeleton: Skeleton
    fps: float
    positions: np.ndarray
    """[..., F, J, 3] in the world."""
    global_rotations: np.ndarray | None
    """[..., F, J, 3, 3], if the representation holds rotations."""
    contacts: np.ndarray
    """[..., F, 4] bool."""

    @property
    def root_translation(self) -> np.ndarray:
        """[..., F, 3] in the world."""
        return self.positions[..., 0, :]

    @cached_property
    def local_rotations(self) -> np.ndarray:
        """[..., F, J, 3, 3]. Raises `InputError` if the representation holds no rotations."""
        if self.global_rotations is None:
            raise InputError("These features hold joint positions but no rotations.")
        return self.skeleton.local_rotations(self.global_rotations)

    def clip(self) -> Clip:
        """The motion as a clip. Raises `InputError` for a batch, or without rotations."""
        if self.positions.ndim != 3:
            raise InputError("A clip holds one motion. Decode one sequence of the batch.")
        local = rotations.continuous(rotations.matrix_to_xyzw(self.local_rotations))
        return Clip(self.skeleton, self.root_translation, local, self.fps, self.contacts)


class Representation(ABC):
    """Features that start with `GLOBAL_ROOT`, followed by a body.

    A subclass declares the body's layout and which of its blocks rotate with the world, and encodes
    and decodes. Rotation, translation and the local root follow from that. Methods raise
    `InputError` for arrays of the wrong shape.
    """

    def __init__(
        self, skeleton: Skeleton, fps: float, body: Layout, *, turning: Iterable[str]
    ) -> None:
        """`turning` names the blocks of `body` that are vectors in world axes throughout."""
        check_fps(fps)
        self.skeleton, self.fps, self.groups = skeleton, fps, joint_groups(skeleton)
        self.body_layout, self.layout = body, GLOBAL_ROOT + body
        self._turning = ("root_position", *turning)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.skeleton.name!r}, {self.layout.width} features)"

    @abstractmethod
    def _encode(self, positions: np.ndarray, global_rotations: np.ndarray | None) -> np.ndarray:
        """Features of whole sequences whose shapes have been checked."""

    @abstractmethod
    def _decode(self, blocks: dict[str, np.ndarray]) -> np.ndarray:
        """World positions [..., J, 3] from the blocks that hold positions."""

    def encode(
        self,
        positions: np.ndarray,
        global_rotations: np.ndarray | None = None,
        *,
        lengths: ArrayLike | None = None,
    ) -> np.ndarray:
        """Features from world positions [..., F, J, 3] and matrices [..., F, J, 3, 3].

        In a padded batch, `lengths` [...] counts each sequence's frames; its padding comes out 0.
        """
        positions = np.asarray(positions, np.float64)
        self.skeleton.check_shape(positions, (3,), "positions")
        if positions.ndim < 3 or positions.shape[-3] == 0:
            raise InputError("positions need an axis of one or more frames before the joints.")
        if "rotations_6d" not in self.layout:
            global_rotations = None
        elif global_rotations is None or global_rotations.shape != (*positions.shape, 3):
            raise InputError(f"{self!r} needs global_rotations of shape {[*positions.shape, 3]}.")
        if lengths is None:
            return self._encode(positions, global_rotations)

        lengths = _checked_lengths(lengths, positions.shape[:-2])
        features = np.zeros((*positions.shape[:-2], self.layout.width))
        for length in np.unique(lengths):
            part = lengths == length, slice(length)
            turns = None if global_rotations is None else global_rotations[part]
            features[part] = self._encode(positions[part], turns)
        return features

    def encode_clip(self, clip: Clip) -> np.ndarray:
        """Features [F, width] of a clip with this representation's skeleton and frame rate."""
        if not (
            clip.skeleton.matches(self.skeleton) and math.isclose(clip.fps, self.fps, rel_tol=1e-4)
        ):
            raise InputError(
                f"This representation is of {self.skeleton.name} at {self.fps:g} FPS, "
                f"which {clip!r} is not."
            )
        return self.encode(*clip.forward_kinematics())

    def decode(
        self, features: np.ndarray, *, joints_from: Literal["rotations", "positions"] | None = None
    ) -> Decoded:
        """The motion that `features` describe.

        By default, joint positions come from the rotations if there are any, which keeps the bones'
        lengths, and otherwise from the positions.
        """
        blocks = self.layout.unpack(features)
        sources = ["rotations", "positions"] if "rotations_6d" in blocks else ["positions"]
        if joints_from not in (None, *sources):
            raise InputError(f"joints_from is {' or '.join(sources)} here, not {joints_from!r}.")
        positions, world = self._decode(blocks), None
        if "rotations_6d" in blocks:
            world = rotations.matrix_from_6d(blocks["rotations_6d"])
            if joints_from != "positions":
                positions = self.skeleton.positions_from_global(positions[..., 0, :], world)
        return Decoded(self.skeleton, self.fps, positions, world, blocks["contacts"] > 0.5)

    def _movement(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """The blocks that every representation derives from positions in the same way."""
        hips = positions[..., self.groups.left_hip, :], positions[..., self.groups.right_hip, :]
        velocities, feet = dynamics.velocity(positions, self.fps, axis=-3), self.groups.foot_points
        return {
            "heading_cos_sin": cos_sin(dynamics.hip_heading(*hips)),
            "velocities": velocities,
            "contacts": dynamics.foot_contacts(positions[..., feet, :], velocities[..., feet, :]),
        }

    def joint_columns(self, block: str, joint_names: Iterable[str]) -> np.ndarray:
        """The columns [joints, n] that hold these joints in a block that has a row a joint."""
        joints, shape = self.skeleton.indices(joint_names), self.layout.shapes.get(block, ())
        if block in self.layout and len(shape) != 2:
            raise InputError(f"The block {block!r} is not laid out by joint.")
        rows = joints - (len(self.skeleton) - shape[0] if shape else 0)
        if (rows < 0).any():
            raise InputError(f"The block {block!r} leaves the root out.")
        return self.layout.row_columns(block, rows)

    def split(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `GLOBAL_ROOT` [..., 5] and the body. `np.concatenate(parts, -1)` joins them."""
        self._layout_of(features)
        return features[..., : GLOBAL_ROOT.width], features[..., GLOBAL_ROOT.width :]

    # What follows takes whole features or their `GLOBAL_ROOT` alone, and returns a new array.

    def _layout_of(self, features: np.ndarray) -> Layout:
        for layout in (self.layout, GLOBAL_ROOT):
            if features.ndim >= 2 and features.shape[-1] == layout.width:
                return layout
        raise InputError(
            f"Expected features of shape [..., frames, {self.layout.width}], "
            f"not {list(features.shape)}."
        )

    def root_position(self, features: np.ndarray) -> np.ndarray:
        """[..., F, 3]. In Kimodo's features it is the smoothed root's."""
        return self._layout_of(features).view(features, "root_position").copy()

    def heading(self, features: np.ndarray) -> np.ndarray:
        """[..., F] radians."""
        return heading_of(self._layout_of(features).view(features, "heading_cos_sin"))

    def rotate(self, features: np.ndarray, radians: ArrayLike) -> np.ndarray:
        """Turn each sequence by `radians` [...] about the world's +Y axis."""
        layout, turned = self._layout_of(features), np.array(features)
        angle = _for_each(radians, features, (), "radians")[..., None, None]
        for name in self._turning:
            if name in layout:
                block = turned[..., layout[name]]
                ground = np.stack([block[..., 0::3], block[..., 2::3]], axis=-1)
                ground = rotations.turn_ground(ground, angle)
                block[..., 0::3], block[..., 2::3] = ground[..., 0], ground[..., 1]
        sin_cos = turned[..., layout["heading_cos_sin"]][..., ::-1]  # the facing's x and z
        sin_cos[...] = rotations.turn_ground(sin_cos, angle[..., 0])
        return turned

    def rotate_to(self, features: np.ndarray, heading: ArrayLike = 0.0) -> np.ndarray:
        """Turn each sequence so that its first frame has `heading` [...]."""
        wanted = _for_each(heading, features, (), "heading")
        return self.rotate(features, wanted - self.heading(features)[..., 0])

    def translate(self, features: np.ndarray, xz: ArrayLike) -> np.ndarray:
        """Move each sequence over the ground by `xz` [..., 2]."""
        self._layout_of(features)
        moved = np.array(features)
        moved[..., 0:3:2] += _for_each(xz, features, (2,), "xz")[..., None, :]
        return moved

    def translate_to(
        self, features: np.ndarray, xz: ArrayLike = (0.0, 0.0), *, frame: ArrayLike = 0
    ) -> np.ndarray:
        """Move each sequence so that its root in `frame` [...] is over `xz` [..., 2]."""
        ground, frames = self.root_position(features)[..., ::2], features.shape[-2]
        index = _for_each(frame, features, (), "frame")
        if index.dtype.kind not in "iu" or ((index < -frames) | (index >= frames)).any():
            raise InputError(f"frame must be a whole number from 0 to {frames - 1}.")
        there = np.take_along_axis(ground, index[..., None, None], axis=-2)[..., 0, :]
        return self.translate(features, _for_each(xz, features, (2,), "xz") - there)

    def canonicalize(self, features: np.ndarray, heading: ArrayLike = 0.0) -> np.ndarray:
        """Start each sequence over the origin, with `heading` [...]."""
        return self.rotate_to(self.translate_to(features), heading)

    def canonicalize_randomly(
        self, features: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Start each sequence over the origin with a heading of its own, to augment a data set."""
        return self.canonicalize(features, random.uniform(-np.pi, np.pi, features.shape[:-2]))

    def local_root(self, features: np.ndarray, *, lengths: ArrayLike | None = None) -> np.ndarray:
        """`LOCAL_ROOT` [..., F, 4]: the rate of turn, the velocity in world x and z, the height.

        With `lengths` [...], each sequence's rates end at its last frame rather than its padding.
        """
        local = local_root(self.root_position(features), self.heading(features), self.fps)
        if lengths is not None:
            steps = _checked_lengths(lengths, local.shape[:-1])[..., None, None] - 1
            source = np.minimum(np.arange(local.shape[-2])[:, None], np.maximum(steps - 1, 0))
            local[..., :3] = np.take_along_axis(local[..., :3], source, -2) * (steps > 0)
        return local

    def global_root(self, local_root: np.ndarray) -> np.ndarray:
        """`GLOBAL_ROOT` [..., F, 5] from `LOCAL_ROOT`, starting over the origin with heading 0."""
        return global_root(*integrate_root(local_root, self.fps))


def cos_sin(heading: np.ndarray) -> np.ndarray:
    """(cos, sin) [..., 2] of headings [...]."""
    return np.stack([np.cos(heading), np.sin(heading)], axis=-1)


def heading_of(cos_sin: np.ndarray) -> np.ndarray:
    """Headings [...] from (cos, sin) [..., 2]."""
    return np.arctan2(cos_sin[..., 1], cos_sin[..., 0])


def _checked_lengths(lengths: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """The frame counts [...] of sequences padded to `shape` [..., F]."""
    counts = np.asarray(lengths)
    whole = counts.shape == shape[:-1] and counts.dtype.kind in "iu"
    if not whole or ((counts < 1) | (counts > shape[-1])).any():
        raise InputError(
            f"lengths must be whole numbers from 1 to {shape[-1]}, of shape {list(shape[:-1])}."
        )
    return counts.astype(np.intp)


def _for_each(
    value: ArrayLike, features: np.ndarray, form: tuple[int, ...], name: str
) -> np.ndarray:
    """`value` for each sequence of `features`, given once or one by one."""
    array, shape = np.asarray(value), (*features.shape[:-2], *form)
    if array.shape not in (form, shape):
        raise InputError(f"{name} must have shape {list(shape)}, not {list(array.shape)}.")
    return np.broadcast_to(array, shape)
