"""What a lower precision changes in the plans of float32 agents under random commands."""

import numpy as np

from ..inference.request import infer, split
from ..planner import Command, Planner, planning
from ..planner.plan import REPLAN_FRAMES

AGENTS, PLANS_EACH = 16, 8


def measure_error(exact: Planner, other: Planner) -> dict[str, float]:
    """Codes and joints are compared in the plans whose duration held. Feet are not locked."""
    random, styles = np.random.default_rng(0), sorted(s.name for s in exact.bundle.styles)
    states = [exact.agent(seed, foot_lock=False).state for seed in range(AGENTS)]
    codes, distances = [], []
    for _ in range(PLANS_EACH):
        picks, moves = random.choice(len(styles), AGENTS), random.uniform(-1, 1, (AGENTS, 2))
        commands = [Command(styles[i], tuple(move)) for i, move in zip(picks, moves, strict=True)]
        question = planning.ask(states, commands, exact.styles)
        answers = [infer(planner.stages, question.request) for planner in (exact, other)]
        states, others = (planning.conclude(question, answer) for answer in answers)
        each = (split(answer, answer["tokens"]) for answer in answers)
        for state, changed, a, b in zip(states, others, *each, strict=True):
            if a["tokens"] == b["tokens"]:
                codes.append(a["codes"] != b["codes"])
                ours, theirs = (s.playhead.plan.clip.positions() for s in (state, changed))
                distances.append(np.linalg.norm(ours - theirs, axis=-1))
        states = [state.advanced(REPLAN_FRAMES) for state in states]

    millimetres = 1e3 * np.concatenate(distances)
    return {
        "plans": AGENTS * PLANS_EACH,
        "durations_changed": AGENTS * PLANS_EACH - len(codes),
        "codes_changed": float(np.concatenate(codes).mean()),
        "joint_mean_mm": float(millimetres.mean()),
        "joint_p99_mm": float(np.percentile(millimetres, 99)),
        "joint_worst_mm": float(millimetres.max()),
    }
