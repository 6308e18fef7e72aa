"""The smallest smooth correction that clears a motion.

Each pass finds the contacts of the corrected poses, linearises them, and solves that quadratic
program by projected Gauss-Seidel on its multipliers. A multiplier adds a smooth bump of limited
width to the correction, so the correction is smooth, begins before the contact does, and is exactly
zero far from one.

The bumps of a foot's place and heading run on the foot's own clock, which stands still while the
foot is planted. A planted foot may therefore be set down elsewhere, but cannot slide.
"""

import numpy as np

from .constraints import MAX_CONTACTS, SHAPES, find_contacts, linearise
from .geometry import LINK_COUNT, place_links
from .jit import entry, inner
from .posing import LEG, LIFT, WIDTH, WORKSPACE_ROWS, apply_correction

_FOOT = [0.1, 0.1, 0.1, 0.25, 0.3, 0.4]
_ARM = [0.8, 1.0, 1.0, 0.7, 0.3, 0.5, 0.5]
_MOBILITY = np.array([*_FOOT, *_FOOT, 0.15, 0.15, 0.2, *_ARM, *_ARM, 0.1])
"""[30] how readily each part of the correction gives way, in metres or radians."""
_SECONDS = np.array([0.3] * 2 * LEG + [0.57] * 17 + [0.3])
"""[30] how far a bump reaches to either side."""
_LEVERS = np.array(
    [1, 1, 1, 0.2, 0.2, 0.2] * 2 + [0.6] * 3 + [0.5, 0.5, 0.35, 0.35, 0.1, 0.2, 0.2] * 2 + [1]
)
"""[30] about the furthest that a unit of each part moves any link, in metres."""
CLOCKS = np.array([1, 1, 0, 0, 0, 1, 2, 2, 0, 0, 0, 2] + [0] * 18)
"""[30] whose clock each part runs on: the motion's, the left foot's or the right foot's."""

_PLANTED_MOBILITY = 0.4  # of a free foot's
_LIFT_OFF_SECONDS = 0.15  # for a foot to become free
_COMPLIANCE = 1e-3  # m²; constraints that contradict each other end in a compromise
_MAX_DEPTH = 0.07  # m that one pass tries to remove
_SWEEPS = 12
_SETTLED = 5e-4  # m; a sweep that moves no contact further is the last
_RELAXATION = 0.8  # of the correction, which a relaxed pass keeps


@entry
def clear(
    qpos: np.ndarray,
    planted: np.ndarray,
    freedom: np.ndarray,
    fps: float,
    tolerance: float,
    passes: int,
    relaxed_passes: int,
    corrections: np.ndarray,
    cleared: np.ndarray,
) -> None:
    """Fill `cleared` [F, 36] with `qpos` corrected until nothing is deeper than `tolerance`.

    `planted` is [F, 2], and `freedom` [F] scales each frame's mobility. `corrections` [30, F],
    by each part's clock, is where the search starts, and is left holding its result. The first
    `relaxed_passes` shrink it, which takes back what earlier passes overdid.
    """
    frames = len(qpos)
    ticks, carried, mobility = _schedule(planted, freedom, fps)
    capacity = 8 * frames + MAX_CONTACTS
    gradients, bounds = np.empty((capacity, WIDTH)), np.empty(capacity)
    row_frames = np.empty(capacity, np.int64)
    world, placed = np.empty((LINK_COUNT, 7)), np.empty((len(SHAPES), 7))
    contacts, workspace = np.empty((MAX_CONTACTS, 3)), np.empty((WORKSPACE_ROWS, LEG))
    grounded = np.zeros(frames, np.bool_)
    excess, applied = np.empty(LIFT), np.zeros((frames, WIDTH))
    slack = np.full(frames, -1.0)  # how far each pose can move before it must be searched again

    for number in range(passes + 1):
        rows = 0
        for frame in range(frames):
            correction, moved = applied[frame], 0.0
            for part in range(WIDTH):
                value = corrections[part, ticks[frame, CLOCKS[part]]]
                moved += abs(value - correction[part]) * _LEVERS[part]
                correction[part] = value
            slack[frame] -= moved
            if slack[frame] >= 0 and moved == 0:
                continue
            apply_correction(
                qpos[frame], correction, carried[frame], cleared[frame], excess, world, workspace
            )
            if slack[frame] >= 0 or number == passes or freedom[frame] == 0:
                continue
            place_links(cleared[frame], 1, LINK_COUNT, world)
            count, deepest, down = find_contacts(world, excess, grounded[frame], placed, contacts)
            grounded[frame] |= down and number == 0
            slack[frame] = tolerance - deepest
            if slack[frame] >= 0 or rows + count > capacity:
                continue
            own = gradients[rows : rows + count]
            linearise(world, excess, placed, contacts, carried[frame], own, workspace)
            for index in range(count):
                depth = contacts[index, 0]  # aiming a little beyond it saves passes
                bound = min(depth + min(max(depth, 0.0), tolerance / 2), _MAX_DEPTH)
                for part in range(WIDTH):
                    bound += own[index, part] * correction[part]
                bounds[rows + index], row_frames[rows + index] = bound, frame
            rows += count
        relax = number < relaxed_passes
        if rows == 0 and not (relax and number):
            return
        if relax:
            for part in range(WIDTH):
                for tick in range(frames):
                    corrections[part, tick] *= _RELAXATION
        # Narrower bumps clear what wide ones could not, such as a limb darting through another.
        bumps, reaches = _bumps(fps * min(max(1.2 - 1.5 * number / passes, 0.25), 1.0))
        _project(gradients[:rows], bounds, row_frames, ticks, mobility, bumps, reaches, corrections)


