"""Working a suction cup. Its port draws the vacuum at width zero, and reads a width while it has a part."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grasp_planner.robot.hands.hand import Fit, HandControl, HandError, HandOptions, HandPort, HandReading

_SURE = 0.2  # s without a part that make it sure: a vacuum switch flickers near its threshold
_PATIENCE = 3.0  # response times that a porous carton may take to trip the switch


class CupControl(HandControl):
    def __init__(
        self, port: HandPort, response_time: float, options: HandOptions, gives_up: bool = False
    ) -> None:
        """A pump that `gives_up` stops soon unless it has a part, and so must not start before the touch."""
        self._gives_up = gives_up
        self._port, self._response_time, self._options = port, response_time, options
        self._empty_since: float | None = None
        self._vented_at = -math.inf

    def start_opening(self, fit: Fit, force: float) -> None:
        if (reading := self._port.read()).width:
            self._vented_at = reading.time + self._response_time
        self._port.command(fit.opening, force)

    def finish_opening(self, fit: Fit, force: float) -> None:
        self._await_valve()
        limit = self._options.gripper_timeout
        if not self._within(limit, lambda reading: not reading.width and reading.time >= self._vented_at):
            raise HandError(f"the cup still reports a part {limit:g} s after it was vented")

    @contextmanager
    def approaching(self, fit: Fit, force: float) -> Iterator[Callable[[], None]]:
        """It draws on the way in, and so seals at the first touch. Else the lip pushes loose things away."""
        try:
            yield lambda: None if self._gives_up else self._port.command(0.0, force)
        except BaseException:
            self.start_opening(fit, force)
            raise

    def grip(self, fit: Fit, force: float) -> float | None:
        self._empty_since = None
        self._port.command(0.0, force)
        drawn_at = self._await_valve() + self._response_time
        patience = _PATIENCE * self._response_time + _SURE
        is_held = self._within(patience, lambda reading: reading.width > 0 and reading.time >= drawn_at)
        return fit.width if is_held else None

    def has_lost(self) -> bool:
        reading = self._port.read()
        if reading.width:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = reading.time
        return self._empty_since is not None and reading.time - self._empty_since >= _SURE

    def holds(self, fit: Fit) -> bool:
        return self._within(_SURE, lambda reading: reading.width > 0)

    def seems_to_hold(self, fit: Fit, reading: HandReading) -> bool:
        return reading.width > 0

    def _await_valve(self) -> float:
        """The time at which it had switched."""
        if not self._within(self._options.gripper_timeout, lambda reading: not reading.is_busy):
            raise HandError(f"the vacuum's valve did not switch within {self._options.gripper_timeout:g} s")
        return self._port.read().time

    def _within(self, duration: float, is_met: Callable[[HandReading], bool]) -> bool:
        start = self._port.read().time
        while not is_met(reading := self._port.read()):
            if reading.time - start >= duration:
                return False
            self._port.wait()
        return True
