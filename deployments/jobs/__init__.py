"""The work that would hold up a stream: IK, keyframes, and reading and writing files.

It has a process of its own, which starts with the first such request. Bodies are parsed there too,
since they can be large.
"""

from .worker import JobWorker

__all__ = ["JobWorker"]
