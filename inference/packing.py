"""Where each plan's tokens and frames are when a batch's plans lie end to end in one matrix.

Nothing is padded, so a product with weights costs only the tokens that are really there. These
indices tell attention and convolutions where one plan ends and the next begins.
"""

from functools import lru_cache

import numpy as np

from ..styles import KEY_FRAMES
from .architecture import FRAMES_PER_TOKEN, MIN_TOKENS, REQUEST_FRAMES

Arrays = dict[str, np.ndarray]

_NO_LIMIT = 2**20


def positions(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of `lengths` laid end to end, return each row's run and its index in that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


@lru_cache(maxsize=64)
def indices(tokens: tuple[int, ...], prefix: int) -> Arrays:
    """Compute a graph's index inputs for plans of `tokens` tokens each.

    A transformer's matrix holds `prefix` rows for each plan, followed by all tokens.
    """
    counts = np.array(tokens, np.int64)
    _, slot = positions(counts)
    return {
        "duration": counts - MIN_TOKENS,
        "token_duration": np.repeat(counts - MIN_TOKENS, counts),
        "token_slot": slot,
        **_frame_indices(FRAMES_PER_TOKEN * counts),
        **_sequence_indices(counts, prefix),
    }


def _frame_indices(frames: np.ndarray) -> Arrays:
    plan, before = positions(frames)
    after = frames[plan] - 1 - before
    key = np.where(after < KEY_FRAMES, REQUEST_FRAMES - 1 - after, before)
    is_key = (before < KEY_FRAMES) | (after < KEY_FRAMES)
    return {
        # How far a convolution's left, middle and right tap may reach from each frame.
        "frame_margins": np.stack([before, np.full_like(before, _NO_LIMIT), after], axis=-1),
        # Which of the batch's request frames belongs to each frame, if any does.
        "frame_key": REQUEST_FRAMES * plan + key * is_key,
        "frame_is_key": is_key[:, None],
    }


def _sequence_indices(counts: np.ndarray, prefix: int) -> Arrays:
    """Compute indices that gather rows into padded sequences for attention, and scatter back."""
    plan, place = np.arange(len(counts))[:, None], np.arange(prefix + counts.max())
    real = place < prefix + counts[:, None]
    first_token = prefix * len(counts) + (np.cumsum(counts) - counts)[:, None]
    token = np.minimum(place - prefix, counts[:, None] - 1)  # padding repeats the plan's own row
    rows = np.where(place < prefix, prefix * plan + place, first_token + token)
    back = np.empty(real.sum(), np.int64)
    back[rows[real]] = np.flatnonzero(real)
    bias = np.where(real, 0, -np.inf).astype(np.float32)[:, None, None, :]
    return {"sequence_rows": rows, "sequence_bias": bias, "sequence_back": back}
