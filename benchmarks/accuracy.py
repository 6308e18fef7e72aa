"""How much a lower precision changes plans, for agents under random commands."""

import numpy as np

from ..planner import REPLAN_FRAMES, Agent, AgentState, Command, Planner
from .recording import record_stages

AGENTS, PLANS_EACH = 16, 8


def measure_error(exact: Planner, other: Planner) -> dict[str, float]:
    """Compare the plans of `other` with those of `exact`, from the same states.

    Codes and joints (in mm) are compared where both chose one duration. Feet are not locked.
    """
    random, styles = np.random.default_rng(0), sorted(s.name for s in exact.bundle.styles)
    states = [exact.agent(seed, foot_lock=False).state for seed in range(AGENTS)]
    changed, distances = [], []
    for _ in range(PLANS_EACH):
        picks, moves = random.choice(len(styles), AGENTS), random.uniform(-1, 1, (AGENTS, 2))
        commands = [Command(styles[i], tuple(move)) for i, move in zip(picks, moves, strict=True)]
        ours, theirs = (_plan(planner, states, commands) for planner in (exact, other))
        for (codes, state), (other_codes, other_state) in zip(ours, theirs, strict=True):
            if len(codes) == len(other_codes):
                changed.append(codes != other_codes)
                a, b = (each.playhead.plan.clip.positions() for each in (state, other_state))
                distances.append(np.linalg.norm(a - b, axis=-1))
        states = [state.advanced(REPLAN_FRAMES) for _, state in ours]
    millimetres = 1e3 * np.concatenate(distances)
    return {
        "plans": AGENTS * PLANS_EACH,
        "durations_changed": AGENTS * PLANS_EACH - len(changed),
        "codes_changed": float(np.concatenate(changed).mean()),
        "joint_mean_mm": float(millimetres.mean()),
        "joint_p99_mm": float(np.percentile(millimetres, 99)),
        "joint_worst_mm": float(millimetres.max()),
    }


def _plan(
    planner: Planner, states: list[AgentState], commands: list[Command]
) -> list[tuple[np.ndarray, AgentState]]:
    """For each state, the codes [tokens, 8] of its next plan, and the state with that plan."""
    planner, (root, pose, _) = record_stages(planner)
    agents = [Agent(planner, state) for state in states]
    planner.plan_many(agents, commands)
    codes = np.split(pose.outputs["codes"], root.outputs["tokens"].cumsum()[:-1])
    return [(each, agent.state) for each, agent in zip(codes, agents, strict=True)]
