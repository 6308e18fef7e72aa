"""The work that would hold up a stream: IK, keyframes, simulation, and reading and writing files.

It runs in worker processes, which start with the first such requests.
"""

from .files import style_file
from .queue import Job, JobQueue
from .simulation import can_simulate
from .tracking import T_POSE
from .visitor_text import without_flags
from .worker import JobWorker

__all__ = ["T_POSE", "Job", "JobQueue", "JobWorker", "can_simulate", "style_file", "without_flags"]
