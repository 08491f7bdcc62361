"""The arm's measured positions, gathered by name from any number of partial reports, and doubted.

A report that the arm cannot have reached since the one before is set aside whole. So are those that follow on
from it, however long they last, until one comes that is back where the arm was.
"""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.servo.output import CLOCK_SLACK
from grasp_planner.motion.status import Reason
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

_LARGEST = 1e6  # rad or m; anything beyond is a broken reading
_LEAST_TOP_SPEED = math.pi  # rad/s: our limits may be lower than those of whatever else moves the arm
_OVERSPEED = 1.5  # of the speed limit, so that an arm at its limit is still believed
_JITTER = 0.02  # s by which reports may bunch up on their way
_BACKLOG = 0.3  # s after a gap, in which reports may skip over that gap
_SLOWEST_REPORTS = 0.1  # s between two. Without this bound, a silence at rest would excuse any jump.
NOISE = 0.01  # rad by which readings may differ with no motion
_TIMELY_MEMORY = 0.25  # s for which one timely report vouches for the driver's clock
_CONNECTING = 2.0  # s for which a driver's first reports are not believed, if they are all zeros
_LATEST = 1.0  # s: the most lateness that is allowed for
_OTHER_CLOCK = 5.0  # s: a stamp this far from now is from another clock, and says nothing


class _Reading(NamedTuple):
    position: float
    arrival: float


