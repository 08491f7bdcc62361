"""Working a parallel jaw. Drivers call a stall on an object a failure, so only the width is trusted."""

import math

from grasp_planner.robot.hands.hand import Fit, HandControl, HandError, HandOptions, HandPort, HandReading

_STILL_WIDTH, _STILL_TIME = 0.0002, 0.1  # fingers that move less than this far in this long have stopped
_WIDTH_TOLERANCE = 0.003  # m
_SLIP = 0.008  # m by which fingers close on what they hold, before it is taken to be slipping out
_SHORT_STROKE = 0.001  # m by which a calibrated stroke may fall short
_SURE = 0.2  # s of readings that make it sure: three of the slowest driver's, at 15 Hz
_DEAD_TIME = 1.0  # s that fingers may take to start, though their driver has already answered


class JawControl(HandControl):
    def __init__(self, port: HandPort, max_opening: float, speed: float, options: HandOptions) -> None:
        self._port, self._max_opening, self._speed, self._options = port, max_opening, speed, options
        self._empty_since: float | None = None
        self._wanted = self._held_at = math.nan

    def start_opening(self, fit: Fit, force: float) -> None:
        self._command(fit.opening, force)

    def finish_opening(self, fit: Fit, force: float) -> None:
        enough = fit.opening - _WIDTH_TOLERANCE
        first = self._port.read()
        if (first.width >= enough and not first.is_busy) or self._steady_width(doubt_below=enough) >= enough:
            return
        # A driver may take any narrowing for a grasp and shut, or refuse more than its calibrated stroke.
        self._command(min(fit.opening, self._max_opening - _SHORT_STROKE), force)
        if (width := self._steady_width(doubt_below=enough)) < enough:
            raise HandError(
                f"the gripper opened to {width * 1000:.0f} mm, not to {fit.opening * 1000:.0f} mm"
            )

    def time_to_open(self, fit: Fit) -> float:
        reading = self._port.read()
        short = fit.opening - reading.width
        return max((abs(short) if reading.is_busy else short) - _WIDTH_TOLERANCE, 0.0) / self._speed

    def grip(self, fit: Fit, force: float) -> float | None:
        self._empty_since = None
        self._command(0.0, force)
        # An object that nearly fills the opening leaves the fingers no room to show that they work.
        unmoved = max(fit.opening - 2 * _STILL_WIDTH, fit.width + _WIDTH_TOLERANCE)
        if (width := self._steady_width(doubt_above=unmoved)) > unmoved:
            raise HandError("the fingers did not close: they are dead or jammed")
        self._held_at = width
        return width if width > self._options.empty_width else None

    def is_slipping(self) -> bool:
        return self._port.read().width < self._held_at - _SLIP

    def has_lost(self) -> bool:
        reading = self._port.read()
        if reading.width > self._options.empty_width:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = reading.time
        return self._empty_since is not None and reading.time - self._empty_since >= _SURE

    def holds(self, fit: Fit) -> bool:
        self._held_at = self._steady_width()  # they are still closing, if it has only just fallen
        start = self._port.read()
        while not self.seems_to_hold(fit, reading := self._port.read()):
            if reading.time - start.time >= _SURE:
                return False
            self._port.wait()
        return True

    def seems_to_hold(self, fit: Fit, reading: HandReading) -> bool:
        let_go = fit.width + min(_WIDTH_TOLERANCE, max((fit.opening - fit.width) / 2, _SHORT_STROKE))
        return self._options.empty_width < reading.width < let_go

    def _command(self, width: float, force: float) -> None:
        self._wanted = width
        self._port.command(width, force)

    def _steady_width(self, doubt_below: float = 0.0, doubt_above: float = math.inf) -> float:
        """A width that would be bad news, or that says that the hand is empty, must last longer to count."""
        start = mark = reading = self._port.read()
        waited = 0.0
        while True:
            before, reading = reading, self._port.read()
            if start.width < doubt_below <= before.width < reading.width:  # wide enough twice, and opening
                return reading.width
            if abs(reading.width - mark.width) > _STILL_WIDTH:
                mark = reading
            patience = _SURE if reading.width <= self._options.empty_width else _STILL_TIME
            if not doubt_below <= reading.width <= doubt_above:
                patience = _DEAD_TIME
            has_moved = abs(reading.width - start.width) > _WIDTH_TOLERANCE
            # Some drivers keep the goal open for as long as they squeeze.
            has_arrived = abs(reading.width - self._wanted) <= _WIDTH_TOLERANCE
            is_settled = (has_moved or has_arrived) and reading.time - mark.time > 5 * _STILL_TIME
            is_done = not reading.is_busy or is_settled
            if is_done and reading.time - mark.time >= patience:
                return reading.width
            waited += min(reading.time - before.time, _SURE)  # a stall of this process is not the gripper's
            if waited > self._options.gripper_timeout:
                raise HandError(
                    f"the gripper took over {self._options.gripper_timeout:g} s, "
                    f"and went from {1000 * start.width:.1f} to {1000 * reading.width:.1f} mm"
                )
            self._port.wait()
