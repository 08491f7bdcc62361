"""The tool's Jacobian and its derivatives, for the compiled step. Pinocchio is their reference in the tests.

In a chain, every derivative of a column of the Jacobian is a cross product of two columns.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.vectors import Vector, cross, dot, plus, row, set_row, times
from grasp_planner.jit import small_step
from grasp_planner.robot.kinematics import Chain, Placement, place_chain, unit_twist
from grasp_planner.spatial import Array

_ZERO = (0.0, 0.0, 0.0)


class Columns(NamedTuple):
    """A row for each joint from base to tool, mimic joints too: its unit twist at the tool point.

    That joint moves at `ratios` times the velocity of the commanded joint `leaders`.
    """

    linear: Array
    angular: Array
    leaders: np.ndarray
    ratios: Array


def new_columns(chain: Chain) -> Columns:
    """For `place_columns` to fill in."""
    linear, angular = np.zeros((2, len(chain.coupling), 3))
    return Columns(linear, angular, np.abs(chain.coupling).argmax(axis=1), chain.coupling.sum(axis=1))


@small_step
def place_columns(chain: Chain, q: Array, at: Placement, columns: Columns, J: Array) -> None:
    """Fill in `columns`, and J as `Arm.jacobian` gives it."""
    p_BT = place_chain(chain, q, at)[3]
    for axis in range(6):
        for leader in range(len(q)):
            J[axis, leader] = 0.0
    for joint in range(len(columns.leaders)):
        linear, angular = unit_twist(chain.linkage, at.X_BJ, joint + 1)
        linear, leader = plus(linear, cross(angular, p_BT)), columns.leaders[joint]
        set_row(columns.linear, joint, linear)
        set_row(columns.angular, joint, angular)
        for axis in range(3):
            J[axis, leader] += columns.ratios[joint] * columns.linear[joint, axis]
            J[3 + axis, leader] += columns.ratios[joint] * columns.angular[joint, axis]


@small_step
def bias_acceleration(columns: Columns, v: Array, acceleration: Array) -> None:
    """Fill in J̇ v: the tool's six accelerations while every joint keeps its velocity."""
    omega = linear = angular = _ZERO
    for joint in range(len(columns.leaders)):
        rate = columns.ratios[joint] * v[columns.leaders[joint]]
        turn, shift = times(row(columns.angular, joint), rate), times(row(columns.linear, joint), rate)
        linear = plus(linear, cross(plus(times(omega, 2.0), turn), shift))
        angular, omega = plus(angular, cross(omega, turn)), plus(omega, turn)
    acceleration[0], acceleration[1], acceleration[2] = linear
    acceleration[3], acceleration[4], acceleration[5] = angular


@small_step
def weighted_derivative(columns: Columns, W: Array, gradient: Array) -> None:
    """Fill in ⟨W, ∂J/∂qₖ⟩ for each commanded joint k. W has J's shape."""
    for leader in range(len(gradient)):
        gradient[leader] = 0.0
    before = after = _ZERO
    for joint in range(len(columns.leaders)):  # a joint moves the tool point against the axes up to its own
        before = plus(before, cross(_weights(columns, W, joint, 0), row(columns.angular, joint)))
        gradient[columns.leaders[joint]] += columns.ratios[joint] * dot(row(columns.linear, joint), before)
    for joint in range(len(columns.leaders) - 1, -1, -1):  # and it turns the columns after its own
        gradient[columns.leaders[joint]] += columns.ratios[joint] * dot(row(columns.angular, joint), after)
        after = plus(after, cross(row(columns.linear, joint), _weights(columns, W, joint, 0)))
        after = plus(after, cross(row(columns.angular, joint), _weights(columns, W, joint, 3)))


@small_step
def _weights(columns: Columns, W: Array, joint: int, first: int) -> Vector:
    leader, ratio = columns.leaders[joint], columns.ratios[joint]
    return ratio * W[first, leader], ratio * W[first + 1, leader], ratio * W[first + 2, leader]
