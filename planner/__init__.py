"""The planner: from a command and four frames of context to the next second or two of motion."""

from .actions import action_of, checked_action
from .agent import MAX_BATCH, Agent, LocalPlanner
from .command import Command, checked_command
from .engine import Engine, EngineAssets, Steps, StyleInfo, run_steps, run_steps_async
from .idle import with_idle_motion
from .keyframes import Inbetween, Keyframe
from .layout import QPOS, PoseLayout
from .neural.gaps import Gap, Key
from .plan import REPLAN_FRAMES, Plan, Playhead, Push
from .planner import Planner
from .registry import ENGINES, EngineName
from .script import Step, play_script, read_script
from .state import AgentState, Sampling
from .surroundings import Neighbour, Surroundings
from .top_speed import TopSpeed, measure_top_speed

__all__ = [
    "ENGINES",
    "MAX_BATCH",
    "QPOS",
    "REPLAN_FRAMES",
    "Agent",
    "AgentState",
    "Command",
    "Engine",
    "EngineAssets",
    "EngineName",
    "Gap",
    "Inbetween",
    "Key",
    "Keyframe",
    "LocalPlanner",
    "Neighbour",
    "Plan",
    "Planner",
    "Playhead",
    "PoseLayout",
    "Push",
    "Sampling",
    "Step",
    "Steps",
    "StyleInfo",
    "Surroundings",
    "TopSpeed",
    "action_of",
    "checked_action",
    "checked_command",
    "measure_top_speed",
    "play_script",
    "read_script",
    "run_steps",
    "run_steps_async",
    "with_idle_motion",
]
