"""The stop that a stream plays when the server sends no more motion."""

import functools
import threading
from dataclasses import replace

import numpy as np

from ..inference import open_model
from ..planner import Command, Plan, Planner
from ..planner.corrections import within_limits
from ..planner.neural import blend_from_context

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
    plan = agent.plan(Command())
    return replace(plan, qpos=within_limits(blend_from_context(plan.qpos, context)), start=start)
