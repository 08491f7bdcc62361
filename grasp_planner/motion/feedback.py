"""The arm's measured positions, gathered by name from any number of partial reports, and doubted.

A report that the arm cannot have reached since the one before is set aside whole. So are those that follow on
from it, however long they last, until one comes that is back where the arm was.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

_LARGEST = 1e6  # rad or m; anything beyond is a broken reading
_LEAST_TOP_SPEED = math.pi  # rad/s: our limits may be lower than those of whatever else moves the arm
_OVERSPEED = 1.5  # of the speed limit, which a report may still show
_JITTER = 0.02  # s by which reports may bunch up on their way
_BACKLOG = 0.3  # s after a gap, in which reports may skip over that gap
_SLOWEST_REPORTS = 0.1  # s
_NOISE = 0.01  # rad
_LATEST = 1.0  # s: the most lateness that is allowed for
_OTHER_CLOCK = 5.0  # s: a stamp this far from now is from another clock, and says nothing


class _Reading(NamedTuple):
    position: float
    arrival: float


class JointFeedback:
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
        self.lateness = 0.0  # s, of the newest report by its stamp

    @property
    def positions(self) -> Array:
        return np.array(self._positions)

    @property
    def complete_at(self) -> float:
        """When the joint that has been silent longest was last reported, and believed."""
        return min(self._arrivals)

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
    ) -> dict[str, float]:
        """Take the usable positions, and return those of joints that are not the arm's.

        `resting_at` is where the commands have left the arm, or None while they move it.
        """
        own, others = {}, {}
        for name, position in zip(names, positions, strict=True) if len(names) == len(positions) else ():
            if abs(position) < _LARGEST:
                index = self._index.get(name)
                if index is None:
                    others[name] = position
                else:
                    own[index] = position
        is_blank = len(own) > 1 and not any(own.values())
        jumped = {i for i, at in own.items() if not self._is_believable(i, at, now, resting_at, is_blank)}
        if jumped:
            self._jumped = self._jumped if self._doubted else jumped
            is_steady = all(self._follows_doubted(index, position, now) for index, position in own.items())
            self.doubted_since = min(self.doubted_since, now) if is_steady else now
            self._doubted |= {index: _Reading(position, now) for index, position in own.items()}
            return {}
        for index, position in own.items():
            if self._gap_at(now) < now - self._arrivals[index] < math.inf:
                self._gap, self._gap_ended = now - self._arrivals[index], now
            self._positions[index], self._arrivals[index] = position, now
            self._doubted.pop(index, None)
        if own and not self._doubted:
            self.doubted_since = math.inf
            self.lateness = (
                min(max(now - stamp, 0.0), _LATEST) if stamp and now - stamp < _OTHER_CLOCK else 0.0
            )
        return others

    def believe_doubted(self) -> bool:
        """Take it that the arm really is there, as a simulator's is after a reset. Returns whether it did.

        All zeros is what drivers send when they know nothing, so that is never believed.
        """
        if not any(reading.position for reading in self._doubted.values()):
            return False
        for index, reading in self._doubted.items():
            self._positions[index], self._arrivals[index] = reading
        self._doubted, self.doubted_since = {}, math.inf
        return True

    def silent_since(self, time: float) -> list[str]:
        return [name for name, index in self._index.items() if self._arrivals[index] < time]

    def _is_believable(
        self, index: int, position: float, now: float, resting_at: Array | None, is_blank: bool
    ) -> bool:
        jump, elapsed = self._apart(index, position, self._positions[index]), now - self._arrivals[index]
        if jump <= self._reach(index, 0.0) or elapsed == math.inf:
            return True
        if resting_at is not None and self._apart(index, position, resting_at[index]) <= self._reach(
            index, 0.0
        ):
            return True
        # The time in which reports were set aside does not count, or any lie would come true by lasting.
        doubted = self._doubted.get(index)
        if is_blank or (doubted and self._apart(index, position, doubted.position) < jump):
            return False
        # At rest, a long silence excuses no more than the time between two reports.
        duration = max(elapsed, self._gap_at(now)) if resting_at is None else min(elapsed, _SLOWEST_REPORTS)
        return jump <= self._reach(index, duration)

    def _follows_doubted(self, index: int, position: float, now: float) -> bool:
        last = self._doubted.get(index)
        return last is None or self._apart(index, position, last.position) <= self._reach(
            index, now - last.arrival
        )

    def _reach(self, index: int, duration: float) -> float:
        return self._top_speeds[index] * (duration + _JITTER) + _NOISE

    def _gap_at(self, now: float) -> float:
        return self._gap if now - self._gap_ended < _BACKLOG else 0.0

    def _apart(self, index: int, a: float, b: float) -> float:
        return abs(math.remainder(a - b, math.tau) if self._wraps[index] else a - b)
