"""A skeleton with its joint limits, kinematic groups and stiffness."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..geometry import rotations
from ..skeleton import Skeleton
from . import tables
from .joint_limits import Limit


@dataclass(frozen=True, eq=False)
class Rig:
    """What the solver knows of a skeleton, with joints by name.

    `Rig(skeleton)` lets the root move and every joint turn freely. Raises `InputError` for an
    unknown joint or a limit that is not valid.
    """

    skeleton: Skeleton
    limits: Mapping[str, Limit] = field(default_factory=dict)
    """A limit on the root also holds it in place."""
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Kinematic groups, in the order in which a sequential solver takes them."""
    stiffness: Mapping[str, float] = field(default_factory=dict)
    """Multiplies the pull on a joint; 1 where not given."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """The joint that turns each part of a humanoid's body, such as `left_forearm`."""

    def __post_init__(self) -> None:
        grouped = [name for names in self.groups.values() for name in names]
        self.skeleton.indices([*self.limits, *grouped, *self.stiffness, *self.parts.values()])
        for name, value in self.stiffness.items():
            if not 0 <= value < np.inf:
                raise InputError(f"The stiffness of {name} must be 0 or more, not {value}.")
        _ = self.table

    @cached_property
    def table(self) -> np.ndarray:
        """The joints as `tables.JOINT` records."""
        table = np.zeros(len(self.skeleton), tables.JOINT)
        table["parent"], table["offset"] = self.skeleton.parents, self.skeleton.offsets
        table["mount"] = rotations.IDENTITY_XYZW
        for name, limit in self.limits.items():
            try:
                limit.fill(table[self.skeleton.index(name)])
            except InputError as error:
                raise InputError(f"The limit of {name}: {error}.") from None
        return table

    def rest(self) -> Clip:
        """One frame at the origin, with every joint at its mount."""
        return Clip(self.skeleton, np.zeros((1, 3)), self.table["mount"][None].copy())
