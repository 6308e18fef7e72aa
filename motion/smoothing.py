"""Kimodo's smoother: the path of least acceleration that stays within a margin of a signal.

Signals are [..., F, D]. A margin is a radius, given once, for each frame [F] or for each frame of
each signal [..., F]: 0 pins the frame, and a negative one leaves it free.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError
from .geometry.rotations import normalize

ROOT_MARGIN = 0.06  # m


def smooth_root(
    root_translation: np.ndarray, *, margin: ArrayLike = ROOT_MARGIN, upstream: bool = False
) -> np.ndarray:
    """Root positions [..., F, 3] with x and z smoothed within `margin` metres. Heights are kept."""
    smooth = np.array(root_translation, np.float64)
    if smooth.shape[-1:] != (3,):
        raise InputError(f"Expected root positions [..., frames, 3], not {list(smooth.shape)}.")
    smooth[..., ::2] = smooth_signal(smooth[..., ::2], margin, upstream=upstream)
    return smooth


def smooth_signal(
    signal: np.ndarray,
    margins: ArrayLike,
    *,
    position_weight: float = 0.0,
    relaxation: float = 1.8,
    iterations: int = 500,
    unit_length: bool = False,
    upstream: bool = False,
) -> np.ndarray:
    """Smooth from coarse to fine with `refine`: every 2ⁿth frame first, and all frames last.

    The result keeps every margin. With `upstream` it is Kimodo's instead, which runs half a frame
    ahead and so can leave its margins and pins by centimetres. Raises `InputError` for NaN or
    shapes that do not fit.
    """
    signal, margins = _checked(signal, margins)
    frames = signal.shape[-2]
    smooth = np.broadcast_to(signal.mean(-2, keepdims=True), signal.shape).copy()
    for level in range(max(frames.bit_length() - 5, 1), -1, -1):
        stride = 2**level
        coarse = refine(
            signal[..., ::stride, :],
            margins[..., ::stride],
            smooth[..., ::stride, :],
            position_weight=position_weight,
            relaxation=relaxation,
            iterations=iterations,
            unit_length=unit_length,
        )
        smooth[..., ::stride, :] = coarse
        if stride > 1:
            between = smooth[..., stride // 2 :: stride, :]
            between[...] = _halfway(coarse)[..., : between.shape[-2], :]
    if upstream:
        smooth[..., -1, :] = _halfway(smooth)[..., -1, :]
        smooth[..., :-1, :] = _halfway(smooth)[..., :-1, :]
        return smooth
    return _nearest_allowed(smooth, signal, margins, unit_length)


def refine(
    signal: np.ndarray,
    margins: ArrayLike,
    start: np.ndarray | None = None,
    *,
    position_weight: float = 0.0,
    relaxation: float = 1.0,
    iterations: int = 100,
    unit_length: bool = False,
    loop: bool = False,
) -> np.ndarray:
    """Steps of ADMM from `start` (by default the signal). They near the margins as they converge.

    The cost is the squared second differences plus `position_weight` times the squared distance
    from the signal. `unit_length` draws each frame to the unit sphere, as for (cos, sin) headings;
    `loop` makes the first frame follow the last.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    signal, margins = _checked(signal, margins)
    start = signal if start is None else np.asarray(start, np.float64)
    if start.shape != signal.shape or not np.isfinite(start).all():
        raise InputError(
            f"start must be finite numbers of the signal's shape, {list(signal.shape)}."
        )
    if not (0 <= position_weight < np.inf and 0 < relaxation < 2 and iterations >= 0):
        raise InputError(
            "position_weight and iterations cannot be negative, and relaxation is between 0 and 2."
        )
    frames = signal.shape[-2]
    if frames < 3 or signal.size == 0:  # no acceleration to lessen
        return signal.copy()

    middles = np.arange(frames) if loop else np.arange(1, frames - 1)
    identity = sparse.csr_array(sparse.eye_array(frames))
    second = (
        identity[(middles - 1) % frames] - 2 * identity[middles] + identity[(middles + 1) % frames]
    )
    cost = second.T @ second + position_weight * identity
    step = 0.25 * np.sqrt(cost.diagonal().max())
    solve = splu((cost + step * identity).tocsc(), permc_spec="NATURAL").solve

    # With the frames last in memory, every coordinate of every signal is a column for the solver.
    signal, smooth = signal.mT.copy().mT, start.mT.copy().mT
    pull, dual = position_weight * signal, np.zeros_like(signal)
    for _ in range(iterations):
        allowed = _nearest_allowed(smooth + dual, signal, margins, unit_length)
        dual += relaxation * (smooth - allowed)
        wanted = (pull + step * (allowed - dual)).mT
        smooth = solve(wanted.reshape(-1, frames).T).T.reshape(wanted.shape).mT
    return np.ascontiguousarray(smooth)


def _checked(signal: np.ndarray, margins: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    signal, radii = np.asarray(signal, np.float64), np.asarray(margins, np.float64)
    if signal.ndim < 2 or 0 in signal.shape[-2:]:
        raise InputError(f"A signal has shape [..., frames, values], not {list(signal.shape)}.")
    if not np.isfinite(signal).all() or np.isnan(radii).any():
        raise InputError("The signal must be finite, and no margin can be NaN.")
    try:
        return signal, np.broadcast_to(np.where(radii < 0, np.inf, radii), signal.shape[:-1])
    except ValueError:
        raise InputError(
            f"Margins of shape {list(radii.shape)} do not fit a signal of {list(signal.shape)}."
        ) from None


def _nearest_allowed(
    values: np.ndarray, signal: np.ndarray, margins: np.ndarray, unit_length: bool
) -> np.ndarray:
    away = values - signal
    distance = np.maximum(np.sqrt((away * away).sum(-1)), 1e-300)
    allowed = signal + away * (np.minimum(margins, distance) / distance)[..., None]
    return normalize(allowed) if unit_length else allowed


def _halfway(values: np.ndarray) -> np.ndarray:
    """The values half a frame later. The last one is extrapolated."""
    if values.shape[-2] == 1:
        return values
    steps = np.diff(values, axis=-2)
    return values + np.concatenate([steps, steps[..., -1:, :]], axis=-2) / 2
