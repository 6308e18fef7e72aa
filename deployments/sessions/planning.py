"""Making one session's plan, and falling back to the motion graph if the networks do not answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ...client import ServiceError
from ...inference import Arrays, StageName
from ...motion.features import FPS
from ...planner import AgentState, Command, Engine, run_steps_async
from ...planner.graph import GraphEngine
from ...styles import KEY_FRAMES

LONGEST_WAIT = 1.0
"""Seconds that the networks get before a fallback, at most; a robot at rest waits this long."""
RETRY_WAIT = 0.5
"""The same, after they have failed to answer."""
SHORTEST_WAIT = 0.1


@dataclass(frozen=True)
class StageCall:
    """The timing of one call to a stage."""

    seconds: float
    """From the request to the response, queueing included."""
    batch_size: int


StageCalls = dict[StageName, StageCall]
Infer = Callable[[Arrays], Awaitable[tuple[Arrays, StageCalls]]]
"""Sends a request through the stages. Returns the response, and what each stage took."""


async def plan(
    engine: Engine, agent: AgentState, command: Command, infer: Infer
) -> tuple[AgentState, StageCalls]:
    """The agent with its next plan, and what the stages took for it, if they were called."""
    calls: StageCalls = {}

    async def networks(request: Arrays) -> Arrays:
        response, timings = await infer(request)
        calls.update(timings)
        return response

    (agent,) = await run_steps_async(engine.plan([agent], [command]), networks)
    return agent, calls


async def plan_or_fall_back(
    engine: Engine, fallback: GraphEngine, agent: AgentState, command: Command, infer: Infer
) -> tuple[AgentState, StageCalls]:
    """`plan`, but on `fallback` once only a context's worth of the current plan is left to play."""
    current, started = agent.playhead.plan, time.monotonic()
    spare = max(len(current) - agent.playhead.cursor - KEY_FRAMES, 0)
    wait = RETRY_WAIT if agent.engine == fallback.name else LONGEST_WAIT
    if agent.engine is not None and not current.ends_at_rest:
        wait = min(wait, max(spare / FPS, SHORTEST_WAIT))
    try:
        async with asyncio.timeout(wait):
            return await plan(engine, agent, command, infer)
    except (TimeoutError, ServiceError):
        # The client has played on meanwhile, so the graph takes over from where it is by now.
        agent = agent.advanced(min(int((time.monotonic() - started) * FPS), spare))
        return await plan(fallback.standing_in_for(engine), agent, command, infer)