class JointFeedback:
    """Give each report to `update`. Times are in seconds, on the servo's clock."""

    def __init__(self, arm: Arm) -> None:
        self._index = {name: index for index, name in enumerate(arm.joint_names)}
        self._top_speeds = (_OVERSPEED * np.maximum(arm.limits.velocity, _LEAST_TOP_SPEED)).tolist()
        self._wraps = [arm.tree.joints[name].kind == "continuous" for name in arm.joint_names]
        self._positions = [0.0] * len(self._index)
        self._arrivals = [-math.inf] * len(self._index)
        self._doubted: dict[int, _Reading] = {}
        self._jumped: set[int] = set()
        self._gap, self._gap_ended = 0.0, -math.inf
        self.doubted_since = math.inf  # when the reports that are now set aside began
        self._tolerances = [self._reachable(index, 0.0) for index in self._index.values()]
        self._anchors: dict[int, float] = {}
        self._timely_at, self._blank_since = -math.inf, math.inf
        self.is_frozen = False  # set it when that is known, and it stands until a position changes
        self.complete_at = -math.inf  # when the joint that has been silent longest was last believed
        self.measured_at = -math.inf  # the same, less how late the newest report was by its stamp
        self.shifted_at = -math.inf  # when a joint last moved with no command

    @property
    def positions(self) -> Array:
        """The last that were believed, in the arm's order. Zero until a joint is reported."""
        return np.array(self._positions)

    @property
    def position_list(self) -> list[float]:
        """The same, with no copy."""
        return self._positions

    @property
    def shares_clock(self) -> bool:
        """Whether the driver stamps by a clock that agrees with ours."""
        return self.complete_at - self._timely_at < _TIMELY_MEMORY

    @property
    def doubted(self) -> list[str]:
        """The joints that jumped, for as long as reports are set aside."""
        return [name for name, i in self._index.items() if i in self._jumped and i in self._doubted]

    def update(
        self,
        names: Sequence[str],
        positions: Sequence[float] | Array,
        now: float,
        stamp: float,
        resting_at: Array | None,
    ) -> dict[str, float] | None:
        """Take the usable positions, and return those of joints that are not the arm's; or None if none is.

        `resting_at` is where the commands have left the arm, or None while they move it.
        """
        own, others, far = {}, {}, []
        for name, position in zip(names, positions, strict=True) if len(names) == len(positions) else ():
            index = self._index.get(name)
            if index is not None and abs(position - self._positions[index]) <= self._tolerances[index]:
                own[index] = position
            elif abs(position) < _LARGEST and index is None:
                others[name] = position
            elif abs(position) < _LARGEST and index is not None:
                own[index] = position
                far.append(index)
        if self._is_placeholder(own, now):
            return None
        if not (own or others) or (far and self._set_aside(own, far, now, resting_at)):
            return None
        self.is_frozen = self.is_frozen and all(self._positions[i] == at for i, at in own.items())
        longest = self._gap_at(now)
        for index, position in own.items():
            if longest < now - self._arrivals[index] < math.inf:
                self._gap = longest = now - self._arrivals[index]
                self._gap_ended = now
            self._positions[index], self._arrivals[index] = position, now
        self.complete_at = min(self._arrivals)
        if resting_at is not None:
            self._notice_shift(own, now)
        if self._doubted:
            self._doubted = {index: last for index, last in self._doubted.items() if index not in own}
        if own and not self._doubted:
            self.doubted_since = math.inf
            self._read_stamp(now - stamp if stamp else math.inf, now)
        return others

    def believe_doubted(self) -> bool:
        """Take it that the arm really is there, as a simulator's is after a reset. Returns whether it did.

        All zeros is what drivers send when they know nothing, so that is never believed.
        """
        if not any(reading.position for reading in self._doubted.values()):
            return False
        for index, reading in self._doubted.items():
            self._positions[index], self._arrivals[index] = reading
        self._doubted, self.doubted_since, self.is_frozen = {}, math.inf, False
        self.complete_at = self.measured_at = min(self._arrivals)
        return True

    def faults(self, now: float, timeout: float, is_moving: bool) -> dict[str, str]:
        """Why the positions cannot be relied on, if so. A moving arm rides out a jump for up to `timeout`."""
        is_stale = now - self.complete_at > timeout
        if self.complete_at == -math.inf:
            return {Reason.NO_JOINT_STATES: ", ".join(self._silent_since(-sys.float_info.max))}
        if self.doubted_since <= now and (is_stale or not is_moving):
            return {Reason.IMPLAUSIBLE_JOINT_STATES: ", ".join(self.doubted)}
        if is_stale:
            return {Reason.STALE_JOINT_STATES: ", ".join(self._silent_since(now - timeout))}
        if self.is_frozen:
            return {Reason.IMPLAUSIBLE_JOINT_STATES: "they differ from the controller's own"}
        return {}

    def _silent_since(self, time: float) -> list[str]:
        """The joints with no believed report since then."""
        return [name for name, index in self._index.items() if self._arrivals[index] < time]

    def _is_placeholder(self, own: dict[int, float], now: float) -> bool:
        """A driver may report zeros until it has heard its arm. Only zeros that last are a posture."""
        if self.complete_at > -math.inf or len(own) < 2 or any(own.values()):
            return False
        self._blank_since = min(self._blank_since, now)
        return now - self._blank_since < _CONNECTING

    def _set_aside(self, own: dict[int, float], far: list[int], now: float, resting_at: Array | None) -> bool:
        is_blank = len(own) > 1 and not any(own.values())
        jumped = {
            index for index in far if not self._is_believable(index, own[index], now, resting_at, is_blank)
        }
        if jumped:
            self._jumped = self._jumped if self._doubted else jumped
            is_steady = all(self._follows_doubted(index, position, now) for index, position in own.items())
            self.doubted_since = min(self.doubted_since, now) if is_steady else now
            self._doubted |= {index: _Reading(position, now) for index, position in own.items()}
        return bool(jumped)

    def _notice_shift(self, own: dict[int, float], now: float) -> None:
        for index, position in own.items():
            if self._apart(index, position, self._anchors.setdefault(index, position)) > NOISE:
                self._anchors[index], self.shifted_at = position, now

    def _read_stamp(self, age: float, now: float) -> None:
        self.measured_at = self.complete_at - (min(age, _LATEST) if 0 < age < _OTHER_CLOCK else 0.0)
        if abs(age) < CLOCK_SLACK:
            self._timely_at = now
        elif abs(age) > _SLOWEST_REPORTS:  # no delay on the way, but a clock that has been stepped
            self._timely_at = -math.inf

    def _is_believable(
        self, index: int, position: float, now: float, resting_at: Array | None, is_blank: bool
    ) -> bool:
        jump, elapsed = self._apart(index, position, self._positions[index]), now - self._arrivals[index]
        if jump <= self._tolerances[index] or elapsed == math.inf:
            return True
        if (
            resting_at is not None
            and self._apart(index, position, resting_at[index]) <= self._tolerances[index]
        ):
            return True
        # The time in which reports were set aside does not count, or any lie would come true by lasting.
        doubted = self._doubted.get(index)
        if is_blank or (doubted and self._apart(index, position, doubted.position) < jump):
            return False
        # At rest, a long silence excuses no more than the time between two reports.
        duration = max(elapsed, self._gap_at(now)) if resting_at is None else min(elapsed, _SLOWEST_REPORTS)
        return jump <= self._reachable(index, duration)

    def _follows_doubted(self, index: int, position: float, now: float) -> bool:
        last = self._doubted.get(index)
        return last is None or self._apart(index, position, last.position) <= self._reachable(
            index, now - last.arrival
        )

    def _reachable(self, index: int, duration: float) -> float:
        return self._top_speeds[index] * (duration + _JITTER) + NOISE

    def _gap_at(self, now: float) -> float:
        return self._gap if now - self._gap_ended < _BACKLOG else 0.0

    def _apart(self, index: int, a: float, b: float) -> float:
        return abs(math.remainder(a - b, math.tau) if self._wraps[index] else a - b)
