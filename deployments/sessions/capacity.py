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
FEW_USERS, MOST_ASSURED = 4, 16
"""So many users are admitted however slow plans are: the more, the quicker a lone plan is."""

_MIN_PLANS = 15  # in a window, for their times to count
_QUANTILE = 0.9
# A peak fades slowly near the limit, so that one lucky second lets no crowd in, and else quickly.
_BUSY_HALFLIFE, _CALM_HALFLIFE = 12.0, 0.5  # s
_MAX_PEAK = 1.2  # times the limit, so that a brief stall is forgotten in three seconds at most
_BASE_STEP, _STEP_PER_USER = 6.0, 0.15  # newcomers in a window, while plans take half the limit


class Capacity:
    """The service is full when a tenth of its plans take longer than `busy_seconds`.

    Times called `now` are seconds on any one steady clock.
    """

    def __init__(self, busy_seconds: float) -> None:
        self._busy_seconds = busy_seconds
        self._quickest = math.inf
        self._recent: deque[tuple[float, Sequence[float]]] = deque()
        self._peak, self._peak_at, self._halflife = 0.0, 0.0, _CALM_HALFLIFE

    def record_quickest(self, seconds: float) -> None:
        """Note the time of one plan by the networks. The least is what a lone plan takes."""
        self._quickest = min(self._quickest, seconds)

    def record(self, plan_seconds: Sequence[float], now: float) -> None:
        """Note the times of plans that were just answered."""
        self._recent.append((now, plan_seconds))
        recent = sorted(self._window(now))
        slow = recent[int(_QUANTILE * len(recent))] if len(recent) >= _MIN_PLANS else 0.0
        self._peak = max(min(slow, _MAX_PEAK * self._busy_seconds), self._decayed_peak(now))
        self._peak_at = now
        self._halflife = _BUSY_HALFLIFE if slow > self._busy_seconds / 2 else _CALM_HALFLIFE

    def allowance(self, awake: int, now: float) -> int:
        """How many newcomers may arrive within one window, beside `awake` sessions."""
        users = min(awake, len(self._window(now)) / WINDOW_SECONDS / PLANS_PER_USER)
        lone = self._quickest if self._quickest < math.inf else self._busy_seconds / 8
        headroom = self._busy_seconds / max(self._decayed_peak(now), lone) - 1
        assured = min(max(1.5 * self._busy_seconds / lone, FEW_USERS), MOST_ASSURED)
        return max(
            math.ceil(headroom * (_BASE_STEP + _STEP_PER_USER * users)), int(assured - users), 0
        )

    def _window(self, now: float) -> list[float]:
        while self._recent and self._recent[0][0] <= now - WINDOW_SECONDS:
            self._recent.popleft()
        return [seconds for _, report in self._recent for seconds in report]

    def _decayed_peak(self, now: float) -> float:
        return self._peak * 0.5 ** ((now - self._peak_at) / self._halflife)
