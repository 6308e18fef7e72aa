"""Agents on a motion graph of any skeleton, in this process."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...motion import Clip, InputError
from ...motion.features import FPS
from ...motion.files import StrPath
from ...motion.seams import chained, taken
from ...styles.style import KEY_FRAMES
from ..bookmark import Bookmark
from ..command import Command, checked_command
from ..plan import REPLAN_FRAMES, checked_frames
from ..playback import checked_length
from .file import read_graph
from .graph import MotionGraph
from .steering import plan_motion, robot_rows, standing


@dataclass(frozen=True, eq=False)
class GraphPlan:
    clip: Clip
    """In the world. Frame 0 takes the place of the frame that was due next."""
    command: Command | None = None
    start: int = 0
    bookmark: Bookmark | None = field(default=None, repr=False)
    qpos: np.ndarray | None = field(default=None, repr=False)
    """[F, 36], if it was planned on a graph of the G1."""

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
    """It has the methods of `planner.Agent`."""

    def __init__(self, graph: MotionGraph, foot_lock: bool = True) -> None:
        self.graph, self.foot_lock = graph, foot_lock
        self.reset()

    def plan(self, command: Command) -> GraphPlan:
        """Plan on from the frame that is due next, which the plan's frame 0 replaces."""
        last, context = self.current, self._upcoming(2)
        clip, bookmark = plan_motion(
            self.graph, context, checked_command(command), last.bookmark, self.cursor
        )
        qpos = None
        if self.graph.is_g1:
            before = context.qpos() if last.qpos is None else last.qpos[self.cursor :]
            qpos, contacts = robot_rows(clip, before, foot_lock=self.foot_lock)
            clip = Clip.from_qpos(qpos, contacts=contacts)
        self.current = GraphPlan(clip, command, last.start + self.cursor, bookmark, qpos)
        self.cursor = 0
        self.plans += 1
        return self.current

    def advance(self, frames: int) -> None:
        """Count `frames` of the current plan as played."""
        self.cursor = min(self.cursor + checked_frames(frames), len(self.current) - 1)

    def play(self, command: Command, frames: int, *, replan_on_change: bool = True) -> Clip:
        """The next `frames` of motion under `command`, planning every 16 frames unless at rest."""
        played, frames = [], checked_length(frames)
        while frames:
            last = self.current.command
            due = self.cursor >= min(REPLAN_FRAMES, len(self.current) - 1)
            rests = last is not None and last.is_idle and command.is_idle
            if (due and not rests) or (replan_on_change and command != last):
                self.plan(command)
                rests = command.is_idle
            count = frames if rests else min(frames, REPLAN_FRAMES - self.cursor)
            played.append(self._upcoming(count))
            self.advance(count)
            frames -= count
        return chained(played)

    def set_context(self, context: Clip) -> None:
        """Go on from four frames of the graph's skeleton at 30 FPS."""
        if not (isinstance(context, Clip) and context.skeleton.matches(self.graph.skeleton)):
            raise InputError(f"A context is a clip of the graph's {self.graph.skeleton}.")
        if len(context) != KEY_FRAMES or abs(context.fps - FPS) > 0.05:
            raise InputError(f"A context is {KEY_FRAMES} frames at {FPS} FPS, not {context}.")
        self.current, self.cursor = GraphPlan(self.graph.body.rooted(context)), 0

    def reset(self) -> None:
        """Stand at the origin again."""
        self.current, self.cursor, self.plans = GraphPlan(standing(self.graph)), 0, 0

    def _upcoming(self, frames: int) -> Clip:
        rows = np.minimum(np.arange(self.cursor, self.cursor + frames), len(self.current) - 1)
        return taken(self.current.clip, rows)