@inner
def _schedule(
    planted: np.ndarray, freedom: np.ndarray, fps: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three clocks [F, 3], how free each foot is [F, 2], and mobilities [30, F] by clock."""
    frames = len(planted)
    ticks, free = np.zeros((frames, 3), np.int64), np.empty((frames, 2))
    step = 1 / (_LIFT_OFF_SECONDS * fps)
    for leg in range(2):
        level = 1.0
        for frame in range(frames):
            free[frame, leg] = level = 0.0 if planted[frame, leg] else min(level + step, 1.0)
            if frame:
                ticks[frame, 0] = frame
                ticks[frame, 1 + leg] = ticks[frame - 1, 1 + leg] + 1 - planted[frame - 1, leg]
        for frame in range(frames - 1, -1, -1):
            level = min(level + step, free[frame, leg])
            free[frame, leg] = level * level * (3 - 2 * level)

    mobility = np.zeros((WIDTH, frames))
    for part in range(WIDTH):
        last = -1
        for frame in range(frames):
            tick, value = ticks[frame, CLOCKS[part]], _MOBILITY[part] * freedom[frame]
            if part < 2 * LEG:
                value *= _PLANTED_MOBILITY + (1 - _PLANTED_MOBILITY) * free[frame, part // LEG]
            mobility[part, tick] = min(mobility[part, tick], value) if tick == last else value
            last = tick
    return ticks, free, mobility


@inner
def _bumps(fps: float) -> tuple[np.ndarray, np.ndarray]:
    """Each part's bump [30, W], and how many ticks [30] it reaches from its peak, which is at
    that index. It is Wendland's function: smooth, of limited width and positive definite."""
    bumps, reaches = np.empty((WIDTH, 2 * int(_SECONDS.max() * fps) + 1)), np.empty(WIDTH, np.int64)
    for part in range(WIDTH):
        reaches[part] = reach = int(_SECONDS[part] * fps)
        for tick in range(reach + 1):
            way = tick / (reach + 1)
            bumps[part, reach + tick] = bumps[part, reach - tick] = (1 - way) ** 4 * (4 * way + 1)
    return bumps, reaches


@inner
def _project(
    gradients: np.ndarray,
    bounds: np.ndarray,
    row_frames: np.ndarray,
    ticks: np.ndarray,
    mobility: np.ndarray,
    bumps: np.ndarray,
    reaches: np.ndarray,
    corrections: np.ndarray,
) -> None:
    """Add bumps to `corrections` until gradient · correction ≥ bound in every row."""
    rows, frames = len(gradients), len(ticks)
    multipliers, responses = np.zeros(rows), np.full(rows, _COMPLIANCE)
    parts, counts = np.empty((rows, WIDTH), np.uint8), np.zeros(rows, np.uint8)  # what a row moves
    for row in range(rows):
        for part in range(WIDTH):
            if gradients[row, part] != 0:
                tick = ticks[row_frames[row], CLOCKS[part]]
                responses[row] += (gradients[row, part] * mobility[part, tick]) ** 2
                parts[row, counts[row]] = part
                counts[row] += 1

    for sweep in range(_SWEEPS):
        largest = 0.0
        for index in range(rows):
            row = rows - 1 - index if sweep % 2 else index
            frame = row_frames[row]
            missing = bounds[row] - _COMPLIANCE * multipliers[row]
            for number in range(counts[row]):
                part = parts[row, number]
                missing -= gradients[row, part] * corrections[part, ticks[frame, CLOCKS[part]]]
            change = max(missing / responses[row], -multipliers[row])
            if change == 0:
                continue
            multipliers[row] += change
            largest = max(largest, abs(change) * responses[row])
            for number in range(counts[row]):
                part = parts[row, number]
                tick, reach = ticks[frame, CLOCKS[part]], reaches[part]
                height = change * gradients[row, part] * mobility[part, tick]
                start, end = max(tick - reach, 0), min(tick + reach + 1, frames)
                # Unsigned indices need no test for wrapping, so the loop is vectorised.
                at, skipped = np.uint64(start), np.uint64(start - tick + reach)
                for k in range(np.uint64(end - start)):
                    bump = height * bumps[part, skipped + k]
                    corrections[part, at + k] += bump * mobility[part, at + k]
        if largest < _SETTLED:
            return
