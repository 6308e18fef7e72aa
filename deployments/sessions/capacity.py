"""How many newcomers the service can take, judged by how long its plans take.

A user's load shows in the measurements about a second after they arrive. So the service admits in
each second only as many as it has room for even if they all come at once: many while plans are
quick, fewer as plans slow down, and none once they reach the limit. No count of cores enters, so
the rule holds for any model, on one machine or a cluster.
"""

import math
from collections import deque
from collections.abc import Sequence

PLANS_PER_USER = 2.0
"""A second, while the user steers."""
WINDOW_SECONDS = 1.0
"""Over which plans are measured, and newcomers counted."""
FEW_USERS = 4
"""So many are admitted however slow plans are. With a quick model it is more."""

_MIN_PLANS = 15  # in a window, for their times to count
_QUANTILE = 0.9
_HALFLIFE_SECONDS = 12.0  # of a peak, so that one lucky second lets no crowd in
_MAX_PEAK = 1.2  # times the limit, so that a brief stall is forgotten in three seconds
_BASE_STEP, _STEP_PER_USER = 6.0, 0.15  # newcomers in a window, while plans take half the limit


class Capacity:
    """The service is full when a tenth of its plans take longer than `busy_seconds`.

    Times called `now` are seconds on any one steady clock.
    """

    def __init__(self, busy_seconds: float) -> None:
        self._busy_seconds = busy_seconds
        self._quickest = math.inf
        self._recent: deque[tuple[float, Sequence[float]]] = deque()
        self._peak = self._peak_at = 0.0

    def record_quickest(self, seconds: float) -> None:
        """Note the time of one plan by the networks. The least is what a lone plan takes."""
        self._quickest = min(self._quickest, seconds)

    def record(self, plan_seconds: Sequence[float], now: float) -> None:
        """Note the times of plans that were just answered."""
        self._recent.append((now, plan_seconds))
        if len(recent := self._window(now)) >= _MIN_PLANS:
            slow = min(sorted(recent)[int(_QUANTILE * len(recent))], _MAX_PEAK * self._busy_seconds)
            self._peak, self._peak_at = max(slow, self._decayed_peak(now)), now

    def allowance(self, awake: int, now: float) -> int:
        """How many newcomers may arrive within one window, beside `awake` sessions."""
        users = min(awake, len(self._window(now)) / WINDOW_SECONDS / PLANS_PER_USER)
        headroom = self._busy_seconds / max(self._decayed_peak(now), self._quickest) - 1
        assured = max(FEW_USERS, 1.5 * self._busy_seconds / self._quickest)
        return max(
            math.ceil(headroom * (_BASE_STEP + _STEP_PER_USER * users)), int(assured - users), 0
        )

    def _window(self, now: float) -> list[float]:
        while self._recent and self._recent[0][0] <= now - WINDOW_SECONDS:
            self._recent.popleft()
        return [seconds for _, report in self._recent for seconds in report]

    def _decayed_peak(self, now: float) -> float:
        return self._peak * 0.5 ** ((now - self._peak_at) / _HALFLIFE_SECONDS)
