"""Agents on a motion graph of any skeleton, in this process."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ...motion import Clip, InputError
from ...motion.features import FPS
from ...motion.files import StrPath
from ...motion.seams import chained, taken
from ...styles.style import KEY_FRAMES
from ..bookmark import Bookmark
from ..command import Command, checked_command
from ..plan import REPLAN_FRAMES, Push, checked_frames
from ..playback import MAX_FRAMES, checked_end, checked_length, too_long
from .file import read_graph
from .graph import MotionGraph
from .steering import plan_motion, robot_rows, standing, way_of


@dataclass(frozen=True, eq=False)
class GraphPlan:
    clip: Clip
    """In the world. Frame 0 takes the place of the frame that was due next."""
    command: Command | None = None
    start: int = 0
    bookmark: Bookmark | None = field(default=None, repr=False)
    qpos: np.ndarray | None = field(default=None, repr=False)
    """[F, 36], if it was planned on a graph of the G1."""
    progress: float = 0.0
    arrives: bool = False
    """Whether it ends its command's course."""

    def __len__(self) -> int:
        return len(self.clip)


class GraphPlanner:
    """A graph that is ready to plan for any number of agents. Its labels are their styles."""

    def __init__(self, graph: MotionGraph) -> None:
        self.graph = graph

    @classmethod
    def load(cls, path: StrPath | None = None) -> Self:
        """By default, the G1's graph that comes with motionserve."""
        return cls(read_graph(path))

    def agent(self, seed: int = 0, *, foot_lock: bool = True) -> "GraphAgent":
        """A figure that stands at the origin, facing +Z. The search draws nothing at random, so
        `seed` changes nothing. `foot_lock` is for the G1."""
        return GraphAgent(self.graph, foot_lock)


class GraphAgent:
    """It is steered as a `planner.Agent` is, but has no `act` and no `state`."""

    def __init__(self, graph: MotionGraph, foot_lock: bool = True) -> None:
        self.graph, self.foot_lock = graph, foot_lock
        self.reset()

    def plan(self, command: Command) -> GraphPlan:
        """Plan on from the frame that is due next, which the plan's frame 0 replaces."""
        last, context = self.current, self._upcoming(2)
        under_way = checked_command(command).has_course_of(last.command) and not last.arrives
        way = way_of(self.graph, context, command, last.progress if under_way else 0.0)
        clip, bookmark = plan_motion(self.graph, context, way.steer, last.bookmark, self.cursor)
        qpos = None
        if self.graph.is_g1:
            before = context.qpos() if last.qpos is None else last.qpos[self.cursor :]
            qpos, contacts = robot_rows(clip, before, foot_lock=self.foot_lock)
            clip = Clip.from_qpos(qpos, contacts=contacts)
        start, arrives = last.start + self.cursor, way.goal is not None
        self.current = GraphPlan(clip, command, start, bookmark, qpos, way.progress, arrives)
        self.cursor = 0
        self.plans += 1
        return self.current

    def advance(self, frames: int) -> None:
        """Count `frames` of the current plan as played."""
        self.cursor = min(self.cursor + checked_frames(frames), len(self.current) - 1)

    def play(
        self, command: Command, frames: int | None = None, *, replan_on_change: bool = True
    ) -> Clip:
        """The next `frames` of motion under `command`, planning every 16 frames unless at rest."""
        if frames is None:
            return self._to_the_end(checked_end(command))
        played, frames = [], checked_length(frames)
        while frames:
            last = self.current.command
            due = self.cursor >= min(REPLAN_FRAMES, len(self.current) - 1)
            rests = last is not None and last.is_idle and command.is_idle
            rests |= self.current.arrives and command == last
            if (due and not rests) or (replan_on_change and command != last):
                rests = self.plan(command).arrives or command.is_idle
            count = frames if rests else min(frames, REPLAN_FRAMES - self.cursor)
            played.append(self._upcoming(count))
            self.advance(count)
            frames -= count
        return chained(played)

    def push(self, by: tuple[float, float] = (0.0, 0.0), turn: float = 0.0) -> None:
        """Move the figure `by` (x, z) and `turn` it, from the frame that is due next."""
        push, plan = Push(by, turn), self.current
        clip = plan.clip.turned(push.turn)
        shift = (plan.clip.root_translation - clip.root_translation)[self.cursor]
        shift[::2] += push.by
        clip = replace(clip, root_translation=clip.root_translation + shift)
        self.current = replace(plan, clip=clip, qpos=None, arrives=False)

    def set_context(self, context: Clip) -> None:
        """Go on from four frames of the graph's skeleton at 30 FPS."""
        if not (isinstance(context, Clip) and context.skeleton.matches(self.graph.skeleton)):
            raise InputError(f"A context is a clip of the graph's {self.graph.skeleton}.")
        if len(context) != KEY_FRAMES or abs(context.fps - FPS) > 0.05:
            raise InputError(f"A context is {KEY_FRAMES} frames at {FPS} FPS, not {context}.")
        self.current, self.cursor = GraphPlan(self.graph.body.rooted(context)), 0

    def reset(self) -> None:
        """Stand at the origin again."""
        start = GraphPlan(standing(self.graph))
        if self.graph.is_g1:  # through qpos, as a session is: still frames all but tie as nearest
            qpos = start.clip.qpos()
            start = GraphPlan(Clip.from_qpos(qpos), qpos=qpos)
        self.current, self.cursor, self.plans = start, 0, 0

    def _to_the_end(self, command: Command) -> Clip:
        played, patience = [], None
        for count in range(MAX_FRAMES // REPLAN_FRAMES):
            plan = self.plan(command)
            patience = patience or self._patience(command)
            if count * REPLAN_FRAMES > patience * FPS:
                raise InputError(
                    f"The graph's clips have not led there within {patience:.0f} s. "
                    "It may lack the turns that this takes."
                )
            played.append(self._upcoming(len(plan) if plan.arrives else REPLAN_FRAMES))
            self.advance(len(played[-1]))
            if plan.arrives:
                return chained(played)
        raise too_long()

    def _patience(self, command: Command) -> float:
        """Seconds: a minute, and five times as long as the course would take."""
        here = self.graph.body.track(self.current.clip[:1])[0][0]
        way = np.abs(np.diff([here, *(complex(z, x) for x, z, *_ in command.waypoints)])).sum()
        pace = self.graph.survey.paces[command.style] or 1.0
        return 60 + 5 * float(way) / min(command.speed or pace, pace)

    def _upcoming(self, frames: int) -> Clip:
        rows = np.minimum(np.arange(self.cursor, self.cursor + frames), len(self.current) - 1)
        return taken(self.current.clip, rows)
