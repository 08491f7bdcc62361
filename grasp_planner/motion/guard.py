"""The last stage. Every command for the arm is made here, from the one before.

A velocity that breaks a limit is replaced by braking. What passes is averaged over `JointLimits.jerk_time`.
That bounds the jerk, and keeps the other limits, since an average of permitted motions is permitted too.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from grasp_planner.jit import kernel
from grasp_planner.motion.braking import joint_bounds, stop_time, stoppable_speed
from grasp_planner.motion.options import ServoOptions
from grasp_planner.motion.output import Waypoint
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

SAG = 0.002  # rad: an arm this near its last command has not been moved by anything else
_ROUNDING = 1e-9
_HISTORY = 256  # steps: the longest jerk time at the highest rate, and some more
_LIMITS = ("acceleration", "velocity", "position")
_SPLINE_SLACK = 1.05  # of a limit: a spline through samples of a motion overshoots its rates a little
_MOST_SAMPLES, _SAMPLING = 5000, 0.01  # s


class CommandGuard:
    """`position` and `velocity` are the last command. `violation` names the limit that it had to defend.

    The solver works ahead of the averaging: from the velocity `unsmoothed`, at `lead` beyond the position.
    """

    def __init__(self, arm: Arm, options: ServoOptions) -> None:
        self._arm, self._output, count = arm, options.output, len(arm.joint_names)
        # Between the solver's margin and the limit, since uneven steps can take it a little further.
        self._limits, self._window = arm.limits.table(options.joint_margin / 2), arm.limits.jerk_time
        self._history, self._newest = np.zeros((_HISTORY, count + 1)), 0  # velocities, and each one's dt
        self.position, self.violation = np.full(count, np.nan), ""
        self.velocity, self.unsmoothed, self.lead = np.zeros(count), np.zeros(count), np.zeros(count)
        self._history[:, -1] = self._window
        self.step(self.position, self.braking(self.position, 1.0), 1.0)  # loads the kernels

    def step(self, q: Array, wanted: Array, dt: float) -> None:
        """Make the next command. It goes on from q only if the controller takes no positions."""
        start, self._newest = (
            q if self._output == "velocity" else self.position,
            (self._newest + 1) % _HISTORY,
        )
        state, breach = _next_command(
            start, self.lead, wanted, dt, self._limits, self._history, self._newest, self._window
        )
        self.position, self.velocity, self.unsmoothed, self.lead = state[0], state[1], state[2], state[3]
        self.violation = self._describe(*divmod(breach, len(_LIMITS))) if breach >= 0 else ""

    def braking(self, q: Array, dt: float) -> Array:
        """The velocity to ask for, when the solver has none."""
        return _braking(q + self.lead, self.unsmoothed, self._limits, dt)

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
        self.velocity, self.unsmoothed, self.lead = v, v, v * (self._window / 2)
        self._history[:] = [*v, self._window]

    def _describe(self, joint: int, limit: int) -> str:
        return f"{self._arm.joint_names[joint]}'s {_LIMITS[limit]}"


@kernel
def _next_command(
    q: Array, lead: Array, wanted: Array, dt: float, limits: Array, history: Array, newest: int, window: float
) -> tuple[Array, int]:
    """The rows position, velocity, unsmoothed velocity and lead; and the code of a breach, or -1."""
    count, ahead = len(q), q + lead
    before = history[newest - 1, :count].copy()
    breach = _first_breach(ahead, before, wanted, limits, dt)
    if breach >= 0:
        wanted = _braking(ahead, before, limits, dt)
    history[newest, count] = dt
    state = np.empty((4, count))
    for joint in range(count):
        history[newest, joint] = v = wanted[joint]
        mean, least, most = _average(history, newest, joint, window)
        state[0, joint], state[1, joint], state[2, joint] = q[joint] + mean * dt, mean, v
        # With even steps the lead is within these bounds. They keep uneven ones from adding up.
        state[3, joint] = min(max(lead[joint] + (v - mean) * dt, least * window / 2), most * window / 2)
    return state, breach


@kernel
def _braking(q: Array, v: Array, limits: Array, dt: float) -> Array:
    return joint_bounds(q, v, limits, stop_time(v, limits[3]), dt)[2] if v.any() else v


@kernel
def _first_breach(q: Array, before: Array, v: Array, limits: Array, dt: float) -> int:
    for joint in range(len(q)):
        speed, change = abs(v[joint]), limits[3, joint] * dt + _ROUNDING
        if not abs(v[joint] - before[joint]) <= change:  # NaN too
            return 3 * joint
        if speed > max(abs(before[joint]) - change, 0.0) + 2 * _ROUNDING:  # it could have braked harder
            if speed > limits[2, joint] + _ROUNDING:
                return 3 * joint + 1
            room = limits[1, joint] - q[joint] if v[joint] > 0 else q[joint] - limits[0, joint]
            if not speed <= stoppable_speed(room, limits, joint, dt) + _ROUNDING:
                return 3 * joint + 2
    return -1


@kernel
def _average(history: Array, newest: int, joint: int, window: float) -> tuple[float, float, float]:
    """Over the window, of the straight lines between the velocities; and the least and greatest of those."""
    least = most = history[newest, joint]
    area, left = 0.0, window
    for row in range(newest, newest - len(history) + 1, -1):
        later, earlier, dt = history[row, joint], history[row - 1, joint], history[row, -1]
        span = min(dt, left)
        area, left = area + span * (later + (earlier - later) * span / (2 * dt)), left - span
        least, most = min(least, earlier), max(most, earlier)
        if left < _ROUNDING:
            break
    return min(max(area / (window - left), least), most), least, most
