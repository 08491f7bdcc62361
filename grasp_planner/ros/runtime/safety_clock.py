"""The clock that time-outs and control loops run on."""

import time

from rclpy.clock import Clock, ClockType
from rclpy.node import Node


class SafetyClock:
    """Simulated time if the node uses it, and else steady time, since the wall clock may be stepped."""

    def __init__(self, node: Node) -> None:
        self._ros = node.get_clock()
        self.is_simulated = bool(node.get_parameter("use_sim_time").value)
        self.for_timers = self._ros if self.is_simulated else Clock(clock_type=ClockType.STEADY_TIME)
        self._offset = 0.0

    def now(self) -> float:
        return self.stamp() if self.is_simulated else time.monotonic() + self._offset

    def stamp(self) -> float:
        """The time for a message's header."""
        return float(self._ros.now().nanoseconds * 1e-9)

    def from_stamp(self, stamp: float) -> float:
        """A header's time on this clock. Zero stays zero."""
        return stamp if self.is_simulated or not stamp else stamp + (self.now() - self.stamp())

    def to_stamp(self, time: float) -> float:
        """A time on this clock, for a header."""
        return time if self.is_simulated else time + (self.stamp() - self.now())

    def leave_simulation(self) -> None:
        """Go on from here in real time, as when a simulator has stopped."""
        self._offset, self.is_simulated = self.now() - time.monotonic(), False
        self.for_timers = Clock(clock_type=ClockType.STEADY_TIME)
