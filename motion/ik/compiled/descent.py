"""The solver's iteration: linearise, step, hold joints at their limits, and keep improvements."""

import math

import numpy as np

from ..tables import FLOOR
from .algebra import Vector, axis_angle, dot, invert, mix, multiply, quaternion, turn, vector
from .jacobians import clamp, differentiate, forward, measure
from .jit import entry, inner
from .steps import MAX_TURN, damped, selectively_damped

_FIRST_DAMPING = 0.01**2
"""What each frame starts with. It falls while steps succeed, and rises when one fails."""
_LIMIT_PASSES = 4
_MIN_GAIN = 1e-4
"""A step that takes less than this share off the cost is the last."""
_SWING, _POOR_GAIN = 0.1, 0.05
"""A step of more radians that gains a smaller share has overshot, as toward a goal out of reach."""


@inner
def _difference(pose: np.ndarray, other: np.ndarray, row: int) -> Vector:
    """The turn, in the joint's frame, or the root's shift that takes `pose` to `other`."""
    if row == len(pose) - 1:
        return mix(vector(other[row]), 1.0, vector(pose[row]), -1.0)
    return axis_angle(multiply(invert(quaternion(pose[row])), quaternion(other[row])))


@inner
def _move(pose: np.ndarray, row: int, way: Vector, times: float, moved: np.ndarray) -> None:
    if row == len(pose) - 1:
        moved[row, 0], moved[row, 1], moved[row, 2] = mix(vector(pose[row]), 1.0, way, times)
    else:
        q = multiply(quaternion(pose[row]), turn(way, times))
        moved[row, 0], moved[row, 1], moved[row, 2], moved[row, 3] = q


@inner
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        for column in range(4):
            target[row, column] = source[row, column]


@inner
def _linearise(
    goals: np.ndarray,
    dofs: np.ndarray,
    tips: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    rates: np.ndarray,
    pulls: np.ndarray,
    deviations: np.ndarray,
    hessian: np.ndarray,
    gradient: np.ndarray,
) -> None:
    for n in range(len(dofs)):
        for m in range(n):
            hessian[n, m] = 0.0
        pull = pulls[dofs[n]["row"]]
        hessian[n, n], gradient[n] = pull * pull, pull * pull * deviations[n]
    for goal in range(len(goals)):
        square, n = weights[goal] * weights[goal], tips[goal]
        if square == 0 or (goals[goal]["kind"] == FLOOR and residuals[goal, 1] == 0):
            continue
        while n >= 0:
            x, y, z = rates[goal, n, 0], rates[goal, n, 1], rates[goal, n, 2]
            gradient[n] += square * dot((x, y, z), vector(residuals[goal]))
            m = n
            while m >= 0:
                product = x * rates[goal, m, 0] + y * rates[goal, m, 1] + z * rates[goal, m, 2]
                hessian[n, m] += square * product
                m = dofs[m]["above"]
            n = dofs[n]["above"]


@inner
def _advance(
    joints: np.ndarray,
    dofs: np.ndarray,
    pose: np.ndarray,
    step: np.ndarray,
    trial: np.ndarray,
    hessian: np.ndarray,
    gradient: np.ndarray,
) -> tuple[float, bool]:
    """Take `step` from `pose` to `trial`, inside the limits.

    Returns the longest move, and whether a limit cut one short. The equations then gain a stiff
    spring that holds that joint on its limit, so that solving again has the others make up for it.
    """
    scale, longest, held, first = 1.0, 0.0, False, 0
    for n in range(len(dofs)):
        if dofs[n]["row"] < len(joints) and abs(step[n]) * scale > MAX_TURN:
            scale = MAX_TURN / abs(step[n])
    while first < len(dofs):
        row, end, way = dofs[first]["row"], first, (0.0, 0.0, 0.0)
        while end < len(dofs) and dofs[end]["row"] == row:
            way = mix(way, 1.0, vector(dofs[end]["axis"]), step[end] * scale)
            end += 1
        _move(pose, row, way, 1.0, trial)
        longest = max(longest, math.sqrt(dot(way, way)))
        if row < len(joints):
            q, past = clamp(joints, row, quaternion(trial[row]))
            trial[row, 0], trial[row, 1], trial[row, 2], trial[row, 3] = q
            if past:
                allowed = _difference(pose, trial, row)
                back = mix(allowed, 1.0, way, -1.0)
                square = dot(back, back)
                if square > 1e-8:
                    held, spring = True, 100 / square
                    for n in range(first, end):
                        part = spring * dot(back, vector(dofs[n]["axis"]))
                        gradient[n] += part * dot(back, allowed)
                        for m in range(first, n + 1):
                            hessian[n, m] += part * dot(back, vector(dofs[m]["axis"]))
        first = end
    return longest, held


