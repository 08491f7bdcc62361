"""Working a hand with fingers. Only the joints' positions are trusted.

A finger presses by being commanded past where the object stops it. So one that reaches its command holds
nothing, and one that stays short of it bears that distance times its stiffness.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from grasp_planner.robot.hands.hand import (
    Fit,
    Hand,
    HandControl,
    HandError,
    HandOptions,
    HandPort,
    HandReading,
)
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import FingerGrip, Posture

if TYPE_CHECKING:
    from grasp_planner.robot.hands.fingers_model import FingerModel

_SPEED = 1.5  # rad/s at which the fingers close. They open faster.
_SQUEEZE_TIME = 0.2  # s
_STILL, _STILL_TIME = 0.006, 0.08  # joints that move less than this many rad in this long have stopped
_DEAD_TIME = 1.0  # s that fingers may take to start
_LONGEST_PRESS = 1.5  # s
_SURE = 0.2  # s of readings that make it sure
_CORRECTION = (-0.7, 1.0)  # of the closing stroke, for an object that is wider or narrower than it seemed
_GAIN, _NEAR = 0.5, 0.1  # of the squeeze's error: what one period corrects, and what may be left
_BEARING = 0.3  # of the most that a finger was to bear, above which a finger is held back
_TOUCHING = 0.002  # m between two fingers that hold each other back
_LET_GO = 0.6  # of the way back to the open posture


class _Moment(NamedTuple):
    time: float
    joints: Array


class FingerControl(HandControl):
    """`offset` is the squeeze on an unknown object, in rad for each N."""

    def __init__(
        self, port: HandPort, hand: Hand, model: "FingerModel", offset: float, options: HandOptions
    ) -> None:
        self._port, self._hand, self._model, self._offset = port, hand, model, offset
        self._timeout = options.gripper_timeout
        self._empty_since: float | None = None
        self._gripped: FingerGrip | None = None

    def start_opening(self, fit: Fit, force: float) -> None:
        self._command(self._vector(fit.open_posture), force)

    def finish_opening(self, fit: Fit, force: float) -> None:
        start = mark = now = self._read()
        while not self._hand.is_at(now.joints, fit.open_posture):
            mark = now if _has_moved(now, mark) else mark
            if now.time - mark.time > _DEAD_TIME or now.time - start.time > self._timeout:
                short = np.abs(now.joints - self._vector(fit.open_posture))
                raise HandError(
                    f"{self._hand.joints[short.argmax()]} stopped {short.max():.2f} rad short of open"
                )
            self.start_opening(fit, force)  # a topic may lose a message
            now = self._next()

    def time_to_open(self, fit: Fit) -> float:
        joints = self._read().joints
        if self._hand.is_at(joints, fit.open_posture):
            return 0.0
        return float(np.abs(joints - self._vector(fit.open_posture)).max() / _SPEED)

    def grip(self, fit: Fit, force: float) -> float | None:
        self._empty_since, start = None, self._read().joints
        plan = fit.fingers or self._blind_plan(start)
        closed, squeeze = plan.closed_posture, plan.squeeze(force)
        try:
            if fit.fingers:  # else it may hold something already, and must not ease off
                self._ramp(start, closed, np.abs(closed - start).max() / _SPEED, force)
                self._ramp(closed, squeeze, _SQUEEZE_TIME, force)
        finally:  # a cancel must not leave it half gripped
            self._command(squeeze, force)
        command, joints = self._press(squeeze, squeeze - closed, closed - plan.open_posture, force)
        if fit.fingers and np.abs(joints - start).max() < 2 * _STILL:
            raise HandError("the fingers did not close: they are dead or jammed")
        self._gripped = replace(plan, closed_posture=joints, squeezes=plan.squeezes + command - squeeze)
        is_held = self._is_held_back(joints, command, self._lags(squeeze, closed).max())
        return self._model.width(joints) if is_held else None

    def gripped_fingers(self) -> FingerGrip | None:
        return self._gripped

    def tighten(self, fit: Fit, force: float) -> None:
        self._port.command(fit.squeeze(force), force)
        self.holds(fit)

    def has_lost(self) -> bool:
        reading = self._port.read()
        if self._gripped is None or self._seems_to_hold(self._gripped, reading):
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = reading.time
        return self._empty_since is not None and reading.time - self._empty_since >= _SURE

    def holds(self, fit: Fit) -> bool:
        self._gripped = fit.fingers
        start = mark = now = self._read()
        seemed_at = start.time
        while now.time - start.time < self._timeout:
            mark = now if _has_moved(now, mark) else mark  # they close, if it has just fallen
            if self.seems_to_hold(fit, self._port.read()):
                if now.time - mark.time >= _STILL_TIME:
                    break
                seemed_at = now.time
            elif now.time - seemed_at >= _SURE:
                return False
            now = self._next()
        return True

    def seems_to_hold(self, fit: Fit, reading: HandReading) -> bool:
        if fit.fingers is None:  # it was never seen to close
            return not self._hand.is_at(reading.posture, fit.open_posture)
        return self._seems_to_hold(fit.fingers, reading)

    def _seems_to_hold(self, grip: FingerGrip, reading: HandReading) -> bool:
        joints, stroke = self._vector(reading.posture), grip.closed_posture - grip.open_posture
        if (grip.closed_posture - joints) @ stroke > max(_LET_GO * float(stroke @ stroke), _STILL):
            return False
        # After a restart the command is not known, but it is one of the grip's own.
        commands = [
            grip.squeeze(force) for force in np.linspace(self._hand.min_force, self._hand.max_force, 9)
        ]
        if reading.commanded is not None:
            commands = [self._vector(reading.commanded)]
        return all(
            self._is_held_back(joints, each, self._lags(each, grip.closed_posture).max()) for each in commands
        )

    def _blind_plan(self, start: Array) -> FingerGrip:
        opened = self._vector(np.inf)
        stroke = self._vector(0.0) - opened
        forces = np.array([0.0, self._hand.max_force])
        squeezes = start + np.outer(forces * self._offset, stroke / np.abs(stroke).max())
        return FingerGrip(start - stroke, start, forces, squeezes, np.empty((0, 0, 6)))

    def _is_held_back(self, joints: Array, command: Array, expected: float) -> bool:
        """Whether something other than a finger keeps some finger from its command."""
        is_short = self._lags(command, joints) > _BEARING * expected
        return bool((is_short & ~self._model.touching_fingers(joints, _TOUCHING)).any())

    def _lags(self, command: Array, joints: Array) -> Array:
        """rad, for each finger."""
        within = np.clip(command, self._model.lower, self._model.upper)
        return np.sqrt(self._model.finger_motors @ (within - joints) ** 2)

    def _press(self, squeeze: Array, offset: Array, stroke: Array, force: float) -> tuple[Array, Array]:
        """Close further, or less far, until the fingers bear the planned squeeze. The command and posture."""
        start = mark = self._read()
        wanted, share, before = max(float(offset @ stroke), 1e-9), 0.0, start.time
        while True:
            command, now = self._command(squeeze + share * stroke, force), self._next()
            mark = now if _has_moved(now, mark) else mark
            lack = 1 - (command - now.joints) @ stroke / wanted
            most = _SPEED * (now.time - before) / max(np.abs(stroke).max(), 1e-9)
            step = np.clip(_GAIN * lack * wanted / max(float(stroke @ stroke), 1e-9), -most, most)
            is_done = abs(lack) < _NEAR or share == _CORRECTION[int(lack > 0)]
            if is_done and now.time - mark.time >= (_STILL_TIME if _has_moved(now, start) else _SURE):
                return command, now.joints
            if now.time - start.time > _LONGEST_PRESS:  # restless, but it may hold
                return command, now.joints
            share, before = share if is_done else float(np.clip(share + step, *_CORRECTION)), now.time

    def _ramp(self, start: Array, end: Array, duration: float, force: float) -> None:
        began = now = self._read().time
        while now - began < duration:
            self._command(start + (end - start) * (now - began) / duration, force)
            now = self._next().time

    def _command(self, joints: Array, force: float) -> Array:
        self._port.command(within := np.clip(joints, self._model.lower, self._model.upper), force)
        return within

    def _read(self) -> _Moment:
        reading = self._port.read()
        return _Moment(reading.time, self._vector(reading.posture))

    def _next(self) -> _Moment:
        self._port.wait()
        return self._read()

    def _vector(self, posture: Posture) -> Array:
        return np.array(list(self._hand.posture(posture).values()))


def _has_moved(now: _Moment, since: _Moment) -> bool:
    return bool(np.abs(now.joints - since.joints).max() > _STILL)
