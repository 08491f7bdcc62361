"""Whether a force sensor is there, and whether its readings can be believed."""

import math

from grasp_planner.motion.status import Reason

_LARGEST = 1e6  # N or N·m; anything beyond is a broken reading


class SensorHealth:
    """A sensor is present from its first reading that says something: mock hardware sends zeros or NaN.

    With `has_dead_band`, zeros do say something. Times are in seconds.
    """

    def __init__(self, timeout: float, has_dead_band: bool) -> None:
        self._timeout, self._has_dead_band = timeout, has_dead_band
        self.is_present = self.is_blank = self._is_invalid = False
        self._last: list[float] = []
        self.heard_at, self._unchanged = -math.inf, 0.0

    def hear(self, numbers: list[float], now: float) -> bool:
        """Returns whether they are of use."""
        size = math.hypot(*numbers)
        self.heard_at, self._is_invalid = now, not size < _LARGEST
        self.is_blank = size == 0 and not self._has_dead_band
        if numbers != self._last or (size == 0 and self._has_dead_band):
            self._last, self._unchanged = numbers, 0.0
        self.is_present = self.is_present or not (self._is_invalid or self.is_blank)
        return self.is_present and not self._is_invalid

    def fault(self, joints_heard_at: float, moved_for: float) -> Reason | None:
        """`moved_for` is how long the arm has been commanded since the last call.

        Only then must a reading change. Silence counts only while joint states arrive.
        """
        self._unchanged += moved_for if self.heard_at > joints_heard_at - self._timeout / 2 else 0.0
        if joints_heard_at - self.heard_at > self._timeout:
            return Reason.STALE_WRENCH
        if self._is_invalid:
            return Reason.INVALID_WRENCH
        return Reason.FROZEN_WRENCH if self._unchanged > self._timeout else None
