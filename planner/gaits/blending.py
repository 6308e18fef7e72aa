"""Blending two styles by a weight: their key poses, their paces and their strides."""

from functools import lru_cache

import numpy as np

from ...core import InputError
from ...motion import g1
from ...motion.geometry import rotations
from ...motion.geometry.qpos_curves import difference, normalized
from ...styles import Stride, Style, StyleLibrary, plain_stride
from ..command import Command
from .cycle import PHASES, SAMPLES, Cycle, cycle_of, interpolated
from .limbs import ROLL


def style_of(command: Command, styles: StyleLibrary) -> Style:
    """The key poses and the pace that a command asks for. Raises `UnknownStyleError`."""
    first, second = styles[command.style], styles[command.blend or command.style]
    if command.is_idle or command.blend_share in (0, 1):
        return first if command.is_idle or not command.blend_share else second
    return _blended_style(first, second, command.blend_share)


def cycle_for(command: Command, styles: StyleLibrary) -> Cycle | None:
    """The cycle that a command asks for, or None if it names no gait.

    Raises `InputError` for an unknown style, or for two gaits that rest on different limbs.
    """
    if command.is_idle or command.blend_share in (0, 1):
        stride = style_of(command, styles).stride
        return None if stride is None else cycle_of(stride)
    first, second = styles[command.style], styles[command.blend or command.style]
    if first.stride is None and second.stride is None:
        return None
    return _blended_cycle(first, second, command.blend_share)


@lru_cache(maxsize=64)
def _blended_style(first: Style, second: Style, weight: float) -> Style:
    start, end = (
        g1.turned(each.qpos[each.window(0)], (0.0, 0.0), -each.headings[0].astype(float))
        for each in (first, second)
    )
    qpos = normalized(start + weight * difference(end, start))
    speed = first.speed + weight * (second.speed - first.speed)
    return Style.from_qpos("blend", [qpos], speed=speed, durations=first.durations)


@lru_cache(maxsize=64)
def _stride_or_plain(style: Style) -> Stride:
    return plain_stride(style) if style.stride is None else style.stride


@lru_cache(maxsize=64)
def _blended_cycle(first: Style, second: Style, weight: float) -> Cycle:
    """Each limb's two cycles are timed to land and lift together, so that it stays planted."""
    one, other = cycles = [cycle_of(_stride_or_plain(style)) for style in (first, second)]
    if one.limbs.links.tolist() != other.limbs.links.tolist():
        raise InputError(
            f"{first.name} and {second.name} cannot be blended: they rest on different limbs."
        )

    def mixed(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return ours + weight * (theirs - ours)

    stances = [one.stances, other.stances.copy()]
    stances[1][:, 0] -= np.round(other.stances[:, 0] - one.stances[:, 0])
    times = [_retimed(mixed(*stances), own) for own in stances]
    places = [_by_limb(cycle.places, at) for cycle, at in zip(cycles, times, strict=True)]
    leads = [
        _by_limb(c.leads, at) + at - PHASES[:, None] for c, at in zip(cycles, times, strict=True)
    ]
    planted = [_by_limb(1.0 * c.planted, at) > 0.5 for c, at in zip(cycles, times, strict=True)]
    turns = (places[1] - places[0])[..., ROLL:].mean(axis=0)
    places[1][..., ROLL:] += rotations.wrap_angle(turns) - turns
    bodies = [
        interpolated([c.body], at[:, :2].mean(axis=1, keepdims=True))[:, 0]
        for c, at in zip(cycles, times, strict=True)
    ]

    frames = 1 / mixed(*1 / np.array([one.frames, other.frames]))
    travel = frames * mixed(*np.array([cycle.travel / cycle.frames for cycle in cycles]))
    if abs(travel) < 0.25 * min(abs(one.travel), abs(other.travel)):  # they go opposite ways
        travel = (one if weight < 0.5 else other).travel
    body = bodies[0] + weight * difference(bodies[1], bodies[0])
    tables = mixed(*places), mixed(*leads), planted[0] & planted[1]
    return Cycle(float(frames), complex(travel), body, one.limbs, *tables)


def _retimed(stances: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The phases [S, L] at which to read limbs whose stances are `own` [L, 2], for them to be
    `stances` [L, 2]."""
    phases = np.empty((SAMPLES, len(own)))
    for limb, (wanted, given) in enumerate(zip(stances.cumsum(1), own.cumsum(1), strict=True)):
        phases[:, limb] = PHASES + np.interp(PHASES, wanted, given - wanted, period=1)
    return phases


def _by_limb(table: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """A `table` [S, L, ...] with each limb read at its own `phases` [S, L]."""
    return interpolated(table.swapaxes(0, 1), phases)
