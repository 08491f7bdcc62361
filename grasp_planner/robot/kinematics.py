"""Kinematics and dynamics for compiled kernels. Pinocchio, behind `Arm`, is their reference in the tests."""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.vectors import (
    Pose,
    Vector,
    cross,
    dot,
    minus,
    plus,
    pose_at,
    rotate,
    row,
    times,
    transform,
    unrotate,
)
from grasp_planner.jit import step
from grasp_planner.spatial import Array

_ZERO = (0.0, 0.0, 0.0)


class Linkage(NamedTuple):
    """A tree of joints, parents first, and the bodies on it. Joint 0 is the base, and has no position."""

    parents: np.ndarray
    X_PJ: Array  # each joint in its parent, at position zero
    axes: Array
    slides: np.ndarray
    joints: np.ndarray  # the one that carries each body
    X_JS: Array  # each body in that joint


class Chain(NamedTuple):
    """An arm's joints from base to tool, whose positions are `coupling @ q + offsets`.

    The linkage's only body is the tool. The inertial arrays have a row for each joint, the base included.
    """

    linkage: Linkage
    coupling: Array
    offsets: Array
    masses: Array
    centers: Array  # of mass, in the joint's frame
    inertias: Array  # about that centre
    gravity: Vector


class Placement(NamedTuple):
    """Where a chain is, at the posture that `place_chain` was last given."""

    positions: Array
    X_BJ: Array
    X_BT: Array  # one pose


class ToolRates(NamedTuple):
    """Of the tool's origin, in the base's axes."""

    velocity: Vector
    angular_velocity: Vector
    acceleration: Vector
    angular_acceleration: Vector


@step
def place(linkage: Linkage, positions: Array, X_WJ: Array, X_WS: Array, bodies: int) -> None:
    """Fill in the poses of the joints and of the first `bodies`, but for their last rows."""
    for i in range(3):
        for k in range(4):
            X_WJ[0, i, k] = 1.0 if i == k else 0.0
    for joint in range(1, len(X_WJ)):
        _compose(X_WJ, linkage.parents[joint], linkage.X_PJ, joint, X_WJ)
        X, position = pose_at(X_WJ, joint), positions[joint - 1]
        axis = rotate(X, row(linkage.axes, joint))
        if linkage.slides[joint]:
            for i in range(3):
                X_WJ[joint, i, 3] += axis[i] * position
            continue
        cos, sin = np.cos(position), np.sin(position)
        for k in range(3):  # Rodrigues' formula
            turned = plus(times(X[k], cos), times(cross(axis, X[k]), sin))
            turned = plus(turned, times(axis, dot(axis, X[k]) * (1 - cos)))
            X_WJ[joint, 0, k], X_WJ[joint, 1, k], X_WJ[joint, 2, k] = turned
    for body in range(bodies):
        _compose(X_WJ, linkage.joints[body], linkage.X_JS, body, X_WS)


@step
def _compose(X_WA: Array, a: int, X_AB: Array, b: int, X_WB: Array) -> None:
    for i in range(3):
        for k in range(4):
            total = X_WA[a, i, 3] if k == 3 else 0.0
            for j in range(3):
                total += X_WA[a, i, j] * X_AB[b, j, k]
            X_WB[b, i, k] = total


@step
def place_chain(chain: Chain, q: Array, at: Placement) -> Pose:
    """Fill in `at`, and return the tool's pose."""
    for joint in range(len(chain.offsets)):
        at.positions[joint] = chain.offsets[joint] + _coupled(chain, joint + 1, q)
    place(chain.linkage, at.positions, at.X_BJ, at.X_BT, 1)
    return pose_at(at.X_BT, 0)


@step
def unit_twist(linkage: Linkage, X_WJ: Array, joint: int) -> tuple[Vector, Vector]:
    """Of a joint, at the base's origin: linear and angular."""
    X = pose_at(X_WJ, joint)
    axis = rotate(X, row(linkage.axes, joint))
    return (axis, _ZERO) if linkage.slides[joint] else (cross(X[3], axis), axis)


