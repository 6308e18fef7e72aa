"""Who has the right of way, so that no stand-off lasts."""

import numpy as np

GIVING_WAY = 6.0
"""The `give` of one who waits or steps back for others. An ordinary walker's is 1."""

_PATIENCE = 3.0  # of being held up, after which a walker is stuck
_TURN_SECONDS = 2.5
_RETRY = 0.05  # less than `_PATIENCE`, with which one who has stepped back tries its way again


class RightOfWay:
    """The longer a walker is held up, the less it yields. Of those who are stuck even so, some
    are drawn to press on and the others to step back, in turns."""

    def __init__(self, walkers: int, seed: int) -> None:
        self.gives = np.ones(walkers)
        """How readily each one yields."""
        self._held_up, self._turn_left = np.zeros((2, walkers))
        self._random = np.random.default_rng(seed)

    def update(self, hindrance: np.ndarray, seconds: float) -> None:
        """Count `seconds` in which others cost each walker the share `hindrance` of its speed."""
        self._turn_left -= seconds
        is_free = self._turn_left <= 0
        self._held_up += seconds * (hindrance - 0.4) * (self.gives < GIVING_WAY)
        self._held_up = self._held_up.clip(0, _PATIENCE)
        self._held_up[is_free & (self.gives >= GIVING_WAY)] -= _RETRY
        self.gives[is_free] = np.exp(-self._held_up[is_free])
        stuck = np.flatnonzero(is_free & (self._held_up == _PATIENCE))
        self.gives[stuck] = self._random.choice([0.01, GIVING_WAY], len(stuck), p=[0.35, 0.65])
        self._turn_left[stuck] = _TURN_SECONDS * self._random.uniform(0.7, 1.3, len(stuck))
