"""Planning on the networks, and going on from the motion graph when they do not answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from ...client.errors import ServiceError
from ...inference.packing import Arrays
from ...motion.features import FPS
from ...planner import AgentState, Command, planning
from ...planner.graph.sessions import plan_on_graph
from ...styles.style import KEY_FRAMES
from ..catalog import Catalog

Networks = Callable[[Arrays], Awaitable[Arrays]]

LONGEST_WAIT = 1.0
"""Seconds that the networks get at most. A robot at rest has no buffer to run out, and waits so."""
RETRY_WAIT = 0.5
"""The same, after they have failed to answer."""
SHORTEST_WAIT = 0.1


async def plan_on_networks(
    agent: AgentState, command: Command, catalog: Catalog, infer: Networks
) -> AgentState:
    question = planning.ask([agent], [command], catalog.styles)
    return planning.conclude(question, await infer(question.request))[0]


async def plan_or_fall_back(
    agent: AgentState, command: Command, catalog: Catalog, infer: Networks
) -> AgentState:
    """The networks have until only a context's worth of the current plan is left to play."""
    plan, started = agent.playhead.plan, time.monotonic()
    spare = max(len(plan) - agent.playhead.cursor - KEY_FRAMES, 0)
    wait = LONGEST_WAIT if agent.bookmark is None else RETRY_WAIT
    if plan.command is not None and not plan.ends_at_rest:
        wait = min(wait, max(spare / FPS, SHORTEST_WAIT))
    try:
        async with asyncio.timeout(wait):
            return await plan_on_networks(agent, command, catalog, infer)
    except (TimeoutError, ServiceError):
        # The client has played on meanwhile, so the graph takes over from where it is by now.
        played = min(int((time.monotonic() - started) * FPS), spare)
        return plan_on_graph(catalog.graph, agent.advanced(played), command, catalog.styles)
