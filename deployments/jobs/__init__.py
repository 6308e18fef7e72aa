"""The work that would hold up a stream: IK, keyframes, and reading and writing files.

It has a process of its own, which starts with the first such request. Bodies are parsed here too,
since they can be large.
"""

from .files import Imported
from .worker import Workshop

__all__ = ["Imported", "Workshop"]
