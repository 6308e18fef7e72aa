"""The graph engine: steering along the clips of a motion graph, of any skeleton."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ...core import FormatError, InputError, StrPath
from ...motion import Clip
from ...motion.features import FPS
from ...styles import IDLE, KEY_FRAMES, Style
from ..agent import LocalPlanner
from ..command import Command
from ..corrections import cleared, locked, within_limits
from ..engine import Engine, EngineAssets, Steps, StyleInfo
from ..layout import QPOS, PoseLayout
from ..path_following import RootMotion, SteeringTarget, follow
from ..plan import REPLAN_FRAMES, Plan
from ..state import AgentState
from .features import features_of
from .file import read_graph
from .motion_graph import WALK, MotionGraph
from .route import Route
from .steering import plan_motion, standing


class GraphCursor(NamedTuple):
    """The engine's memory: the route of the current plan, for the next to go on from."""

    graph: int
    """The graph's `identity`."""
    route: tuple[int, tuple[int, ...], int]
    """The fields of a `Route`."""
    frames: int
    """How many frames of the route the plan plays."""
    start: int
    """The number of the first of them."""


class GraphEngine:
    """The `Engine` of a motion graph, whose labels are its styles. It needs no networks."""

    name: ClassVar = "graph"
    uses_networks: ClassVar = False

    def __init__(self, graph: MotionGraph) -> None:
        self.graph = graph
        self._foreign_styles: Mapping[str, StyleInfo] = {}
        self.styles = {
            name: StyleInfo(name, pace) for name, pace in features_of(graph).paces.items()
        }
        still = standing(graph)
        extras = still.local_translation is not None, still.contacts is not None, still.bone_ends
        layout = QPOS if graph.is_g1 else PoseLayout(graph.skeleton, *extras)
        self.standing = Plan.unplanned(layout.to_rows(still), layout)

    @classmethod
    def load(cls, assets: EngineAssets) -> Self:
        return cls(read_graph(assets.graph))

    def plan(
        self, states: Sequence[AgentState], commands: Sequence[Command]
    ) -> Steps[list[AgentState]]:
        yield from ()
        return [self._plan_one(*each) for each in zip(states, commands, strict=True)]

    def with_clips(self, clips: Iterable[Style]) -> Self:
        raise InputError("The motion graph takes no clips, and plays no actions.")

    def standing_in_for(self, other: Engine) -> Self:
        """This engine, taking the styles of another too. One that the graph has no label for is a
        walk at that style's pace."""
        stand_in = copy.copy(self)
        stand_in._foreign_styles = other.styles
        return stand_in

    def _plan_one(self, state: AgentState, command: Command) -> AgentState:
        graph, playhead, layout = self.graph, state.playhead, self.standing.layout
        rows = playhead.context()
        context = layout.to_clip(rows)
        if playhead.plan.command is None:
            context = graph.body.rooted(context)
        steering = self._steering(context, command, playhead.plan.progress_in(command))
        clip, route, frames = plan_motion(graph, context, steering.command, self._route(state))

        qpos = layout.to_rows(clip)
        contacts = np.zeros((len(clip), 4), bool) if clip.contacts is None else clip.contacts
        if layout.is_g1 and state.foot_lock:
            qpos = locked(qpos[None], contacts[None], rows[None])[0]
        elif layout.is_g1:
            qpos = within_limits(qpos)
        timing = playhead.frame, None if steering.goal else REPLAN_FRAMES
        path = steering.progress, steering.seconds_left
        plan = Plan(qpos, contacts, qpos[-KEY_FRAMES:], command, *timing, *path, layout, self.name)
        plan = cleared(plan) if layout.is_g1 and state.foot_lock else plan
        fields = route.start, route.transitions, route.skip
        cursor = GraphCursor(graph.identity, fields, frames, playhead.frame)
        return state.with_plan(plan, self.name, cursor)

    def _steering(self, context: Clip, command: Command, progress: float) -> SteeringTarget:
        """A graph follows a path as the networks do, but stops where its clips let it."""
        if command.action is not None:
            raise InputError("An action needs the networks; the motion graph cannot play one.")
        if command.blend is not None and not self._foreign_styles:
            raise InputError("The motion graph cannot blend styles. Use the neural engine.")
        if style := self._foreign_styles.get(command.style):
            label = style.name if style.name in (IDLE, *self.graph.labels) else WALK
            command = replace(command, style=label, speed=command.speed_or(style.speed))
        if not command.waypoints:
            return SteeringTarget(command)
        self.graph.frames_of(command.style)  # refuses an unknown style
        ground, facing = self.graph.body.track(context[:2])
        velocity = complex(ground[1] - ground[0]) * FPS
        root = RootMotion(complex(ground[0]), velocity, float(np.angle(facing[0])))
        return follow(command, self.styles[command.style].speed, root, progress, nimble=False)

    def _route(self, state: AgentState) -> Route | None:
        """Where in the graph the frame that is due next lies, if this graph made the plan."""
        if state.engine != self.name:
            return None
        try:
            cursor = GraphCursor(*state.memory)
            if cursor.graph != self.graph.identity:
                return None
            tick = min(state.playhead.frame - cursor.start, cursor.frames - 1)
            return Route(*cursor.route).at(self.graph, tick)
        except (IndexError, TypeError, ValueError):
            raise FormatError("The agent's state has a damaged place in the graph.") from None


class GraphPlanner(LocalPlanner):
    """A motion graph that is ready to plan for any number of agents."""

    def __init__(self, graph: MotionGraph) -> None:
        super().__init__(GraphEngine(graph))
        self.graph = graph

    @classmethod
    def load(cls, path: StrPath | None = None) -> Self:
        """Read a `.graph`, by default the G1's own. Raises `FormatError` if it is damaged."""
        return cls(read_graph(path))
