"""Walks for a crowd. Each ends as it begins, so a viewer can play it for ever."""

import numpy as np

from ..motion.features import FPS
from ..motion.geometry.qpos_curves import difference, normalized
from ..styles import IDLE
from .command import Command
from .engine import Engine, Steps
from .state import AgentState

WALKS = 10

_SECONDS = 11.0  # of a lap, about
_MAX_PLANS = 60


def crowd_walks(engine: Engine) -> Steps[list[np.ndarray]]:
    """qpos [F, 36] of laps from the origin and back. Every second one has another style."""
    rng = np.random.default_rng(0)
    moving = [
        style for style in engine.styles.values() if style.speed >= 0.5 and style.name != IDLE
    ]
    chosen = [
        moving[number // 2 % len(moving) if number % 2 else 0]
        for number in range(WALKS * bool(moving))
    ]
    commands = [Command(each.name, path=_oval(rng, each.speed), go_to=(0, 0, 0)) for each in chosen]
    states = dict.fromkeys(range(len(commands)), AgentState.initial(engine.standing))
    played: list[list[np.ndarray]] = [[] for _ in commands]
    for _ in range(_MAX_PLANS):
        if not states:
            break
        rows = list(states)
        planned = yield from engine.plan([*map(states.pop, rows)], [commands[row] for row in rows])
        for row, state in zip(rows, planned, strict=True):
            plan = state.playhead.plan
            played[row].append(plan.qpos[: plan.lasts])
            if plan.lasts is not None:
                states[row] = state.advanced(plan.lasts)
    return [_looped(np.concatenate(rows)) for row, rows in enumerate(played) if row not in states]


def _looped(qpos: np.ndarray) -> np.ndarray:
    """The walk with a pause at its end, in which it settles into its first frame."""
    settling = np.linspace(0, 1, FPS)[:, None] * difference(qpos[0], qpos[-1])
    return np.concatenate([qpos, normalized(qpos[-1] + settling)])


def _oval(rng: np.random.Generator, speed: float) -> tuple[tuple[float, float], ...]:
    """An oval to the left or the right."""
    angles = np.linspace(0, 2 * np.pi, 17)[1:-1]
    across, along = speed * _SECONDS / (2 * np.pi) * rng.uniform(0.7, 1.2, 2)
    x = rng.choice([-1, 1]) * across * (1 - np.cos(angles))
    return tuple(zip(x.tolist(), (along * np.sin(angles)).tolist(), strict=True))
