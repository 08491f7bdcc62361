"""The mass and the centre of a lifted object, from the wrench and the motion, with no stop."""

from typing import NamedTuple

import numpy as np

from grasp_planner.motion.touch.identification import LEVERS, ToolFilter
from grasp_planner.motion.touch.residual import READING, TIME, U, regressors
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

LONGEST_LAG = 0.06  # s
_LAGS = np.linspace(0, LONGEST_LAG, 13)
_NOISE = 0.25  # N
_GAIN_ERROR = 0.01  # of a sensor, as a standard deviation
_WINDOW = 0.02  # s over which readings are averaged, since within it their errors are alike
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
    start, end = history[first - 1, TIME], history[-1, TIME]
    edges = np.linspace(start, end, max(round((end - start) / _WINDOW), 2) + 1)
    delayed = _means(history, edges - _LAGS[:, None])
    readings = delayed[0, :, READING:] - zero.bias

    # The lag is the one at which a single mass explains the force best.
    u = delayed[..., U : U + 3]
    explained = (u * readings[:, :3]).sum(axis=(1, 2)) ** 2 / (u * u).sum(axis=(1, 2))
    late = delayed[explained.argmax()]

    Y, spin = regressors(late, inertia)
    scales = 1 / (_NOISE * LEVERS)  # all times count alike, so that the errors of an uneven lag cancel
    A, b = (Y * scales[:, None]).reshape(-1, 4), ((readings - spin - Y @ zero.tool) * scales).ravel()
    inverse = np.linalg.inv(A.T @ A + np.diag([0, *[_FARTHEST**-2] * 3]))
    fitted = inverse @ (A.T @ b)
    covariance = inverse * np.mean((b - A @ fitted) ** 2)

    mean_Y = Y.mean(axis=0)
    gravity = np.linalg.norm(mean_Y[:3, 0])
    of_zero = zero.covariance(mean_Y) / (mean_Y[:3, 0] @ mean_Y[:3, 0])
    down, mass = mean_Y[:3, 0] / gravity, max(float(fitted[0]), 0.0)
    sideways = np.eye(3) - np.outer(down, down)
    mass_error = 2 * np.sqrt(covariance[0, 0] + down @ of_zero[:3, :3] @ down + (_GAIN_ERROR * mass) ** 2)
    moment_error = 2 * np.sqrt(np.trace(sideways @ (covariance[1:, 1:] + of_zero[3:, 3:]) @ sideways))
    if mass <= mass_error:
        return Weight(mass, float(mass_error), np.zeros(3), 2 * _FARTHEST)
    return Weight(mass, float(mass_error), sideways @ fitted[1:] / mass, float(moment_error / mass))


def _means(history: Array, edges: Array) -> Array:
    """Of each column, between each two times along the last axis of `edges`.

    A row stands for the time since the one before. Steps come unevenly on a busy machine, and a late one
    is followed by a brief, high acceleration, which must count for no longer than it lasted.
    """
    times = history[:, TIME]
    integrals = np.cumsum(history * np.diff(times, prepend=times[0])[:, None], axis=0)
    at_edges = np.stack([np.interp(edges, times, column) for column in integrals.T], axis=-1)
    return np.diff(at_edges, axis=-2) / np.diff(edges)[..., None]


def sag(arm: Arm, q: Array, mass: float, joint_stiffness: Array | tuple[float, ...]) -> Array:
    """How far each joint gives, in rad, under `mass` kg at the tool that the arm's driver was not told of.

    `joint_stiffness` has the controller's proportional gains in N·m/rad. With none, there is no sag.
    """
    if not len(joint_stiffness):
        return np.zeros(len(q))
    return mass * np.array(arm.chain.gravity) @ arm.jacobian(q)[:3] / joint_stiffness
