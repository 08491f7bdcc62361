"""Follows a trajectory on a clock of its own, so that slowing and stopping never leave the checked path."""

import enum
import math
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.admission import Admitted
from grasp_planner.motion.diff_ik import DiffIK, Solution
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

_GAIN = 25.0  # 1/s. It acts on the servo's reference, so the arm's lag is not in this loop.
_SLACK = 0.005  # rad behind, past which the clock waits for the arm
_HELD_BACK = 0.1  # the share of the time for which it has lately waited, at which the arm counts as slow
_CUT = 0.002  # rad by which a slow arm may leave a bend
_OFF_PATH = 0.05  # rad
_SETTLING = 0.2  # s in which an arm that is short of the end has come no nearer
_STUCK = 1.0  # s without headway
_HEADWAY = 0.02  # s on the trajectory's clock, at full rate
_LOOK_AHEAD = 0.25  # s of path, beyond a stop, that one step checks in a new world


class Ending(enum.StrEnum):
    ARRIVED = enum.auto()
    STOPPED = enum.auto()  # by a cancel, a pause, a fault in the inputs, or something new across the path
    OFF_PATH = enum.auto()
    SHORT_OF_GOAL = enum.auto()


class Tolerances(NamedTuple):
    """Of the measured positions, in rad: one number, or one for each joint."""

    path: Array | float = math.inf
    goal: Array | float = 0.02
    arrival: Array | float = (
        5e-4  # within which it ends at once. Within `goal` it ends when it comes no nearer.
    )
    goal_time: float = math.inf  # s, after the trajectory's clock has reached its end


