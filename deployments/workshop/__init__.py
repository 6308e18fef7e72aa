"""The work that would hold up a stream: IK, keyframes, and reading and writing files.

It has a process of its own, which starts with the first such request. Bodies are parsed here too,
since they can be large.
"""

from .actor import Workshop
from .files import Imported

__all__ = ["Imported", "Workshop"]
