"""Planning for an actor's sessions in batches, and falling back to the motion graph."""

import asyncio
import functools
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from ...client import ServiceError
from ...inference import Arrays, StageName
from ...motion.features import FPS
from ...planner import MAX_BATCH, AgentState, Command, Engine, Steps, Surroundings, run_steps_async
from ...planner.graph import GraphEngine
from ...styles import KEY_FRAMES
from ..batching import Batcher
from ..rooms.layout import RoomLayout

if TYPE_CHECKING:
    from ...planner.scenes import FloorPlan

LONGEST_WAIT = 1.0
"""Seconds that the networks get before a fallback, at most; a robot at rest waits this long."""
RETRY_WAIT = 0.5
"""The same, after they have failed to answer."""
SHORTEST_WAIT = 0.1
MAX_BATCH_WAIT = 0.1
"""Seconds after which a second batch starts beside a slow one, perhaps on other replicas."""
STALL_SECONDS = 0.2
"""Once a trip through the stages takes this long, plans that need no networks leave their batch."""


@dataclass(frozen=True)
class StageCall:
    """The timing of one call to a stage."""

    seconds: float
    """From the request to the response, queueing included."""
    batch_size: int


StageCalls = dict[StageName, StageCall]
Infer = Callable[[Arrays], Awaitable[tuple[Arrays, StageCalls]]]
"""Sends a request through the stages. Returns the response, and what each stage took."""


class PlanRequest(NamedTuple):
    """What one session wants planned."""

    agent: AgentState
    command: Command
    surroundings: Surroundings | None = None
    """None unless it is in a room."""


class BatchPlanner:
    """Makes concurrent plans with one call of their engine, and one trip through the stages."""

    def __init__(
        self,
        engines: Iterable[Engine],
        infer: Infer,
        max_batch: int = MAX_BATCH,
        room: RoomLayout | None = None,
    ) -> None:
        self._infer, self._room = infer, room or RoomLayout()
        self._trips_started: list[float] = []
        options = {"max_size": max_batch, "max_wait": MAX_BATCH_WAIT}
        self._shared = {
            id(engine): (
                set(engine.styles),
                Batcher(functools.partial(self._run, engine), **options),
            )
            for engine in engines
            if engine.uses_networks
        }

    def warm_up_avoidance(self) -> None:
        """Import, compile and build all that a plan in a room needs."""
        from ...planner.scenes import warm_up

        warm_up(self._floor)

    async def plan(
        self,
        engine: Engine,
        agent: AgentState,
        command: Command,
        around: Surroundings | None = None,
    ) -> tuple[AgentState, StageCalls]:
        """The agent with its next plan, and what the stages took for it, if they were called.

        Raises `InputError` for a bad command, and `ServiceError` if the networks do not answer.
        """
        styles, batcher = self._shared.get(id(engine), ((), None))
        wanted = PlanRequest(agent, command, around)
        # An action is slow and an unknown style fails, so neither joins a batch.
        if batcher is None or _waits_for_action(agent, command) or command.style not in styles:
            return (await self._run(engine, [wanted]))[0]
        result = batcher.submit(wanted)
        try:
            while not (await asyncio.wait([result], timeout=STALL_SECONDS / 2))[0]:
                if self._is_stalled:
                    made = _without_networks(self._steps(engine, [wanted]))
                    return await result if made is None else (made, {})
            return result.result()
        finally:
            result.cancel()

    async def plan_or_fall_back(
        self,
        engine: Engine,
        fallback: GraphEngine,
        agent: AgentState,
        command: Command,
        around: Surroundings | None = None,
    ) -> tuple[AgentState, StageCalls]:
        """`plan`, but on `fallback` once only a context's worth of the current plan is left.

        The graph plays no actions: it drops a gesture, and does not stand in for any other.
        """
        if _waits_for_action(agent, command):
            return await self.plan(engine, agent, command, around)
        current, started = agent.playhead.plan, time.monotonic()
        spare = max(len(current) - agent.playhead.cursor - KEY_FRAMES, 0)
        wait = RETRY_WAIT if agent.engine == fallback.name else LONGEST_WAIT
        if agent.engine is not None and not current.ends_at_rest:
            wait = min(wait, max(spare / FPS, SHORTEST_WAIT))
        try:
            async with asyncio.timeout(wait):
                return await self.plan(engine, agent, command, around)
        except (TimeoutError, ServiceError):
            # The client has played on meanwhile, so the graph takes over from where it is by now.
            agent = agent.advanced(min(int((time.monotonic() - started) * FPS), spare))
            stand_in, travel = fallback.standing_in_for(engine), command.without_action()
            agent, calls = await self.plan(stand_in, agent, travel, around)
            # The plan keeps the action's progress, or the networks would begin it again.
            action = current.action if command.action else None
            plan = replace(agent.playhead.plan, command=command, action=action)
            return replace(agent, playhead=replace(agent.playhead, plan=plan)), calls

    @functools.cached_property
    def _floor(self) -> "FloorPlan":
        return self._room.floor()

    @property
    def _is_stalled(self) -> bool:
        return time.monotonic() - min(self._trips_started, default=math.inf) > STALL_SECONDS

    async def _run(
        self, engine: Engine, wanted: list[PlanRequest]
    ) -> list[tuple[AgentState, StageCalls]]:
        calls: StageCalls = {}

        async def networks(request: Arrays) -> Arrays:
            self._trips_started.append(started := time.monotonic())
            try:
                response, timings = await self._infer(request)
            finally:
                self._trips_started.remove(started)
            calls.update(timings)
            return response

        planned = await run_steps_async(self._steps(engine, wanted), networks)
        return [(agent, calls) for agent in planned]

    def _steps(self, engine: Engine, wanted: list[PlanRequest]) -> Steps[list[AgentState]]:
        agents, commands, surroundings = zip(*wanted, strict=True)
        if not any(surroundings):
            return engine.plan(agents, commands)
        from ...planner.scenes import plan_among

        return plan_among(engine, self._floor, agents, commands, surroundings)


def _waits_for_action(agent: AgentState, command: Command) -> bool:
    """False without an action, and for one who travels during a gesture or after any action."""
    plan, progress = agent.playhead.plan, agent.playhead.plan.action
    if not (progress and command.travels and command.has_action_of(plan.command)):
        return command.action is not None
    is_over = progress.body == "whole" and agent.playhead.frame >= progress.end and not command.loop
    return command.action is not None and (
        progress.held or not (is_over or progress.body == "upper")
    )


def _without_networks(steps: Steps[list[AgentState]]) -> AgentState | None:
    """One agent with its next plan, if the engine can make that by itself, as it does a stride."""
    try:
        next(steps)
    except StopIteration as done:
        return done.value[0]
    return None
