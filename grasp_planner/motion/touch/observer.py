"""The wrench on the tool from joint efforts: a momentum observer, mapped through the Jacobian."""

import math

import numpy as np

from grasp_planner import spatial
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.limits import per_joint
from grasp_planner.robot.wrench_source import WrenchSource
from grasp_planner.spatial import Array

_BANDWIDTH = 80.0  # rad/s
_DAMPING = 1e-3 * np.eye(6)  # of J Jᵀ: near a singularity, the force that no joint feels reads as zero
_ROTOR = 0.0075  # kg·m² for each N·m of a joint's limit: the middle of the range of geared motors
_MODEL_ERROR = 0.05  # of the links' inertia
_LONGEST_GAP = 0.1  # s between two reports that are differenced
_CLEAR_LOAD = 2.0  # N·m of gravity, from which the efforts' sign is plain


class MomentumObserver:
    """`margin` is the N that errors of inertia may now add. Raises `InputError` with no inertias."""

    def __init__(self, arm: Arm, source: WrenchSource) -> None:
        self._arm, count = arm, len(arm.joint_names)
        self._scale = source.wrench_sign * per_joint(source.effort_scale, count, "effort_scale")
        guess = _ROTOR * np.nan_to_num(arm.limits.torque, posinf=100.0)
        self._rotor = per_joint(source.rotor_inertia or guess, count, "rotor_inertia")
        self._rotor_error = self._rotor * (_MODEL_ERROR if source.rotor_inertia else 1.0)
        self._time, self.margin = -math.inf, 0.0
        self._v, self._torque, self._error = np.zeros((3, count))

    def update(self, q: Array, v: Array, efforts: Array, time: float) -> Array:
        """What the world applies to the tool, in its frame. `time` is when they were measured, in s."""
        dt, (M, bias) = time - self._time, self._arm.dynamics(q, v)
        if self._time == -math.inf and bias @ bias > _CLEAR_LOAD**2 and bias @ (self._scale * efforts) < 0:
            self._scale = -self._scale  # makers differ, and an arm's motors always hold it up
        if dt != 0:
            is_first = not 0 < dt < _LONGEST_GAP
            acceleration = 0 * v if is_first else (v - self._v) / dt
            share, inertial = 1.0 if is_first else -math.expm1(-_BANDWIDTH * dt), M @ acceleration
            torque = inertial + self._rotor * acceleration + bias - self._scale * efforts
            self._torque += share * (torque - self._torque)
            self._error += share * (self._rotor_error * acceleration + _MODEL_ERROR * inertial - self._error)
            self._v, self._time = v, time
        J = self._arm.jacobian(q)
        to_wrench = np.linalg.solve(J @ J.T + _DAMPING, J)
        self.margin = float(np.linalg.norm(to_wrench[:3] * self._error))
        return spatial.reexpress(self._arm.tool_pose(q)[:3, :3].T, to_wrench @ self._torque)
