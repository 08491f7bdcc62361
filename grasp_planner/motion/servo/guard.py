"""The last stage. Every command for the arm is made here, from the one before.

A velocity that breaks a limit is replaced by braking. What passes is averaged over `JointLimits.jerk_time`.
That bounds the jerk, and keeps the other limits, since an average of permitted motions is permitted too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from grasp_planner.jit import Pinned, borrow, kernel, pinning, small_step
from grasp_planner.motion.options import ServoOptions
from grasp_planner.motion.servo.output import Waypoint
from grasp_planner.motion.solver.braking import clip, limit_records, speed_bounds, stop_time, stoppable_speed
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

SAG = 0.002  # rad: an arm this near its last command has not been moved by anything else
_ROUNDING = 1e-9
_HISTORY = 1024  # steps that a retreat can undo, which is more than the longest jerk time at the highest rate
_LIMITS = ("acceleration", "velocity", "position")
_NONE, _ACCELERATION, _VELOCITY, _POSITION = range(-1, 3)  # indices of those
_SPLINE_SLACK = 1.05  # of a limit: a spline through samples of a motion overshoots its rates a little
_MOST_SAMPLES, _SAMPLING = 5000, 0.01  # s. They bound the time that a check takes from the control loop.


class _Filter(NamedTuple):
    """What `_next_command` reads, and updates in place."""

    limits: np.ndarray
    window: float
    velocities: Array  # unsmoothed, in a ring
    durations: Array  # of each of those steps
    before: Array  # the last step's unsmoothed velocity
    wanted: Array
    position: Array
    velocity: Array
    lead: Array


class CommandGuard:
    """`position` and `velocity` are the last command. `violation` names the limit that it had to defend.

    The solver works ahead of the averaging: from the velocity `unsmoothed`, at `lead` beyond the position.
    """

    def __init__(self, arm: Arm, options: ServoOptions) -> None:
        self._steps = 0
        self._arm, self._output, count = arm, options.output, len(arm.joint_names)
        # Between the solver's margin and the limit, since uneven steps can take it a little further.
        limits = limit_records(arm.limits, options.joint_margin / 2)
        history = np.zeros((_HISTORY, count)), np.zeros(_HISTORY)
        pinned = _pin(_Filter(limits, arm.limits.jerk_time, *history, *np.zeros((5, count))))
        self._filter, self._newest = pinned.value, 0
        self._next_command, self._set_braking = pinned.bind(_next_command), pinned.bind(_set_braking)
        self.position, self.violation, self.lead = np.full(count, np.nan), "", self._filter.lead
        self._coast(np.zeros(count))

    def step(self, q: Array, wanted: Array, dt: float) -> None:
        """Make the command for `dt` seconds on. It starts from q only if the controller takes velocities."""
        state, self._newest = self._filter, (self._newest + 1) % _HISTORY
        state.position[...], state.wanted[...] = q if self._output == "velocity" else self.position, wanted
        joint, limit = self._next_command(self._newest, dt)
        self._steps += 1
        self.position, self.velocity = state.position.copy(), state.velocity.copy()
        self.unsmoothed = state.before.copy()
        self.violation = "" if limit == _NONE else self._describe(joint, limit)

    def braking(self, q: Array, dt: float) -> Array:
        """The velocity to ask for, when the solver has none."""
        self._filter.position[...] = q
        self._set_braking(dt)
        return self._filter.wanted.copy()

    def trail(self) -> Array:
        """The changes of position that were commanded since the last restart, newest first."""
        rows = self._newest - np.arange(min(self._steps, _HISTORY))
        return self._filter.velocities[rows] * self._filter.durations[rows, None]

    def restart(self, q: Array, v: Array, measured: Array, gap: float) -> bool:
        """Go on from q and v, after `gap` seconds without commands. False if the arm cannot be there.

        The controller has kept the last velocity or slowed from it. Only a trajectory moves its position on.
        """
        held, coasted = self.velocity, self.velocity * (gap if self._output == "trajectory" else 0.0)
        self._coast(np.clip(v, np.minimum(held, 0.0), np.maximum(held, 0.0)))
        has_coasted = np.abs(q - self.position - coasted / 2) <= np.abs(coasted) / 2 + _ROUNDING
        last = measured if np.isnan(self.position).any() else self.position
        is_there = np.abs(q - last - self._arm.difference(measured, last)) <= SAG + _ROUNDING
        if self._output == "velocity" or has_coasted.all() or (is_there.all() and not v.any()):
            self.position, self.violation = q, ""
            return True
        self._coast(0 * v)
        self.violation = f"a step in {self._arm.joint_names[(~has_coasted & ~is_there).argmax()]}'s position"
        return False

    def check_whole(self, waypoints: Sequence[Waypoint]) -> str:
        """The limit that a controller would break on cubics through these, or "" if there is none."""
        if self.velocity.any():
            return "the stream of commands has not come to rest"
        times, positions, velocities = map(np.array, zip(*waypoints, strict=True))
        samples = np.linspace(times[0], times[-1], min(int(np.ptp(times) / _SAMPLING), _MOST_SAMPLES) + 3)
        spline, limits = CubicHermiteSpline(times, positions, velocities), self._arm.limits
        q, v = spline(samples), spline(samples, 1)
        excesses = (
            np.abs(np.diff(v, axis=0)) / (samples[1] - samples[0]) - _SPLINE_SLACK * limits.acceleration,
            np.abs(v) - _SPLINE_SLACK * limits.velocity,
            np.maximum(np.minimum(limits.lower, q[0]) - q, q - np.maximum(limits.upper, q[0])) - 1e-5,
        )
        for limit, excess in enumerate(excesses):
            if excess.max() > 0:
                return self._describe(int(excess.max(axis=0).argmax()), limit)
        return "it does not end at rest" if velocities[-1].any() else ""

    def _coast(self, v: Array) -> None:
        state, self.velocity, self.unsmoothed, self._steps = self._filter, v, v, 0
        state.before[...], state.lead[...] = v, v * (state.window / 2)
        state.velocities[...], state.durations[...] = v, state.window

    def _describe(self, joint: int, limit: int) -> str:
        return f"{self._arm.joint_names[joint]}'s {_LIMITS[limit]}"


@pinning
def _pin(state: _Filter) -> Pinned[_Filter]:
    return Pinned(state)


@kernel
def _next_command(pinned: Pinned[_Filter], newest: float, dt: float) -> tuple[int, int]:
    """Returns the joint and the limit that `wanted` would have broken, if any."""
    state, row = borrow(pinned), int(newest)
    violation = _first_violation(state, dt)
    if violation[1] != _NONE:
        _brake(state, dt)
    state.durations[row] = dt
    for joint in range(len(state.wanted)):
        state.velocities[row, joint] = state.before[joint] = v = state.wanted[joint]
        mean, least, most = _average(state.velocities, state.durations, row, joint, state.window)
        state.velocity[joint] = mean
        state.position[joint] += mean * dt
        # With even steps the lead is within these bounds. They keep uneven ones from adding up.
        lead = state.lead[joint] + (v - mean) * dt
        state.lead[joint] = clip(lead, least * state.window / 2, most * state.window / 2)
    return violation


@kernel
def _set_braking(pinned: Pinned[_Filter], dt: float) -> None:
    _brake(borrow(pinned), dt)


@small_step
def _brake(state: _Filter, dt: float) -> None:
    time_to_stop = stop_time(state.before, state.limits)
    for joint in range(len(state.before)):
        q = state.position[joint] + state.lead[joint]
        bounds = speed_bounds(q, state.before[joint], state.limits[joint], time_to_stop, dt)
        state.wanted[joint] = bounds.brake if time_to_stop else 0.0


@small_step
def _first_violation(state: _Filter, dt: float) -> tuple[int, int]:
    for joint in range(len(state.wanted)):
        limit, before, v = state.limits[joint], state.before[joint], state.wanted[joint]
        q, change = state.position[joint] + state.lead[joint], limit.acceleration * dt + _ROUNDING
        if not abs(v - before) <= change:  # NaN too
            return joint, _ACCELERATION
        if abs(v) > max(abs(before) - change, 0.0) + 2 * _ROUNDING:  # it could have braked harder
            if abs(v) > limit.velocity + _ROUNDING:
                return joint, _VELOCITY
            distance = limit.upper - q if v > 0 else q - limit.lower
            if not abs(v) <= stoppable_speed(distance, limit, dt) + _ROUNDING:
                return joint, _POSITION
    return 0, _NONE


@small_step
def _average(
    velocities: Array, durations: Array, newest: int, joint: int, window: float
) -> tuple[float, float, float]:
    """Over the window, of the straight lines between the velocities; and the least and greatest of those."""
    least = most = velocities[newest, joint]
    area, left = 0.0, window
    for row in range(newest, newest - len(durations) + 1, -1):
        later, earlier, dt = velocities[row, joint], velocities[row - 1, joint], durations[row]
        span = min(dt, left)
        area, left = area + span * (later + (earlier - later) * span / (2 * dt)), left - span
        least, most = min(least, earlier), max(most, earlier)
        if left < _ROUNDING:
            break
    return clip(area / (window - left), least, most), least, most
