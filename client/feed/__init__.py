"""Sending steered motion to a robot's controller or to an avatar, in real time."""

from .feed import Feed, Output
from .sonic import SonicPublisher
from .vmc import VmcSender

__all__ = ["Feed", "Output", "SonicPublisher", "VmcSender"]
