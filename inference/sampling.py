"""Choosing codes from logits, with random numbers that are the same on every machine."""

import numpy as np

SEEDS = 2**64
"""A seed, or a random state, is a whole number below this."""
STEP = 0x9E3779B97F4A7C15
"""What SplitMix64 adds to its state for each draw."""


def splitmix64(states: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return draw number `draws` (from 0) of the SplitMix64 streams at `states`, as uint64."""
    z = states + (draws.astype(np.uint64) + np.uint64(1)) * np.uint64(STEP)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def uniform(states: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Numbers in [0, 1) from the top 24 bits of each draw."""
    return (splitmix64(states, draws) >> np.uint64(40)) / 2**24


def gumbel(uniforms: np.ndarray) -> np.ndarray:
    """Turn uniform numbers into Gumbel noise: argmax(logits + noise) samples the softmax."""
    return -np.log(np.maximum(-np.log(np.maximum(uniforms, 1e-20)), 1e-20))
