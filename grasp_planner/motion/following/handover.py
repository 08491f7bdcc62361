"""Hands a trajectory whole to the arm's trajectory controller, and watches the arm.

The controller keeps its own clock, which a speed slider may slow or stop. So the arm is judged by where it is
on the path, and never by the time. A cancel makes the controller stop dead, so that is kept for an arm that
deviates. Any other stop, or change of speed, is a new goal that goes on from the old one.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from grasp_planner.motion.following.execution import STUCK, Ending, Execution, Tolerances, farthest
from grasp_planner.motion.following.rate_scaling import Timing
from grasp_planner.motion.following.validation import Admitted
from grasp_planner.motion.options import ServoOptions
from grasp_planner.motion.servo.feedback import JointFeedback
from grasp_planner.motion.servo.guard import SAG, CommandGuard
from grasp_planner.motion.servo.output import CLOCK_SLACK, Waypoint
from grasp_planner.motion.solver.diff_ik import DiffIK, Solution
from grasp_planner.motion.status import Reason
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

_DEVIATING = 0.05  # s for which a deviation must last, so that one bad reading cancels nothing
_UNANSWERED = 2.0  # s with no word from the controller and no progress
_QUIET = 0.25  # s with no word of progress, after which the joint states stand in for it
_FEEDBACK_PERIOD = 0.04  # s over which the slider is measured, at least, or jitter would swamp it
_LATENCY = 0.01  # s from making a goal to the controller's taking it, as a guess
_RETIMING_PERIOD = 0.1  # s between changes of speed, so that a dragged scale does not flood the controller
_ACCELERATION_RATIO = 0.95  # of the limits: the controller's cubics overshoot a little
_CREEPING = 0.01  # rad/s, below which the positions say little of the time
_NEARLY_THERE = 0.05  # s from the end, where a controller that never finishes is cancelled
_NEARBY = 0.05  # rad along the path that are always searched. A wider search could skip a loop.
_SLOWED = 0.9  # a slider that measures more than this is taken as 100%, so that jitter is not reported


class ControllerState(NamedTuple):
    """A controller's set point and its own measurement, in the arm's joint order."""

    time: float
    desired: Array
    actual: Array


class TrajectoryController(Protocol):
    """A controller's action. The attributes tell of the last goal, and are None until there is word."""

    state: ControllerState | None
    result: str | None  # "" for success, or else why it failed

    def send(self, waypoints: list[Waypoint], now: float) -> None:
        """Replace any goal. `JointCommand.waypoints` says what the times count from."""

    def cancel(self) -> None:
        """End the goal. The controller then holds its position at once."""