@step
def fill_jacobian(chain: Chain, at: Placement, J: Array) -> None:
    """As `Arm.jacobian`."""
    for i in range(6):
        for k in range(J.shape[1]):
            J[i, k] = 0.0
    for joint in range(1, len(at.X_BJ)):
        linear, angular = unit_twist(chain.linkage, at.X_BJ, joint)
        linear = plus(linear, cross(angular, pose_at(at.X_BT, 0)[3]))
        for k in range(J.shape[1]):
            for i in range(3):
                J[i, k] += chain.coupling[joint - 1, k] * linear[i]
                J[3 + i, k] += chain.coupling[joint - 1, k] * angular[i]


@step
def inverse_dynamics(
    chain: Chain, at: Placement, v: Array, a: Array, gravity: Vector, torque: Array
) -> ToolRates:
    """Fill in the torques for the joints' velocities v and accelerations a, by Newton and Euler's method."""
    velocity = omega = acceleration = alpha = force = moment = _ZERO  # all at the base's origin
    for k in range(len(torque)):
        torque[k] = 0.0
    for joint in range(1, len(at.X_BJ)):
        linear, angular = unit_twist(chain.linkage, at.X_BJ, joint)
        rate, change = _coupled(chain, joint, v), _coupled(chain, joint, a)
        drift = plus(cross(omega, linear), cross(velocity, angular))
        acceleration = plus(acceleration, plus(times(linear, change), times(drift, rate)))
        alpha = plus(alpha, plus(times(angular, change), times(cross(omega, angular), rate)))
        velocity, omega = plus(velocity, times(linear, rate)), plus(omega, times(angular, rate))
        # A joint bears the whole wrench, which is added below, less that of the links before it.
        for k in range(len(torque)):
            torque[k] -= chain.coupling[joint - 1, k] * (dot(linear, force) + dot(angular, moment))
        X = pose_at(at.X_BJ, joint)
        center = transform(X, row(chain.centers, joint))
        at_center = _rates_at(center, ToolRates(velocity, omega, acceleration, alpha))
        own = times(minus(at_center.acceleration, gravity), chain.masses[joint])
        spin = plus(_momentum(chain, joint, X, alpha), cross(omega, _momentum(chain, joint, X, omega)))
        force, moment = plus(force, own), plus(moment, plus(spin, cross(center, own)))
    for joint in range(1, len(at.X_BJ)):
        linear, angular = unit_twist(chain.linkage, at.X_BJ, joint)
        for k in range(len(torque)):
            torque[k] += chain.coupling[joint - 1, k] * (dot(linear, force) + dot(angular, moment))
    return _rates_at(pose_at(at.X_BT, 0)[3], ToolRates(velocity, omega, acceleration, alpha))


@step
def _coupled(chain: Chain, joint: int, values: Array) -> float:
    total = 0.0
    for k in range(len(values)):
        total += chain.coupling[joint - 1, k] * values[k]
    return total


@step
def _rates_at(point: Vector, spatial: ToolRates) -> ToolRates:
    """From a body's spatial velocity and acceleration at the base's origin."""
    _, omega, _, alpha = spatial
    velocity = plus(spatial.velocity, cross(omega, point))
    acceleration = plus(spatial.acceleration, plus(cross(alpha, point), cross(omega, velocity)))
    return ToolRates(velocity, omega, acceleration, alpha)


@step
def _momentum(chain: Chain, joint: int, X_BJ: Pose, omega: Vector) -> Vector:
    inertia, local = chain.inertias[joint], unrotate(X_BJ, omega)
    return rotate(
        X_BJ, (dot(row(inertia, 0), local), dot(row(inertia, 1), local), dot(row(inertia, 2), local))
    )


def new_placement(chain: Chain) -> Placement:
    joints = len(chain.offsets)
    return Placement(np.empty(joints), np.empty((joints + 1, 4, 4)), np.empty((1, 4, 4)))
