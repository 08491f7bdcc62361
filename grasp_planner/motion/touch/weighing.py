"""The mass and the centre of a lifted object, from the wrench and the motion, with no stop."""

from typing import NamedTuple

import numpy as np

from grasp_planner.motion.touch.identification import LEVERS, ToolFilter
from grasp_planner.motion.touch.residual import ALPHA, READING, SPREAD, TIME, U, regressors
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

LONGEST_LAG = 0.06  # s
_LAGS = np.linspace(0, LONGEST_LAG, 13)
_NOISE = 0.25  # N
_RINGING = 0.1  # of the spread of the expected force, as an error of each reading
_GAIN_ERROR = 0.01  # of a sensor, as a standard deviation
_CORRELATED = 0.02  # s within which the errors are alike
_FARTHEST = 0.1  # m of a centre from the tool's origin, as a standard deviation before any reading


class Weight(NamedTuple):
    """In kg and m. The errors are two standard deviations.

    `p_TC` is the centre of mass in the tool's frame. A lift cannot show its height, so it has no part along
    gravity as that was during the weighing, and `center_error` is sideways.
    """

    mass: float
    mass_error: float
    p_TC: Array
    center_error: float


def weigh(history: Array, first: int, zero: ToolFilter, inertia: Array) -> Weight:
    """From the readings in `history[first:]`. The rows before must reach `LONGEST_LAG` further back."""
    rows, times = history[first:], history[:, TIME]
    readings = rows[:, READING:] - zero.bias
    weights = 1 / (_NOISE + _RINGING * rows[:, SPREAD]) ** 2

    def delayed(column: int, lags: Array | float) -> Array:
        return np.interp(np.add.outer(-lags, rows[:, TIME]), times, history[:, column])

    # The lag is the one at which a single mass explains the force best.
    u = np.stack([delayed(U + i, _LAGS) for i in range(3)], axis=-1)
    explained = ((u * readings[:, :3]).sum(axis=2) @ weights) ** 2 / ((u * u).sum(axis=2) @ weights)
    late = rows.copy()
    for column in range(U, ALPHA + 3):
        late[:, column] = delayed(column, _LAGS[explained.argmax()])

    Y, spin = regressors(late, inertia)
    scales = np.sqrt(weights)[:, None] / LEVERS
    A, b = (Y * scales[..., None]).reshape(-1, 4), ((readings - spin - Y @ zero.tool) * scales).ravel()
    inverse = np.linalg.inv(A.T @ A + np.diag([0, *[_FARTHEST**-2] * 3]))
    fitted = inverse @ (A.T @ b)
    repeats = max(_CORRELATED * len(rows) / np.ptp(rows[:, TIME]), 1.0)
    covariance = inverse * np.mean((b - A @ fitted) ** 2) * repeats

    mean_Y = np.average(Y, axis=0, weights=weights)
    gravity, of_zero = (
        np.linalg.norm(mean_Y[:3, 0]),
        zero.covariance(mean_Y) / (mean_Y[:3, 0] @ mean_Y[:3, 0]),
    )
    down, mass = mean_Y[:3, 0] / gravity, max(float(fitted[0]), 0.0)
    sideways = np.eye(3) - np.outer(down, down)
    mass_error = 2 * np.sqrt(covariance[0, 0] + down @ of_zero[:3, :3] @ down + (_GAIN_ERROR * mass) ** 2)
    moment_error = 2 * np.sqrt(np.trace(sideways @ (covariance[1:, 1:] + of_zero[3:, 3:]) @ sideways))
    if mass <= mass_error:
        return Weight(mass, float(mass_error), np.zeros(3), 2 * _FARTHEST)
    return Weight(mass, float(mass_error), sideways @ fitted[1:] / mass, float(moment_error / mass))


def sag(arm: Arm, q: Array, mass: float, joint_stiffness: Array | tuple[float, ...]) -> Array:
    """How far each joint gives, in rad, under `mass` kg at the tool that the arm's driver was not told of.

    `joint_stiffness` has the controller's proportional gains in N·m/rad. With none, there is no sag.
    """
    if not len(joint_stiffness):
        return np.zeros(len(q))
    return mass * np.array(arm.chain.gravity) @ arm.jacobian(q)[:3] / joint_stiffness
