"""What a tracking policy is: something that turns a robot's state into its hinges' targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True, eq=False)
class Reference:
    """The motion to follow, as MuJoCo's states: one for each step of the policy."""

    qpos: np.ndarray
    """[N, 36]."""
    qvel: np.ndarray
    """[N, 35]."""


Controller = Callable[[int, np.ndarray, np.ndarray], np.ndarray]
"""Given the step's number and the robot's qpos [36] and qvel [35], the targets [29] in radians."""


class Policy(Protocol):
    """A tracking policy, and the servo gains that it was trained with."""

    @property
    def rate(self) -> float:
        """Steps a second. It must divide the 200 of the physics."""
        ...

    @property
    def stiffness(self) -> np.ndarray:
        """[29] N·m/rad."""
        ...

    @property
    def damping(self) -> np.ndarray:
        """[29] N·m·s/rad."""
        ...

    def follow(self, reference: Reference) -> Controller:
        """A controller for one run. It keeps whatever the policy remembers between steps."""
        ...