class Follower:
    """`ending` and `message` are set as soon as it begins to stop, and `is_done` once it is at rest."""

    def __init__(
        self, admitted: Admitted, tolerances: Tolerances, collision: CollisionModel | None, max_lag: float
    ) -> None:
        self.trajectory, self._top_rate, self._world = admitted
        self._tolerances, self._collision, self._max_lag = tolerances, collision, max_lag
        self._times = self.trajectory.sample_times()
        self._path = self.trajectory.positions(self._times)
        self._checked_row, self._limits = len(self._times), np.empty(0)
        self.time = self._rate = self._marked_time = self._waited = self._overtime = 0.0
        self._least_error, self._held_share = math.inf, 0.0
        self.ending: Ending | None = None
        self.message, self.is_done = "", False

    def stop(self, message: str, ending: Ending = Ending.STOPPED) -> None:
        """Brake along the path. The first cause stands."""
        if self.ending is None:
            self.ending, self.message = ending, message

    def skip(self, lost: float) -> None:
        """The controller kept the last velocity for this much longer than that step allowed for."""
        if self.time < self.trajectory.duration:
            self.time = min(max(self.time + self._rate * lost, 0.0), self.trajectory.duration)

    def abandon(self, message: str) -> None:
        """The arm is no longer where this had put it, so the servo must brake by itself."""
        self.stop(message)
        self.is_done = True

    def solve(self, solver: DiffIK, q: Array, v: Array, measured: Array, scale: float, dt: float) -> Solution:
        """One step from the reference q and the last velocity v, at `scale` times the trajectory's speed."""
        trajectory, arm = self.trajectory, solver.arm
        desired, slope = trajectory.positions(self.time), trajectory.velocities(self.time)
        error, stop_time = arm.difference(desired, q), solver.stop_time(q, v)
        self._watch_world(desired, stop_time)
        self._watch_arm(error, arm.difference(desired, measured), arm.joint_names, scale, dt)
        if self.ending and (
            self._rate == 0 or self.time >= trajectory.duration or self.ending != Ending.STOPPED
        ):
            solution = solver.brake(q, v, dt)
            self.is_done = not solution.velocity.any()
            return solution

        wanted = 0.0 if self.ending else min(scale, self._top_rate, self._rate_when_held_back(slope))
        self._rate = self._next_rate(wanted, slope, arm.limits.acceleration, stop_time, dt)
        advance = self._rate * dt
        # The correction is no faster than the joints can brake from within the error.
        gain = min(_GAIN, 0.5 / dt, math.sqrt((arm.limits.acceleration / (np.abs(error) + 1e-12)).min()))
        velocity = (trajectory.positions(self.time + advance) - desired) / dt + gain * error * (wanted > 0)
        # An arm that is held back keeps its commanded speed, and the clock waits for it.
        if (speed := math.hypot(*slope)) * advance > 0:
            held = min(max((float(error @ slope) / speed - _SLACK) / speed, 0.0), advance)
            self._held_share += (held / advance - self._held_share) * min(dt / _SETTLING, 1.0)
            advance -= held
        self.time = min(self.time + advance, trajectory.duration)
        return solver.follow(q, v, velocity, dt)

    def _rate_when_held_back(self, slope: Array) -> float:
        """A slow arm trails the reference by `max_lag` along the tangent, and so leaves a fast bend."""
        if self._held_share < _HELD_BACK or not slope.any():
            return 1.0
        acceleration = self.trajectory.accelerations(self.time)
        across = np.abs(acceleration - slope * (acceleration @ slope) / (slope @ slope)).max()
        return math.sqrt(2 * _CUT / max(across, 1e-9)) / self._max_lag

    def _next_rate(self, wanted: float, slope: Array, limits: Array, stop_time: float, dt: float) -> float:
        """As near to `wanted` as  |bend × rate² + slope × d(rate)/dt| ≤ limits  allows."""
        rate = self._rate
        if rate == wanted:
            return rate
        curving = self.trajectory.accelerations(self.time) * rate**2 * np.sign(slope * (wanted - rate))
        change = dt * float((np.maximum(limits - curving, 0.0) / np.maximum(np.abs(slope), 1e-12)).min())
        if wanted < rate and stop_time > 0:
            change = min(change, rate * dt / stop_time)  # which knows the torque limits too
        return min(max(wanted, rate - change), rate + change)

    def _watch_world(self, desired: Array, stop_time: float) -> None:
        """In a new world, check the rest of the path a stretch at each step, so that no step is long."""
        if self._collision is None or self.ending:
            return
        if self._collision.world is not self._world:
            self._world, self._limits = (
                self._collision.world,
                self._collision.limits_from(desired, 0, 0, True),
            )
            self._checked_row = int(np.searchsorted(self._times, self.time))
        if (first := self._checked_row) < len(self._times) - 1:
            last = max(
                int(np.searchsorted(self._times, self._times[first] + stop_time + _LOOK_AHEAD)), first + 1
            )
            if hit := self._collision.first_collision(self._path[first : last + 1], self._limits):
                self.stop(f"the world has changed, and {hit}")
            self._checked_row = last

    def _watch_arm(self, error: Array, lag: Array, names: tuple[str, ...], scale: float, dt: float) -> None:
        """`error` is the reference's, and `lag` the measured position's."""
        at_end, distance, tolerances = self.time >= self.trajectory.duration, np.abs(lag), self._tolerances
        has_advanced = self.time >= self._marked_time + _HEADWAY * min(scale, self._top_rate) and not at_end
        if has_advanced or scale == 0 or (at_end and distance.max() < 0.95 * self._least_error):
            self._marked_time, self._waited = self.time, 0.0
            self._least_error = distance.max() if at_end else math.inf
        self._waited, self._overtime = self._waited + dt, self._overtime + dt * at_end
        is_settled = (distance <= tolerances.arrival).all() or self._waited > _SETTLING
        behind = f"{names[distance.argmax()]} is {distance.max():.3f} rad from where it should be"
        if np.abs(error).max() > _OFF_PATH or (distance > tolerances.path).any():
            self.stop(behind, Ending.OFF_PATH)
        elif at_end and is_settled and (distance <= tolerances.goal).all():
            self.stop("arrived", Ending.ARRIVED)
        elif self._waited > _STUCK or (
            self._overtime > tolerances.goal_time and (distance > tolerances.goal).any()
        ):
            self.stop(
                f"the arm is not following: {behind}", Ending.SHORT_OF_GOAL if at_end else Ending.OFF_PATH
            )
