"""Going along a trajectory at another rate, and changing that rate within the acceleration limits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.servo.output import Waypoint
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.spatial import Array

_STEP = 0.01  # s between the points of a change of rate
_LEAST_GAP = 1e-4  # s between two points, since a controller refuses equal times


class Timing(NamedTuple):
    """At `times`, the trajectory's own clock reads `path_times` and runs at `rates`."""

    times: Array
    path_times: Array
    rates: Array

    def at(self, times: Array) -> "Timing":
        """Interpolated at other times."""
        return Timing(times, *(np.interp(times, self.times, column) for column in self[1:]))

    def time_of(self, path_time: float) -> float:
        """When the trajectory's clock reads `path_time`."""
        return float(np.interp(path_time, self.path_times, self.times))

    def waypoints(self, trajectory: Trajectory) -> list[Waypoint]:
        """One for each of `times`. The last is at rest."""
        velocities = trajectory.velocities(self.path_times) * self.rates[:, None]
        velocities[-1] = 0.0  # a controller refuses a rounding error here
        return list(map(Waypoint, self.times.tolist(), trajectory.positions(self.path_times), velocities))

    def continued(
        self, trajectory: Trajectory, wanted: float, limits: Array, stop_time: Callable[[Array, Array], float]
    ) -> "Timing":
        """From its last point to the rate `wanted`, and then to the end. At zero, it ends where it stops."""
        rows = list(zip(*self, strict=True))
        time, path_time, rate = rows[-1]
        while rate != wanted and path_time < trajectory.duration:
            slowest = stop_time(trajectory.positions(path_time), trajectory.velocities(path_time) * rate)
            before, rate = rate, next_rate(trajectory, path_time, rate, wanted, limits, slowest, _STEP)
            time, path_time = time + _STEP, min(path_time + (before + rate) / 2 * _STEP, trajectory.duration)
            rows.append((time, path_time, rate))
        if rate and path_time < trajectory.duration:
            rest = np.r_[
                trajectory.times[:-1][trajectory.times[:-1] > path_time + _LEAST_GAP], trajectory.duration
            ]
            rows += [(time + max(each - path_time, _LEAST_GAP) / rate, each, rate) for each in rest]
        return Timing(*np.array(rows).T)


def next_rate(
    trajectory: Trajectory,
    time: float,
    rate: float,
    wanted: float,
    limits: Array,
    stop_time: float,
    dt: float,
) -> float:
    """As near to `wanted` as  |bend × rate² + slope × d(rate)/dt| ≤ limits  allows, throughout the step."""
    if rate == wanted:
        return rate
    ends = np.array([time, time + rate * dt])
    slope = trajectory.velocities(ends)
    curving = trajectory.accelerations(ends) * rate**2 * np.sign(slope * (wanted - rate))
    change = dt * float((np.maximum(limits - curving, 0.0) / np.maximum(np.abs(slope), 1e-12)).min())
    if wanted < rate and stop_time > 0:
        change = min(change, rate * dt / stop_time)  # which knows the torque limits too
    return min(max(wanted, rate - change), rate + change)