class Handover(Execution):
    """A trajectory that the controller runs by itself."""

    def __init__(
        self,
        admitted: Admitted,
        tolerances: Tolerances,
        collision: CollisionModel | None,
        controller: TrajectoryController,
        guard: CommandGuard,
        options: ServoOptions,
    ) -> None:
        super().__init__(admitted, tolerances, collision)
        self._controller, self._guard, self._options = controller, guard, options
        self._lengths = np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(self._path, axis=0), axis=1))]
        self._timing: Timing | None = None  # of the goal that the controller has
        self._rate = 0.0  # at which that goal ends up
        self._slider = 1.0  # how fast the controller's clock runs
        # When the set point was last known, where it was on the trajectory's clock, and on the goal's.
        self._seen_at, self._seen_path_time, self._seen_time = -math.inf, 0.0, 0.0
        self._sent_at = self._heard_at = self._advanced_at = -math.inf
        self._start_offset = self._deviated = 0.0
        self._state: ControllerState | None = None
        self._reading, self._read_since = np.empty(0), -math.inf

    @property
    def set_point(self) -> Array:
        """Where the controller was last known to be holding the arm."""
        return self.trajectory.positions(self._seen_path_time)

    def velocity(self, now: float) -> Array:
        """That the controller is about to command."""
        if self._timing is None:
            return 0 * self.trajectory.start
        time = self._seen_time + self._slider * (now - self._seen_at + 2 * _LATENCY)
        _, path_time, rate = self._timing.at(np.array(time))
        return self.trajectory.velocities(path_time) * (rate * self._slider)

    def trail(self) -> Array:
        """The changes of position that have brought the arm here, newest first."""
        passed = np.vstack([self._path[self._times < self._seen_path_time], self.set_point])
        return np.diff(passed, axis=0)[::-1]

    def abandon(self, message: str, ending: Ending = Ending.INTERRUPTED) -> None:
        """End at once, and cancel the goal."""
        if self._timing and not self.is_at_rest:
            self._controller.cancel()
        super().abandon(message, ending)

    def step(self, solver: DiffIK, feedback: JointFeedback, scale: float, now: float, dt: float) -> Solution:
        """Call it only while nothing is streamed, since a streamed command would replace the goal."""
        self.time, q = self._locate(solver, feedback.positions, self.time)
        if self._timing:
            self._hear_controller(solver, self._timing, now)
        is_frozen = self._is_frozen(solver, feedback.positions, now)
        if self._timing is None and self._seen_path_time >= self.trajectory.duration:
            self._watch_arrival(np.abs(q - self.trajectory.end), solver.arm, dt)
        elif self._sent_at > -math.inf:
            self._watch_arm(q, solver.arm, feedback.measured_at, is_frozen, dt)
        on_path, v = self.trajectory.positions(self.time), self.trajectory.velocities(self.time) * self._rate
        self._watch_world(on_path, solver.stop_time(on_path, v))

        wanted = 0.0 if self.ending else min(scale, self._top_rate)
        if self.is_at_rest or (self.ending and self._timing is None):
            self.is_at_rest, feedback.is_frozen = True, is_frozen
        elif self._timing is None and wanted and self._seen_path_time < self.trajectory.duration:
            self._start(solver, q, wanted, now)
        elif self._timing and wanted != self._rate and (not wanted or now > self._sent_at + _RETIMING_PERIOD):
            self._replace(solver, self._timing, wanted, now, feedback.shares_clock)
        reasons: dict[str, str] = {Reason.SPEED_SLIDER: f"{self._slider:.0%}"} if self._slider < 1 else {}
        return Solution(v, self._slider, reasons.copy)

    def _hear_controller(self, solver: DiffIK, timing: Timing, now: float) -> None:
        result, state = self._controller.result, self._controller.state
        self._state = state or self._state
        is_at_end = timing.path_times[-1] - self._seen_path_time < _NEARLY_THERE
        if result is None and is_at_end and now - self._advanced_at > STUCK:
            self._controller.cancel()  # it waits for tolerances of its own, and may do so for ever
            result = ""
        if result is not None:
            self._timing, self._rate, self._seen_path_time = None, 0.0, timing.path_times[-1]
            if result:
                self.abandon(f"the controller gave up: {result}")
            return
        if state:
            self._heard_at = max(self._heard_at, state.time)
            if state.time > self._seen_at + _FEEDBACK_PERIOD:
                path_time, _ = self._locate(solver, state.desired, self._seen_path_time)
                self._note_progress(timing, path_time, state.time)
        elif now > max(self._sent_at + _QUIET, self._seen_at + _FEEDBACK_PERIOD):
            self._note_progress(timing, self.time, now)
        if self.ending and now - self._advanced_at > _QUIET:
            self.abandon(self.message)  # its slider is at zero, and it must not go on when that is raised
        elif now - max(self._heard_at, self._advanced_at) > _UNANSWERED:
            self.abandon("the controller does not answer")

    def _note_progress(self, timing: Timing, path_time: float, at: float) -> None:
        time, speed = timing.time_of(path_time), np.abs(self.trajectory.velocities(path_time)).max()
        if self._seen_time > timing.times[0] and speed > _CREEPING:
            slider = max((time - self._seen_time) / (at - self._seen_at), 0.0)
            self._slider = slider if slider < _SLOWED else 1.0
        if path_time > self._seen_path_time + 1e-5:
            self._advanced_at = at
        self._seen_at, self._seen_path_time, self._seen_time = at, path_time, time

    def _is_frozen(self, solver: DiffIK, reading: Array, now: float) -> bool:
        """Whether the joint states have stood still, while the controller measured the arm elsewhere."""
        if not np.array_equal(reading, self._reading):
            self._reading, self._read_since = reading, now
        if self._state is None or self._state.time <= self._read_since:
            return False
        return bool(np.abs(solver.arm.difference(self._state.actual, reading)).max() > SAG)

    def _watch_arm(self, q: Array, arm: Arm, measured_at: float, is_frozen: bool, dt: float) -> None:
        """It must be on the path, and no further behind the set point than its lag explains."""
        positions = self.trajectory.positions
        lag = self._options.max_lag + max(self._seen_at - measured_at, 0)
        errors = np.abs(q - positions(max(self.time, self._seen_path_time - lag * self._top_rate)))
        due = self._seen_path_time + self._slider * self._rate * max(measured_at - self._seen_at, 0)
        behind = np.abs(q - positions(max(self.time, due)))
        is_astray = errors.max() > self._options.max_tracking_error + self._start_offset
        self._deviated = self._deviated + dt if is_astray or (behind > self._tolerances.path).any() else 0.0
        if self._deviated > _DEVIATING and is_frozen:
            self.stop("the joint states have frozen")
        elif self._deviated > _DEVIATING:
            self.abandon(f"the arm is not following: {farthest(behind, arm)}", Ending.BLOCKED)

    def _start(self, solver: DiffIK, q: Array, wanted: float, now: float) -> None:
        """With no point at time zero, the controller goes to the first from where it measures the arm."""
        path_time, limits = self._seen_path_time, solver.arm.limits
        offset = np.abs(self.trajectory.positions(path_time) - q)
        lead_in = _LATENCY + max(
            np.sqrt(6 * offset / limits.acceleration).max(), *1.5 * offset / limits.velocity
        )
        self._start_offset = float(offset.max())
        head = Timing(*np.array([[lead_in], [path_time], [0.0 if path_time else wanted]]))
        self._send(solver, head, wanted, now, [Waypoint(0.0, q, 0 * q)])

    def _replace(self, solver: DiffIK, old: Timing, wanted: float, now: float, shares_clock: bool) -> None:
        """The new goal begins as the old one goes on, so that it matters little when it arrives."""
        is_stamped = shares_clock and self._slider == 1  # a slider does not slow the time since a stamp
        offsets = np.array([-CLOCK_SLACK, 0.0, CLOCK_SLACK] if is_stamped else [0.0])
        time = self._seen_time + self._slider * (now - self._seen_at + (0.0 if is_stamped else _LATENCY))
        if time <= old.times[0] and self.ending:
            self.abandon(self.message)  # it has not got going
        elif old.times[0] <= time + offsets[0] and time + offsets[-1] < old.times[-1]:
            self._send(solver, old.at(time + offsets)._replace(times=offsets), wanted, now, [])

    def _send(self, solver: DiffIK, head: Timing, wanted: float, now: float, implied: list[Waypoint]) -> None:
        limits = _ACCELERATION_RATIO * solver.arm.limits.acceleration
        timing = head.continued(self.trajectory, wanted, limits, solver.stop_time)
        waypoints = timing.waypoints(self.trajectory)
        if len(waypoints) + len(implied) < 2:
            return
        if violation := self._guard.check_whole(implied + waypoints):
            self.abandon(f"{Reason.UNSAFE_COMMAND} ({violation})")
            return
        self._controller.send(waypoints, now)
        self._timing, self._rate, self._seen_time = timing, wanted, 0.0
        self._sent_at = self._seen_at = self._heard_at = self._advanced_at = now

    def _locate(self, solver: DiffIK, positions: Array, near: float) -> tuple[float, Array]:
        """The time of the path's nearest point in the stretch round `near`; and `positions` on its turn."""
        there = self.trajectory.positions(near)
        q = there + solver.arm.difference(positions, there)
        length, reach = np.interp(near, self._times, self._lengths), 2 * math.dist(q, there) + _NEARBY
        first, last = np.searchsorted(self._lengths, [length - reach, length + reach])
        rows = slice(max(first - 1, 0), last + 1)
        starts, chords, times = self._path[rows][:-1], np.diff(self._path[rows], axis=0), self._times[rows]
        shares = np.clip(((q - starts) * chords).sum(axis=1) / ((chords**2).sum(axis=1) + 1e-30), 0, 1)
        times = times[:-1] + shares * np.diff(times)
        distances = np.linalg.norm(starts + shares[:, None] * chords - q, axis=1)
        # Where a path doubles back, it passes twice. The arm is then likelier to have gone on than back.
        bias = np.where(times < near, 0.01, 1e-4) * np.abs(times - near)
        return float(times[(distances + bias).argmin()]), q
