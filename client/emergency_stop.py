"""The stop that a stream plays when the server sends no more motion."""

import functools
import threading
from dataclasses import replace

import numpy as np

from ..inference import MAX_TOKENS, open_model
from ..planner import Command, Plan, Planner
from ..planner.corrections import locked, within_limits
from ..planner.neural import blend_from_context
from ..styles import KEY_FRAMES

_LOADING = threading.Lock()


def local_planner() -> Planner:
    """The starter model in this process. The first call loads it, which takes about a second."""
    with _LOADING:
        return _load()


@functools.cache
def _load() -> Planner:
    bundle = open_model("starter")
    planner = Planner.load(bundle, threads=1, styles=bundle.folder / "styles")  # not the user's
    planner.agent().plan(Command())  # the first plan is the slowest
    return planner


def plan_stop(context: np.ndarray, start: int) -> Plan:
    """Steps that go on from `context` [4, 36], whose first frame is numbered `start`, and end
    standing."""
    agent = local_planner().agent()
    agent.state = agent.state.with_context(context)
    plan = agent.plan(Command(durations=(MAX_TOKENS,)))  # a shorter stop from a run brakes harshly
    qpos = plan.qpos.copy()
    # Each braking footfall is a jolt, which a mean over three frames spreads.
    qpos[1:-1, :2] = (qpos[:-2, :2] + qpos[1:-1, :2] + qpos[2:, :2]) / 3
    qpos = blend_from_context(qpos, context)
    last = KEY_FRAMES - 1
    qpos[last:] = locked(qpos[None, last:], plan.contacts[None, last:], context[None, last:])[0]
    return replace(plan, qpos=within_limits(qpos), start=start)
