"""Tables of Unitree G1 motion, in the dialects of robot simulators and trackers."""

from .joints import ISAAC_LAB_ORDER

__all__ = ["ISAAC_LAB_ORDER"]
