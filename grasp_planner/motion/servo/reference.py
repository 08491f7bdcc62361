"""The servo's reference position, and how measured positions correct it.

Solving at measured positions would feed lag, noise and sag back into the command. So the servo integrates its
own reference. If a measurement differs from every reference of the last `max_lag`, the difference is a
tracking error, and the output decides what follows:

- Velocities: the reference is moved by the error, since the arm really did less or more than it was told.
- Positions: moving the reference would put a step in the commands, so the motion is slowed instead.
- A reading that has not changed at all may be a frozen one, and moves nothing.
"""

import math

import numpy as np

from grasp_planner.jit import typed_kernel
from grasp_planner.motion.options import ServoOptions
from grasp_planner.motion.servo.guard import SAG
from grasp_planner.motion.solver.braking import REACTION_TIME, slowed
from grasp_planner.motion.solver.linalg import largest
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

_HISTORY = 1.0  # s beyond `max_lag`, for reports whose stamps say that they are late
_MEMORY = 0.3  # s over which corrections are compared with commanded travel, so that noise averages out
_CORRECTED_RATIO = 0.4  # of that travel. A smaller one would report an arm that only lags.
_LEAST_CORRECTION = 0.003  # rad, so that noise at rest is not reported
_COASTED_RATIO = 0.9  # of a stall's travel. An arm that went less far was stopped, and must not be restarted.
_FROZEN_TRAVEL = 0.02  # rad that a joint may be sent, beyond its lag, with no change at all in its reading
# An arm that moves less than the first while it is sent the second is stuck, though its readings are noisy.
_LEAST_PROGRESS, _STUCK_TRAVEL = 0.008, 0.25  # rad
_MOST_SAG = 1.5  # of `max_tracking_error`, so that a real failure to follow cannot pass for sag
_LONGEST_WAIT = 0.5  # s for which a position command waits for the arm, before it counts as stuck


