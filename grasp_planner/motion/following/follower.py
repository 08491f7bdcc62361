"""Follows a trajectory on a clock of its own, so that slowing and stopping never leave the checked path."""

import math

import numpy as np

from grasp_planner.motion.following.execution import SETTLING, STUCK, Ending, Execution, Tolerances, farthest
from grasp_planner.motion.following.rate_scaling import next_rate
from grasp_planner.motion.following.validation import Admitted
from grasp_planner.motion.solver.diff_ik import DiffIK, Solution
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

_GAIN = 25.0  # 1/s. It acts on the servo's reference, so the arm's lag is not in this loop.
_SLACK = 0.005  # rad behind, past which the clock waits for the arm
_HELD_BACK = 0.1  # of the time spent waiting, from which the arm counts as slow and bends are taken gently
_CUT = 0.002  # rad by which a slow arm may leave a bend
_OFF_PATH = 0.05  # rad from the checked path, past which nothing is known to be free
_LEAST_PROGRESS = 0.02  # s on the trajectory's clock, at full rate. Less within `STUCK` is a stuck arm.


class Follower(Execution):
    """A trajectory that the servo streams to the controller, a step at a time."""

    def __init__(
        self, admitted: Admitted, tolerances: Tolerances, collision: CollisionModel | None, max_lag: float
    ) -> None:
        super().__init__(admitted, tolerances, collision)
        self._max_lag = max_lag
        self._rate = self._marked_time = self._waited = self._waiting_ratio = 0.0

    def skip(self, lost: float) -> None:
        """The controller kept the last velocity for this much longer than that step allowed for."""
        if self.time < self.trajectory.duration:
            self.time = min(max(self.time + self._rate * lost, 0.0), self.trajectory.duration)

    def solve(self, solver: DiffIK, q: Array, v: Array, measured: Array, scale: float, dt: float) -> Solution:
        """One step from the reference q and the last velocity v, at `scale` times the trajectory's speed."""
        trajectory, arm = self.trajectory, solver.arm
        desired, slope = trajectory.positions(self.time), trajectory.velocities(self.time)
        error, stop_time = arm.difference(desired, q), solver.stop_time(q, v)
        self._watch_world(desired, stop_time)
        self._watch_arm(error, arm.difference(desired, measured), arm, scale, dt)
        if self.ending and (
            self._rate == 0 or self.time >= trajectory.duration or self.ending is Ending.BLOCKED
        ):
            solution = solver.brake(q, v, dt)
            self.is_at_rest = not solution.velocity.any()
            return solution

        wanted = 0.0 if self.ending else min(scale, self._top_rate, self._rate_when_held_back(slope))
        self._rate = next_rate(
            trajectory, self.time, self._rate, wanted, arm.limits.acceleration, stop_time, dt
        )
        advance = self._rate * dt
        # The correction is no faster than the joints can brake from within the error.
        gain = min(_GAIN, 0.5 / dt, math.sqrt((arm.limits.acceleration / (np.abs(error) + 1e-12)).min()))
        velocity = (trajectory.positions(self.time + advance) - desired) / dt + gain * error * (wanted > 0)
        # An arm that is held back keeps its commanded speed, and the clock waits for it.
        if (speed := math.hypot(*slope)) * advance > 0:
            held = min(max((float(error @ slope) / speed - _SLACK) / speed, 0.0), advance)
            self._waiting_ratio += (held / advance - self._waiting_ratio) * min(dt / SETTLING, 1.0)
            advance -= held
        self.time = min(self.time + advance, trajectory.duration)
        return solver.follow(q, v, velocity, dt)

    def _rate_when_held_back(self, slope: Array) -> float:
        """A slow arm trails the reference by `max_lag` along the tangent, and so leaves a fast bend."""
        if self._waiting_ratio < _HELD_BACK or not slope.any():
            return 1.0
        acceleration = self.trajectory.accelerations(self.time)
        across = np.abs(acceleration - slope * (acceleration @ slope) / (slope @ slope)).max()
        return math.sqrt(2 * _CUT / max(across, 1e-9)) / self._max_lag

    def _watch_arm(self, error: Array, lag: Array, arm: Arm, scale: float, dt: float) -> None:
        """`error` is the reference's, and `lag` the measured position's."""
        distances, self._waited = np.abs(lag), self._waited + dt
        if self.time >= self._marked_time + _LEAST_PROGRESS * min(scale, self._top_rate):
            self._marked_time, self._waited = self.time, 0.0
        if np.abs(error / arm.units).max() > _OFF_PATH or (distances > self._tolerances.path).any():
            self.stop(farthest(distances, arm), Ending.BLOCKED)
        elif self.time >= self.trajectory.duration:
            self._watch_arrival(distances, arm, dt)
        elif self._waited > STUCK:
            self.stop(f"the arm is not following: {farthest(distances, arm)}", Ending.BLOCKED)
