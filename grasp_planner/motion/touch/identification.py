"""Finds the sensor's bias and the tool's mass and centre, with a Kalman filter over spells of free motion.

One posture gives the bias. The tool is told apart from it as the wrist turns and accelerates. A spell that
the filter did not expect is left out, so a contact or a load never becomes part of the zero.
"""

from typing import NamedTuple

import numpy as np
import pinocchio as pin

from grasp_planner import spatial
from grasp_planner.motion.touch.residual import READING, SPEED, SPREAD, TIME, U, regressors
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.urdf.model import read_inertia
from grasp_planner.spatial import Array

LEVERS = np.array([1, 1, 1, 0.1, 0.1, 0.1])  # m: errors of moment go with those of force, over about this
_UNKNOWN_BIAS = 300.0  # N
_ONE_READING = 1.0  # N of error in a single reading
_MASS_ERROR, _MOMENT_ERROR = 0.3, 0.05  # kg and kg·m, in a URDF's tool
_DRIFT = 0.02  # N/√s
_LEAST_ERROR = 0.02  # N in a spell's mean
_LAG_ERROR = 0.15  # of the spread of the expected force, which an unknown lag leaves in that mean
_GATE = 25.0  # of the squared Mahalanobis distance. Six normal errors pass it in all but 0.03% of spells.
_CORRELATED = 0.012  # s within which a sensor's filter makes its noise alike


class Spell(NamedTuple):
    """The mean reading over some steps, as  bias + Y @ [m, h],  with the variance of each component."""

    reading: Array
    Y: Array
    variance: Array
    u: Array
    travel: float  # m


def spell_of(rows: Array, late_rows: Array, inertia: Array, carried: Array) -> Spell:
    """`late_rows` of the history hold the motion that the readings in `rows` show."""
    Y, spin = regressors(late_rows, inertia)
    readings, count = rows[:, READING:] - spin, len(rows)
    duration = float(rows[-1, TIME] - rows[0, TIME])
    errors = readings - Y @ carried
    errors -= errors.sum(axis=0) / count
    independent = min(count, 1 + duration / _CORRELATED)
    unexplained = _LEAST_ERROR + _LAG_ERROR * rows[:, SPREAD].max() if count > 1 else _ONE_READING
    variance = (errors * errors).sum(axis=0) / (count * independent) + (unexplained * LEVERS) ** 2
    means = rows.sum(axis=0) / count
    return Spell(
        readings.sum(axis=0) / count,
        Y.sum(axis=0) / count,
        variance,
        means[U : U + 3],
        means[SPEED] * duration,
    )


class ToolFilter:
    """`bias` is a wrench, and `tool` is m and h, in the tool's frame. `wander` is in N per m moved."""

    def __init__(self, tool: Array, wander: float) -> None:
        self._state, self._wander = np.r_[np.zeros(6), tool], wander
        self.is_set = False  # whether the bias has been measured
        self.bias, self.tool = self._state[:6], self._state[6:]
        errors = np.r_[_UNKNOWN_BIAS * LEVERS, _MASS_ERROR, [_MOMENT_ERROR] * 3]
        self._covariance, self._H = np.diag(errors**2), np.eye(6, 10)
        self._bias_shape = np.diag(np.r_[LEVERS**2, np.zeros(4)])

    @property
    def mass_error(self) -> float:
        """kg, as a standard deviation."""
        return float(self._covariance[6, 6] ** 0.5)

    def covariance(self, Y: Array) -> Array:
        """Of the wrench that it expects with that regressor."""
        self._H[:, 6:] = Y
        return self._H @ self._covariance @ self._H.T

    def innovation(self, spell: Spell) -> Array:
        """The wrench that it does not explain."""
        return spell.reading - self.bias - spell.Y @ self.tool

    def age(self, duration: float, travel: float) -> None:
        """Let the bias drift, over that many seconds and metres."""
        self._covariance += (_DRIFT**2 * duration + (self._wander * travel) ** 2) * self._bias_shape

    def forget_bias(self) -> None:
        """The next spell sets it, whatever it reads."""
        self._covariance += _UNKNOWN_BIAS**2 * self._bias_shape

    def learn(self, spell: Spell) -> bool:
        """Returns whether the spell was as expected, and so was used."""
        innovation = self.innovation(spell)
        weights = np.linalg.inv(self.covariance(spell.Y) + np.diag(spell.variance))
        if innovation @ weights @ innovation > _GATE:
            return False
        shared = self._covariance @ self._H.T
        gain = shared @ weights
        self._state += gain @ innovation
        self.is_set = True
        reduced = self._covariance - gain @ shared.T
        self._covariance = (reduced + reduced.T) / 2
        return True


def described_tool(arm: Arm, frame: str) -> tuple[Array, Array]:
    """The URDF's m and h, and its inertia, of the links from `frame` outward, about the tool's origin."""
    poses, beyond, total = arm.tree.poses({}), {frame}, pin.Inertia.Zero()
    X_TR = spatial.invert(poses[arm.tool_frame] @ arm.tool_offset)
    for joint in arm.tree.walk():
        if joint.parent in beyond:
            beyond.add(joint.child)
    for link in sorted(beyond):
        if (inertia := read_inertia(arm.tree.links[link])).mass > 0:
            total += inertia.se3Action(pin.SE3(X_TR @ poses[link]))
    return np.r_[total.mass, total.mass * total.lever], total.matrix()[3:, 3:]
