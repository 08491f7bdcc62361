"""Of several goal postures, the one whose path is shortest. The first that a search joins may be far."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grasp_planner.planning import smoothing
from grasp_planner.planning.rrt import find_path
from grasp_planner.robot import Arm
from grasp_planner.robot.collision.sweep import Checker
from grasp_planner.spatial import Array

_ALIKE = 0.5  # rad by which the goals of one search may differ in their distance
_FIRST_SAMPLES = 3000  # for one of them, while there are other goals to try
_WORTH_A_TRY = 1.25  # times the distance of the next goals, past which a path might be bettered
_JOINT_MARGIN = 0.01  # rad short of the limits, which leaves the servo its own


class Path(NamedTuple):
    corners: Array
    radii: Array

    @property
    def length(self) -> float:
        return float(np.linalg.norm(np.diff(self.corners, axis=0), axis=1).sum())


def shortest_path(
    arm: Arm,
    checker: Checker,
    start: Array,
    goals: Array,
    samples: int,
    rng: np.random.Generator,
    should_stop: Callable[[], bool],
) -> Path | None:
    """The nearest goals are tried first, and farther ones while they might be quicker to reach."""

    def search(ends: Array, count: int) -> Path | None:
        corners = find_path(checker, start, ends, _bounds(arm, start, ends), count, rng, should_stop)
        return (
            None if corners is None else Path(*smoothing.smoothed(checker, corners, arm.limits.velocity, rng))
        )

    distances, found = np.linalg.norm(goals - start, axis=1), list[Path]()
    is_left = np.full(len(goals), np.ptp(distances) > _ALIKE)
    while is_left.any() and all(path.length > _WORTH_A_TRY * distances[is_left].min() for path in found):
        is_tried = is_left & (distances <= distances[is_left].min() + _ALIKE)
        found += filter(None, [search(goals[is_tried], min(samples, _FIRST_SAMPLES))])
        is_left &= ~is_tried
    return min(found, key=lambda path: path.length) if found else search(goals, samples)


def _bounds(arm: Arm, start: Array, goals: Array) -> Array:
    """The joints' ranges, but no more than half a turn beyond the ends."""
    points = np.vstack([start, goals])
    low, high = points.min(axis=0), points.max(axis=0)
    lower = np.clip(arm.limits.lower + _JOINT_MARGIN, low - np.pi, low)
    return np.array([lower, np.clip(arm.limits.upper - _JOINT_MARGIN, high, high + np.pi)])
