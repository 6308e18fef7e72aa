"""Finding the zeros with which a motion was padded to the length of its batch."""

import numpy as np

from .options import ReadContext


def unpadded_frames(values: np.ndarray, reading: ReadContext) -> slice:
    """The frames of `values` [F, ...] between any zeros at its ends, which get a note."""
    held = np.flatnonzero(values.reshape(len(values), -1).any(axis=1))
    start, stop = (int(held[0]), int(held[-1]) + 1) if held.size else (0, len(values))
    for first, last in (0, start - 1), (stop, len(values) - 1):
        if first <= last:
            reading.note(
                f"frames {first} to {last} hold only zeros, as padding does; left them out"
            )
    return slice(start, stop)
