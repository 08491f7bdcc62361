"""The timer of a control loop that can rest while the arm does."""

from collections.abc import Callable

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer

from grasp_planner.ros.runtime.queues import OnDemandClock


class Ticker:
    """Calls `tick` at `rate`, by `clock`.

    In standby, simulated time does not wake the node, and `tick` is called every `standby_period` seconds of
    real time, or never if that is None.
    """

    def __init__(
        self, node: Node, rate: float, tick: Callable[[], None], standby_period: float | None = None
    ) -> None:
        self._node, self._rate, self._tick = node, rate, tick
        self.clock, self.is_on_standby = OnDemandClock(node), False
        self.clock.follow(True)
        self._timer = self._new_timer(1 / rate, self.clock.for_timers)
        self._slow_timer = None
        if standby_period:
            self._slow_timer = self._new_timer(standby_period, Clock(clock_type=ClockType.STEADY_TIME))
            self._slow_timer.cancel()

    def set_standby(self, standby: bool) -> None:
        """Call it on the node's own thread."""
        if standby != self.is_on_standby:
            self.is_on_standby = standby
            self.clock.follow(not standby)
            for timer, runs in ((self._timer, not standby), (self._slow_timer, standby)):
                if timer:
                    timer.reset() if runs else timer.cancel()

    def leave_simulation(self) -> None:
        """Go on in real time, as when a simulator has stopped."""
        self.set_standby(False)
        self._timer.cancel()
        self.clock.leave_simulation()
        self._timer = self._new_timer(1 / self._rate, self.clock.for_timers)

    def _new_timer(self, period: float, clock: Clock) -> Timer:
        """In a group of its own, since rclpy keeps a group locked after a failure to read a message."""
        return self._node.create_timer(period, self._tick, ReentrantCallbackGroup(), clock)
