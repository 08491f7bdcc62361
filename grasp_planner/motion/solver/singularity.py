"""The way out of an exact singularity, where the Jacobian shows none."""

import numpy as np

from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

_ESCAPE_SPEED = 0.5  # rad/s. The tool's speed is second order in it, so a slow one would not get away.
_PROBE = 1e-4  # rad: the step of the finite differences
_LEAST_PULL = 1e-3  # of the twist, along the lost direction. With less, the usual step serves.
_LEAST_CURVATURE = 0.01  # m/rad². A flatter motion only spins joints, as at an aligned wrist.


def escape_velocity(arm: Arm, q: Array, axes: np.ndarray, twist: Array) -> Array | None:
    """At a singularity, a joint velocity that moves the tool the commanded way to second order, if any does.

    A straight elbow cannot pull the tool in at any speed, but bending it either way will.
    """
    J = arm.jacobian(q)[axes]
    U, _, Vt = np.linalg.svd(J)
    lost = U[:, -1] * np.sign(U[:, -1] @ twist)
    if lost @ twist < _LEAST_PULL * np.linalg.norm(twist):
        return None
    free = Vt[len(axes) - 1 :]  # the joint motions that leave the tool still, to first order
    curvature = np.array([lost @ (arm.jacobian(q + _PROBE * w)[axes] - J) @ free.T for w in free]) / _PROBE
    gains, mixes = np.linalg.eigh((curvature + curvature.T) / 2)
    if gains[-1] < _LEAST_CURVATURE:
        return None
    direction = mixes[:, -1] @ free
    return np.copysign(_ESCAPE_SPEED, lost @ J @ direction) * direction
