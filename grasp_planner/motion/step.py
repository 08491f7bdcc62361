"""The data of one step: what constraints are told and what they answer, and what the kernels share."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.solver.braking import approach_limits
from grasp_planner.spatial import Array


class Step(NamedTuple):
    """In SI units, with twists at the tool point in the base's axes."""

    q: Array
    v: Array  # the velocity of the step before
    dt: float
    stop_time: float
    J: Array  # the tool's Jacobian, all six rows
    twist: Array  # what the command asks of the tool
    top_speed: float = math.inf  # at which the joints can still hold the tool on its line
    coasting: float = 0.0  # s for which the arm would keep its velocity, if the servo died now
    may_touch: frozenset[str] = frozenset()  # the bodies from which the hand need keep no clearance

    def approach_limits(self, distances: Array, rows: Array) -> Array:
        """Upper bounds for `rows @ v`, the rates at which `distances` close, that let the arm stop."""
        return approach_limits(np.array(distances, float), rows @ self.v, self.stop_time, self.dt)


class Rows(NamedTuple):
    """`A @ v ≤ upper` on the next velocity. `describe(row)` names what a row protects."""

    A: Array
    upper: Array
    describe: Callable[[int], str]


class JointState(NamedTuple):
    """The positions, the velocities of the step before, and `braking.limit_records`."""

    q: Array
    v: Array
    limits: np.ndarray


class Task(NamedTuple):
    """Make J v equal V, stay near `v_null` in the null space, and keep A v ≤ upper."""

    J: Array
    V: Array
    v_null: Array
    A: Array
    upper: Array


def joint_task(joints: int) -> Task:
    """To follow the joint velocities that are put in its V."""
    return Task(np.eye(joints), np.zeros(joints), np.zeros(joints), np.zeros((0, joints)), np.zeros(0))
