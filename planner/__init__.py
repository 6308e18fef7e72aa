"""The planner: from a command and four frames of context to the next second or two of motion."""

from .command import Command
from .keyframes import Keyframe
from .plan import Plan
from .planner import Agent, Planner
from .script import Step, play_script, read_script
from .sparse import Gap, Key
from .state import AgentState

__all__ = [
    "Agent",
    "AgentState",
    "Command",
    "Gap",
    "Key",
    "Keyframe",
    "Plan",
    "Planner",
    "Step",
    "play_script",
    "read_script",
]
