"""Training batches: requests to the networks, each with its ground-truth motion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...inference import FRAMES_PER_TOKEN, Arrays, join
from ...motion import features, g1
from ...motion.features import DUAL
from ...motion.statistics import Statistics
from ...planner import REPLAN_FRAMES, Command
from ...planner.neural import frames_of, place_frames
from ...styles import DEFAULT_DURATIONS, IDLE, KEY_FRAMES, Style, StyleLibrary

STEERED_TOKENS = DEFAULT_DURATIONS[-1]
"""The length that the model learns to choose for a command."""

_KEYS = np.r_[:KEY_FRAMES, -KEY_FRAMES:0]
_IS_CONTEXT = _KEYS >= 0


@dataclass(frozen=True)
class Batch:
    """B windows of one length."""

    request: Arrays
    qpos: np.ndarray
    """[B, F, 36], from above the origin with heading 0."""
    weights: np.ndarray
    """[B, F] how much each frame matters."""
    best_tokens: np.ndarray
    """[B] the length to choose when the request leaves it open."""
    keyed: np.ndarray
    """[B, 4] which of the last four frames are poses that must be hit."""

    @property
    def tokens(self) -> int:
        """The windows' length in tokens."""
        return self.qpos.shape[1] // FRAMES_PER_TOKEN

    def __add__(self, other: Self) -> Self:
        arrays = zip(list(vars(self).values())[1:], list(vars(other).values())[1:], strict=True)
        return type(self)(join([self.request, other.request]), *map(np.concatenate, arrays))


def steered_windows(qpos: np.ndarray, commands: Sequence[Command], key_frames: np.ndarray) -> Batch:
    """Make a batch from the controller's requests for the first four frames of `qpos` [B, F, 36].

    Each command's style is `idle` or `walk`; its key poses are `key_frames` [B, 4, 36].
    """
    count, frames = qpos.shape[:2]
    rows = key_frames.reshape(-1, g1.QPOS_WIDTH)
    # A style's last window is never picked, hence the frame to spare.
    walk = Style.from_qpos("walk", [np.concatenate([rows, rows[-1:]])], speed=1.0)
    styles = StyleLibrary([walk, replace(walk, name=IDLE)])
    placed = place_frames(qpos[:, :KEY_FRAMES], commands, range(0, len(rows), KEY_FRAMES), styles)

    # A moving robot plans again long before the end; a stop is played out, and its end is held.
    idle = np.array([[command.is_idle] for command in commands])
    frame, seam, played = np.arange(frames), (KEY_FRAMES - 1, KEY_FRAMES + 1), REPLAN_FRAMES + 5
    moving = np.interp(frame, [*seam, played, played + 7], [1.8, 1.0, 1.0, 0.15])
    stopping = np.interp(frame, [*seam, frames - 10, frames - 1], [1.8, 1.0, 1.0, 1.6])
    return Batch(
        placed.request(),
        g1.placed(qpos, (0.0, 0.0), 0.0),
        np.where(idle, stopping, moving),
        np.full(count, STEERED_TOKENS),
        np.zeros((count, KEY_FRAMES), bool),
    )


def inbetween_windows(rng: np.random.Generator, qpos: np.ndarray) -> Batch:
    """Make a batch that asks for `qpos` [B, F, 36] from its ends, with some inputs masked."""
    count, frames = qpos.shape[:2]
    qpos = g1.placed(qpos, (0.0, 0.0), 0.0)

    def sometimes(share: float) -> np.ndarray:
        return rng.random((count, 1)) < share

    targets = rng.choice([1, 2, 3, 4], (count, 1), p=[0.25, 0.04, 0.04, 0.67])
    given = -targets <= _KEYS
    request = frames_of(qpos[:, _KEYS]).request(
        has_global_root=given,
        has_local_root=given & (_IS_CONTEXT | (targets > 1) & ~sometimes(0.1)),
        has_poses=given & (_IS_CONTEXT | ~sometimes(0.1)),
    )
    weights = np.full((count, frames), 0.4)
    weights[:, _KEYS] = np.where(_IS_CONTEXT, 1.0, 1.5)
    tokens = np.full(count, frames // FRAMES_PER_TOKEN)
    return Batch(request, qpos, weights, tokens, request["has_poses"][:, KEY_FRAMES:])


def feature_statistics(batches: Sequence[Batch]) -> Statistics:
    """Compute the `DUAL` features' statistics, with floors so that near-constant columns are not
    magnified.
    """
    windows = (features.dual_features(*g1.forward_kinematics(batch.qpos)) for batch in batches)
    rows = np.concatenate([window.reshape(-1, DUAL.width) for window in windows])
    floor = np.full(DUAL.width, 0.05)
    rotations = DUAL.view(floor, "rotations_6d")
    rotations[:] = 0.15
    rotations[g1.TIPS] = 1.0  # constant in motion, but the controller turns them in a request
    return Statistics(rows.mean(0), np.maximum(rows.std(0), floor))