@entry
def descend(
    joints: np.ndarray,
    goals: np.ndarray,
    all_dofs: np.ndarray,
    stages: np.ndarray,
    all_tips: np.ndarray,
    idle: np.ndarray,
    all_targets: np.ndarray,
    all_weights: np.ndarray,
    guesses: np.ndarray,
    springs: np.ndarray,
    start: np.ndarray,
    started: bool,
    warm: bool,
    selective: bool,
    tolerance: float,
    max_iterations: int,
    poses: np.ndarray,
    errors: np.ndarray,
    work: np.ndarray,
    rates: np.ndarray,
    lines: np.ndarray,
    scratch: np.ndarray,
    world: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Fill `poses` and `errors`; the arrays after them are work arrays.

    Stage s moves `all_dofs[stages[s]:stages[s + 1]]`. `springs` [2, J + 1] are the pulls toward
    the guess and toward the frame before, which add up to one pull toward an anchor between them.
    """
    hessian, trial, anchor = work[2], scratch[0], scratch[1]
    gradient, step, deviations, pulls = lines[0], lines[1], lines[2], lines[3]
    for frame in range(len(poses)):
        pose, targets, weights = poses[frame], all_targets[frame], all_weights[frame]
        guess = guesses[min(frame, len(guesses) - 1)]
        before, follows = (poses[frame - 1] if frame else start), started or frame > 0
        for row in range(len(pose)):
            steady = springs[1, row] * springs[1, row] if follows else 0.0
            both = springs[0, row] * springs[0, row] + steady
            pulls[row] = math.sqrt(both)
            share = steady / both if steady > 0 and not idle[row] else 0.0
            _move(guess, row, _difference(guess, before, row), share, anchor)
            source = before if warm and follows and not idle[row] else guess
            q = quaternion(source[row])
            if row < len(joints):
                size = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
                q = clamp(joints, row, (q[0] / size, q[1] / size, q[2] / size, q[3] / size))[0]
            pose[row, 0], pose[row, 1], pose[row, 2], pose[row, 3] = q

        for stage in range(len(all_tips)):
            dofs, tips = all_dofs[stages[stage] : stages[stage + 1]], all_tips[stage]
            damping, bound, cost, longest = _FIRST_DAMPING, MAX_TURN, math.inf, math.inf
            _copy(pose, trial)
            for iteration in range(max_iterations + 1):
                forward(joints, trial, world)
                measure(goals, targets, world, residuals)
                new_cost, last_row, way = 0.0, -1, (0.0, 0.0, 0.0)
                for goal in range(len(goals)):
                    if tips[goal] >= 0:
                        residual = vector(residuals[goal])
                        new_cost += weights[goal] * weights[goal] * dot(residual, residual)
                for n in range(len(dofs)):
                    row = dofs[n]["row"]
                    if row != last_row:
                        last_row, way = row, _difference(trial, anchor, row)
                    deviations[n] = dot(way, vector(dofs[n]["axis"]))
                    new_cost += pulls[row] * pulls[row] * deviations[n] * deviations[n]

                if new_cost < cost:
                    _copy(trial, pose)
                    gain, swung = (cost - new_cost) / (new_cost + 1e-30), longest > _SWING
                    if longest < tolerance or (gain < _MIN_GAIN and not swung):
                        break
                    if gain < _POOR_GAIN and swung:
                        damping, bound = max(damping * 4, 0.05 * new_cost), min(bound, longest) / 2
                    elif iteration:
                        damping, bound = damping / 4 + 1e-10, min(bound * 2, MAX_TURN)
                    cost = new_cost
                    differentiate(goals, dofs, tips, world, rates)
                    _linearise(
                        goals, dofs, tips, weights, residuals, rates, pulls, deviations,
                        work[3], lines[4],
                    )  # fmt: skip
                elif longest < tolerance:
                    break
                else:
                    damping, bound = max(damping * 8, 1e-4, 0.02 * cost), min(bound, longest) / 3
                if iteration == max_iterations:
                    break

                for n in range(len(dofs)):
                    gradient[n] = lines[4, n]
                    for m in range(n + 1):
                        hessian[n, m] = work[3, n, m]
                for _ in range(_LIMIT_PASSES):
                    if selective:
                        selectively_damped(
                            dofs, tips, rates, weights, pulls, hessian, gradient, bound,
                            work, step,
                        )  # fmt: skip
                    else:
                        damped(dofs, hessian, gradient, damping, work[0], step)
                    longest, held = _advance(joints, dofs, pose, step, trial, hessian, gradient)
                    if not held:
                        break

        forward(joints, pose, world)
        measure(goals, targets, world, residuals)
        for goal in range(len(goals)):
            errors[frame, goal] = math.sqrt(dot(vector(residuals[goal]), vector(residuals[goal])))
