"""How many newcomers the service can take, judged by how long its plans take.

A user's load shows in the measurements about a second after they arrive. So the service admits in
each second only as many as it has room for even if they all come at once: many while plans are
quick, fewer as plans slow down, and none once they reach the limit. No count of cores enters, so
the rule holds for any model, on one machine or a cluster.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

PLANS_PER_USER = 2.0
"""A second, while the user steers."""
WINDOW_SECONDS = 1.0
"""Over which plans are measured, and newcomers counted."""
FEW_USERS, MOST_ASSURED = 4, 16
"""So many users are admitted however slow plans are: the more, the quicker a lone plan is."""

_MIN_PLANS = 5  # in a window, for their times to count
_QUANTILE = 0.9
# A peak fades slowly near the limit, so that one lucky second lets no crowd in, and else quickly.
_BUSY_HALFLIFE, _CALM_HALFLIFE = 12.0, 0.5  # s
_MAX_PEAK = 1.2  # times the limit, so that a brief stall is soon forgotten
# While plans take half the limit, a window admits so many for each lone plan that fits into the
# limit, and so many for each user.
_STEP_PER_LONE_PLAN, _STEP_PER_USER = 0.6, 0.15
# A crowd at the door takes up every dip in the plans' times, so the limit is lower while it waits.
# Near a full CPU, quick plans slow down most steeply, so it is a few lone plans, within two shares.
_CROWD_REFUSALS, _CROWD_REFUSALS_PER_USER = 3, 0.05
_CROWDED_LONE_PLANS, _CROWDED_SHARES = 3, (0.3, 0.7)


class _Report(NamedTuple):
    at: float
    plan_seconds: Sequence[float]
    refused: int


class Capacity:
    """The service is full when a tenth of its plans take longer than `busy_seconds`.

    Times called `now` are seconds on any one steady clock.
    """

    def __init__(self, busy_seconds: float) -> None:
        self._busy_seconds = busy_seconds
        self._quickest = math.inf
        self._recent: deque[_Report] = deque()
        self._peak, self._peak_at, self._halflife = 0.0, 0.0, _CALM_HALFLIFE
        self._crowded_until = -math.inf

    def record_quickest(self, seconds: float) -> None:
        """Note the time of one plan by the networks. The least is what a lone plan takes."""
        self._quickest = min(self._quickest, seconds)

    def record(self, plan_seconds: Sequence[float], now: float, refused: int = 0) -> None:
        """Note the times of plans that were just answered, and how many newcomers were refused."""
        self._recent.append(_Report(now, plan_seconds, refused))
        recent = sorted(self._window(now))
        crowd = _CROWD_REFUSALS + _CROWD_REFUSALS_PER_USER * _users(recent)
        if sum(report.refused for report in self._recent) >= crowd:
            self._crowded_until = now + 3 * WINDOW_SECONDS  # until they have tried again
        slow = recent[int(_QUANTILE * len(recent))] if len(recent) >= _MIN_PLANS else 0.0
        self._peak = max(min(slow, _MAX_PEAK * self._busy_seconds), self._decayed_peak(now))
        self._peak_at = now
        self._halflife = _BUSY_HALFLIFE if slow > self._limit(now) / 2 else _CALM_HALFLIFE

    def allowance(self, awake: int, now: float) -> int:
        """How many newcomers may arrive within one window, beside `awake` sessions."""
        users = min(awake, _users(self._window(now)))
        lone = self._quickest if self._quickest < math.inf else self._busy_seconds / 8
        lone_plans = self._busy_seconds / lone
        headroom = self._limit(now) / max(self._decayed_peak(now), lone) - 1
        step = _STEP_PER_LONE_PLAN * lone_plans + _STEP_PER_USER * users
        assured = min(max(1.5 * lone_plans, FEW_USERS), MOST_ASSURED)
        return max(math.ceil(headroom * step), int(assured - users), 0)

    def _limit(self, now: float) -> float:
        if now >= self._crowded_until:
            return self._busy_seconds
        lowest, highest = (share * self._busy_seconds for share in _CROWDED_SHARES)
        return min(max(_CROWDED_LONE_PLANS * self._quickest, lowest), highest)

    def _window(self, now: float) -> list[float]:
        while self._recent and self._recent[0].at <= now - WINDOW_SECONDS:
            self._recent.popleft()
        return [seconds for report in self._recent for seconds in report.plan_seconds]

    def _decayed_peak(self, now: float) -> float:
        return self._peak * 0.5 ** ((now - self._peak_at) / self._halflife)


def _users(plans_in_window: Sequence[float]) -> float:
    return len(plans_in_window) / WINDOW_SECONDS / PLANS_PER_USER
