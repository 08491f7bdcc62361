"""What constraints are told about one step, and what they answer."""

import math
from collections.abc import Callable
from typing import NamedTuple

from grasp_planner.motion.braking import approach_limits
from grasp_planner.spatial import Array


class Step(NamedTuple):
    q: Array
    v: Array  # the velocity of the step before
    dt: float
    stop_time: float
    J: Array  # the tool's Jacobian, all six rows
    twist: Array  # what the command asks of the tool
    top_speed: float = math.inf  # at which the joints can still hold the tool on its line
    coasting: float = 0.0  # s for which the arm would keep its velocity, if the servo died now

    def approach_limits(self, distances: Array, rows: Array) -> Array:
        """Upper bounds for `rows @ v`, the rates at which `distances` close, that leave room to stop."""
        return approach_limits(distances, rows @ self.v, self.stop_time, self.dt)


class Rows(NamedTuple):
    """`A @ v ≤ upper` on the next velocity. `describe(row)` names what a row protects."""

    A: Array
    upper: Array
    describe: Callable[[int], str]