class Reference:
    """`q` and `v` are where the commands have put the arm. `q` is NaN until `start`."""

    def __init__(self, arm: Arm, options: ServoOptions) -> None:
        self._arm, self._max_lag, self._output = arm, options.max_lag, options.output
        self._holds_position, self._tolerance = options.output != "velocity", options.max_tracking_error
        self.has_started = self.is_moving = self._has_error = False
        self.q = np.full(len(arm.joint_names), np.nan)
        self.v = np.zeros(len(arm.joint_names))
        self.speed_factor = 1.0  # from 0 to 1: the fraction of any command's speed at which the arm keeps up
        self._past = np.zeros((math.ceil((2 * options.max_lag + _HISTORY) * options.rate) + 2, len(self.v)))
        self._times = np.zeros(len(self._past))
        self._newest, self._dt, self.moved_at = 0, 0.0, -math.inf
        self._measured = self._mark = self.q
        self._sag, self._started_at = np.zeros(len(self.v)), -math.inf
        self._corrections, self._error, self._frozen_error, self._initial_error = np.zeros((4, len(self.v)))
        self._travelled = self._since_mark = self._waited = 0.0

    def resume(self, measured: Array, measured_at: float, now: float) -> None:
        """Begin at rest after a silence: where the arm is measured to be, if that can be known yet."""
        frozen_error = self._frozen_offset(measured)
        if self.would_move_to(measured, measured_at):
            self.start(measured, now)
        self._frozen_error, self._initial_error, self._has_error = frozen_error, frozen_error.copy(), True
        self._mark, self._since_mark, self._waited = measured, 0.0, 0.0

    def would_move_to(self, measured: Array, measured_at: float) -> bool:
        """Whether `resume` would take this reading: it is not frozen, nor from before the last stop."""
        return not self._frozen_offset(measured).any() and measured_at - self._max_lag >= self.moved_at

    def start(self, measured: Array, now: float) -> None:
        """Begin at rest at `measured`. Sag is not taken for motion, or each start would add to it."""
        if self.has_started:  # a continuous joint stays on the turn that it was last sent to
            offset = self._arm.difference(measured, self.q)
            is_unmoved = self._holds_position and min(largest(offset), largest(offset - self._sag)) <= SAG
            self.q, self._sag = (self.q, self._sag) if is_unmoved else (self.q + offset, 0 * offset)
        else:
            self.q = measured
        self.v, self.is_moving, self.has_started, self.speed_factor = np.zeros_like(self.v), False, True, 1.0
        self._past[:], self._times[:], self._started_at = self.q, now, now
        self._measured = self._mark = measured
        self._corrections, self._error, self._frozen_error, self._initial_error = np.zeros((4, len(self.v)))
        self._travelled = self._since_mark = self._waited = 0.0

    def trust_readings(self) -> None:
        """Take the next one as true, even if it has not changed."""
        self._measured = np.full_like(self.q, np.nan)

    def advance(self, q: Array, v: Array, dt: float, now: float) -> None:
        """Record a command: the arm was sent to q at the velocity v, over `dt` seconds."""
        self._newest = (self._newest + 1) % len(self._past)
        self._past[self._newest], self._times[self._newest] = self.q, now  # where it was until now
        self.q, self.v, self._dt = q, v, dt
        fading, travel = math.exp(-dt / _MEMORY), dt * largest(v)
        if largest(self._corrections):
            self._corrections *= fading
        self._travelled, self._since_mark = fading * self._travelled + travel, self._since_mark + travel
        self._waited = self._waited + dt if self.speed_factor == 0 else 0.0
        self.is_moving, self.moved_at = travel > 0, now if travel else self.moved_at

    def correct_for(self, elapsed: float) -> float:
        """A velocity controller kept the last command for `elapsed`, and not for the time that was guessed.

        Returns the difference. Left out, uneven steps would add up to millimetres in one move.
        """
        overrun, self._dt = elapsed - self._dt, elapsed
        if overrun:
            self.q = self.q + self.v * overrun
        return overrun

    def catch_up(self, lost: float, time_to_stop: float, now: float) -> float:
        """Steps were missed. A velocity controller coasted on, and a trajectory until its tail braked it.

        Returns for how long it coasted.
        """
        if self._output == "position":
            self.v = slowed(self.v, time_to_stop, lost)
            return 0.0
        coasted, dt = lost if self._output == "velocity" else min(lost, REACTION_TIME), self._dt
        braked = min(lost - coasted, time_to_stop)
        v_now = slowed(self.v, time_to_stop, braked)
        travel = self.v * coasted + (self.v + v_now) / 2 * braked
        self.advance(self.q + travel, travel / lost, lost, now)
        self.v, self._dt = v_now, dt
        return coasted

    def has_coasted(self, measured: Array, duration: float) -> bool:
        """Whether the arm went about as far as its last velocity would take it in `duration`."""
        travel = self._arm.difference(measured, self.q) @ self.v
        least = _COASTED_RATIO * duration - self._max_lag
        return bool(least <= 0 or travel >= least * (self.v @ self.v))

    def reconcile(self, measured: Array, measured_at: float) -> None:
        """Take in positions that were measured at that time, as the top of this file describes."""
        error, since = self._arm.difference(measured, self.q), measured_at - self._max_lag
        worst = _subtract_lag(error, self.q, self._past, self._times, self._newest, since)
        if worst and self._holds_position:
            error = self._beyond_sag(error, measured_at)
            worst = largest(error / self._arm.units)
        if worst or self._has_error:
            self._has_error, has_changed = worst > 0, measured != self._measured
            self._error, self._frozen_error = error, error * ~has_changed
            self._initial_error *= ~has_changed
            if self._holds_position:
                self.speed_factor = min(max(3.0 - 2.0 * worst / self._tolerance, 0.0), 1.0)
            else:
                correction = error * has_changed
                self.q = self.q + correction
                self._past += correction
                self._corrections += correction
        self._measured = measured
        is_due = self._since_mark > _LEAST_PROGRESS or self._waited
        if is_due and largest(self._arm.difference(measured, self._mark)) > _LEAST_PROGRESS:
            self._mark, self._since_mark, self._waited = measured, 0.0, 0.0

    def not_following(self) -> list[str]:
        """The joints that lately did much less, or much more, than they were told."""
        if self._holds_position:
            return self._joints(np.abs(self._error) > self._tolerance * self._arm.units)
        return self._joints(
            np.abs(self._corrections + self._frozen_error)
            > _CORRECTED_RATIO * self._travelled + _LEAST_CORRECTION
        )

    def stuck(self) -> list[str]:
        """The joints that do not follow at all, or whose readings have frozen."""
        if self._holds_position:
            return self.not_following() if self._waited > _LONGEST_WAIT else []
        if (
            self._since_mark > _STUCK_TRAVEL
            and self._since_mark > _STUCK_TRAVEL + largest(self.v) * self._max_lag
        ):
            return self._joints(np.abs(self.v) > np.abs(self.v).max() / 2)
        return (
            self._joints(np.abs(self._frozen_error - self._initial_error) > _FROZEN_TRAVEL * self._arm.units)
            if self._has_error
            else []
        )

    def _beyond_sag(self, error: Array, measured_at: float) -> Array:
        """What shows within `max_lag` of a start cannot be a failure to follow, so it is a steady offset."""
        if measured_at < self._started_at + self._max_lag:
            sag = np.where(np.abs(error) > np.abs(self._sag), error, self._sag)
            most = _MOST_SAG * self._tolerance * self._arm.units
            self._sag = np.clip(sag, -most, most)
        return error - np.clip(error, np.minimum(self._sag, 0.0), np.maximum(self._sag, 0.0))

    def _frozen_offset(self, measured: Array) -> Array:
        offset = self._arm.difference(measured, self.q) if self.has_started else np.zeros_like(measured)
        return offset * ((measured == self._measured) & (np.abs(offset) > SAG))

    def _joints(self, mask: np.ndarray) -> list[str]:
        return [name for name, is_meant in zip(self._arm.joint_names, mask.tolist(), strict=True) if is_meant]


@typed_kernel("f8(f8[::1], f8[::1], f8[:, ::1], f8[::1], i8, f8)")
def _subtract_lag(offset: Array, q: Array, past: Array, times: Array, newest: int, since: float) -> float:
    """Leave in `offset` how far `q + offset` lies outside the range that each joint has covered since then.

    Returns the largest of those.
    """
    worst = 0.0
    for joint in range(len(q)):
        low = high = 0.0
        for row in range(newest, newest - len(past), -1):
            if times[row] < since:
                break
            low, high = min(low, past[row, joint] - q[joint]), max(high, past[row, joint] - q[joint])
        offset[joint] -= min(max(offset[joint], low), high)
        worst = max(worst, abs(offset[joint]))
    return worst
