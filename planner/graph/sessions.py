"""The graph engine on an `AgentState`, which is what a served G1 session stores."""

from dataclasses import replace

from ...motion import Clip
from ...styles import IDLE, StyleLibrary
from ...styles.style import KEY_FRAMES
from ..command import Command
from ..plan import REPLAN_FRAMES, Plan
from ..state import AgentState
from .graph import WALK, MotionGraph
from .steering import plan_motion, robot_rows, standing, way_of


def standing_on(graph: MotionGraph, state: AgentState) -> AgentState:
    """A new or reset state, in the pose that a `GraphAgent` starts in."""
    return replace(state, playhead=state.with_context(standing(graph).qpos()).playhead)


def plan_on_graph(
    graph: MotionGraph, state: AgentState, command: Command, styles: StyleLibrary | None = None
) -> AgentState:
    """The state with its new plan.

    With `styles`, the command is one for the networks. A style that the graph has no label for
    is then a walk at that style's pace.
    """
    playhead, wish = state.playhead, command
    if styles is not None:
        label = command.style if command.style in (IDLE, *graph.labels) else WALK
        wish = replace(command, style=label, speed=command.speed or styles[command.style].speed)
    context = playhead.context()
    rows = Clip.from_qpos(context)
    way = way_of(graph, rows, wish, playhead.plan.progress_in(command))
    clip, bookmark = plan_motion(graph, rows, way.steer, state.bookmark, playhead.cursor)
    qpos, contacts = robot_rows(clip, context, foot_lock=state.foot_lock)
    lasts = None if way.goal else REPLAN_FRAMES
    plan = Plan(qpos, contacts, qpos[-KEY_FRAMES:], command, playhead.frame, lasts, way.progress)
    return replace(state.with_plan(plan), bookmark=bookmark)
