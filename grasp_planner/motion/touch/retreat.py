"""Backing off after a contact, along the way that the arm came.

It undoes the commands, and not the measured motion: a blocked arm's controller may be far ahead of the arm.
"""

import math
from collections.abc import Callable

import numpy as np

from grasp_planner.motion.solver.diff_ik import DiffIK, Solution
from grasp_planner.motion.touch.contact import approach_speed
from grasp_planner.spatial import Array

_LEVERS = np.array([1, 1, 1, 0.2, 0.2, 0.2])  # m: how far the hand's edge moves with each part of a twist
_ELBOW = 0.05  # m that some link moves for each rad, even if the tool does not
_SPEEDS, _EASING_SPEEDS = (0.02, 0.1), (0.001, 0.05)  # m/s, least and greatest
_BLIND_SPEED, _BLIND_DISTANCE = 0.05, 0.01  # m/s and m, with no wrench to go by
_TRIAL, _RELIEF = 0.01, 1.0  # m in which the force must fall by this many N, or else backing off is no help
_SETTLING = 0.1  # s after hard braking, in which the force reads low
_CLEAR = 0.15  # s for which the force must stay low, since the arm lags behind its commands
_FROZEN = 0.2  # s in which a reading that is live changes
_LONGEST = 4.0  # s


class Retreat:
    """It brakes, and then goes back until the contact force is `relief`, in N. `is_easing` keeps it touching.

    `trail()` gives the changes of position that were commanded, newest first.
    """

    def __init__(self, trail: Callable[[], Array], relief: float, is_easing: bool = False) -> None:
        self._trail, self._relief, self._is_easing = trail, relief, is_easing
        self.is_done = self._is_over = False
        self._path = self._lengths = self._metric = self._start = self._mark = np.empty(0)
        self._travel = self._time = self._marked_force = self._pressed_at = 0.0

    def solve(
        self, solver: DiffIK, q: Array, v: Array, measured: Array, force: float | None, dt: float
    ) -> Solution:
        """One step. `force` is the contact force, or None if it cannot be felt."""
        if not len(self._path) and not v.any():
            self._begin(solver, measured, force)
        if len(self._path) and not self._is_over:
            self._time += dt
            self._is_over = self._is_enough(solver.arm.difference(measured, self._start), force)
        if self._is_over or not len(self._path):
            solution = solver.brake(q, v, dt)
            self.is_done = self._is_over and not solution.velocity.any()
            return solution
        if force is None:
            wanted = _BLIND_SPEED
        elif self._is_easing:
            wanted = float(np.clip(approach_speed(force - self._relief) / 2, *_EASING_SPEEDS))
        else:
            wanted = float(np.clip(2 * approach_speed(force), *_SPEEDS))
        ends = [self._travel, self._travel + wanted * dt]
        velocity = np.diff([np.interp(ends, self._lengths, joint) for joint in self._path.T])[:, 0] / dt
        # All joints change speed together, so that the arm keeps to the path.
        share = min(1.0, float((solver.arm.limits.acceleration * dt / (np.abs(velocity - v) + 1e-12)).min()))
        solution = solver.follow(q, v, v + share * (velocity - v), dt)
        self._travel += self._size(solution.velocity) * dt
        return solution

    def _begin(self, solver: DiffIK, measured: Array, force: float | None) -> None:
        J, count = solver.arm.jacobian(measured), len(measured)
        self._metric = np.vstack([_LEVERS[:, None] * J, _ELBOW * np.eye(count)])
        steps = self._trail()
        self._path = -np.vstack([np.zeros(count), np.cumsum(steps, axis=0)])
        self._lengths = np.r_[0.0, np.cumsum(np.linalg.norm(steps @ self._metric.T, axis=1))]
        self._start, self._mark, self._marked_force = measured, np.zeros(count), force or 0.0

    def _is_enough(self, moved: Array, force: float | None) -> bool:
        is_frozen = self._time > _FROZEN and not moved.any() and force is None
        if is_frozen or self._time > _LONGEST or self._travel >= self._lengths[-1] - 1e-6:
            return True
        if force is None:
            return self._size(moved) >= _BLIND_DISTANCE
        if self._time < _SETTLING and not self._is_easing:
            return False
        if self._size(moved - self._mark) > _TRIAL:
            if force > max(self._marked_force - _RELIEF, self._relief):
                return True
            self._mark, self._marked_force = moved, force
        self._marked_force = max(self._marked_force, force)
        self._pressed_at = self._time if force > self._relief else self._pressed_at
        return force <= self._relief and (self._is_easing or self._time > self._pressed_at + _CLEAR)

    def _size(self, change: Array) -> float:
        return math.hypot(*(self._metric @ change))
