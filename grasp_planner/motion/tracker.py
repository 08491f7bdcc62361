"""The feedback law that takes the tool along a move."""

import math
from collections import deque

import numpy as np

from grasp_planner.motion.move import Move, pose_error
from grasp_planner.spatial import Array

_GAIN = 6.0  # 1/s; stable with up to about 0.1 s of delay in the loop
_FREE_LAG = 0.01  # m behind at which the clock slows. At twice this it stops, and the pull grows no more.
_LEVER = 0.15  # m; an angle counts as the arc at this radius
_WEIGHTS = np.repeat([1.0, _LEVER], 3)
_LONGEST_HOLD = 0.1  # s for which the servo keeps a twist, by default
_LATE_TWIST = 0.06  # s between two twists that a landing allows for
_OVERRUN = 0.0003  # m past the end that it allows; with none it would never arrive


class Tracker:
    """Follows a move with its own velocity plus pose feedback.

    The move's clock slows as the tool falls behind, so an arm that is held back stays on the path.

    An arm that answers late is behind too, and pushing it would carry it past the end. So travel that was
    asked for in the last `max_delay`, and has not yet shown, counts as done.

    A move that `lands` ends at a surface. It goes no faster than it could stop from, if a twist came late.
    """

    def __init__(self, move: Move, period: float, *, max_delay: float = 0.0, lands: bool = False) -> None:
        self.move, self._period, self._max_delay, self._lands = move, period, max_delay, lands
        self.time = 0.0  # on the move's clock
        self.error = 0.0  # m, from where the tool should be
        self._span = pose_error(move.X_WA, move.X_WB)
        self._length = float(np.linalg.norm(_WEIGHTS * self._span))
        self._direction = self._span / (self._length or 1.0)
        self._clock_rate = self._speed = self._travelled = self._pending = 0.0
        self._recently_due: deque[tuple[float, float]] = deque()  # when, and how far along
        self._stepped_at: float | None = None

    @property
    def at_end(self) -> bool:
        """Whether the move's clock has run out. The tool may still be behind."""
        return self.time >= self.move.duration

    def step(self, X_WG: Array, now: float) -> Array:
        """The twist `V_WG_W` to hold until the next step."""
        held = 0.0 if self._stepped_at is None else min(max(now - self._stepped_at, 0.0), _LONGEST_HOLD)
        self._stepped_at = now
        self.time += self._clock_rate * held
        offset = pose_error(X_WG, self.move.pose(self.time))
        self.error = _size(offset)
        self._account(self._along(offset), held, now)
        offset -= self._pending * self._direction

        lag = _size(offset) / _FREE_LAG
        self._clock_rate = min(max(2.0 - lag, 0.0), 1.0)
        twist = self._clock_rate * self.move.velocity(self.time + self._clock_rate * self._period / 2)
        twist += _GAIN * offset / max(lag / 2, 1.0)
        self._speed = self._along(twist)
        if self._lands and self._speed > (safe := self._landing_speed()):
            twist -= (self._speed - safe) * self._direction
            self._clock_rate, self._speed = self._clock_rate * safe / self._speed, safe
        return twist

    def _account(self, behind: float, held: float, now: float) -> None:
        """Keep count of the travel that was asked for and has not yet shown."""
        due = self.move.share(self.time) * self._length
        self._recently_due.append((now, due))
        while self._recently_due[0][0] < now - self._max_delay:
            self._recently_due.popleft()
        before, self._travelled = self._travelled, due - behind
        pending = self._pending + self._speed * held - (self._travelled - before)
        self._pending = min(max(pending, 0.0), due - self._recently_due[0][1])

    def _landing_speed(self) -> float:
        """Solves distance = v t + v² / 2a, with the move's own greatest acceleration."""
        distance = max(self._length - self._travelled - self._pending, 0.0) + _OVERRUN
        braking = self._length * self.move.peak_share_acceleration
        return math.sqrt((braking * _LATE_TWIST) ** 2 + 2 * braking * distance) - braking * _LATE_TWIST

    def _along(self, vector: Array) -> float:
        return float((_WEIGHTS * vector) @ (_WEIGHTS * self._direction))


def pose_distance(X_WA: Array, X_WB: Array) -> float:
    """In m: how far apart two poses are, or the arc of their turn at a hand's radius if that is more."""
    return _size(pose_error(X_WA, X_WB))


def _size(offset: Array) -> float:
    return max(math.hypot(*offset[:3]), _LEVER * math.hypot(*offset[3:]))
