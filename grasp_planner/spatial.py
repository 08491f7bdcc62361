"""Poses, twists and wrenches on plain arrays.

A pose `X_AB` is the 4×4 matrix of frame B in frame A, so poses compose with `@`: `X_AB @ X_BC`.
Six-vectors are linear first: a twist is (v, ω) and a wrench is (f, τ). Quaternions are `xyzw`.
`V_AB_E` is the spatial velocity of B's origin measured in A and expressed in E.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grasp_planner.errors import InputError, brief

Array = NDArray[np.float64]


def as_array(value: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """A finite float array of `shape`, in which -1 stands for any length."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers, got {brief(value)}") from None
    if array.shape != shape and not _fits(array.shape, shape):
        wanted = "×".join("n" if n < 0 else str(n) for n in shape)
        raise InputError(f"{name} must be {wanted} numbers, got shape {array.shape}")
    if np.count_nonzero(np.isfinite(array)) < array.size:  # quicker than `all` on a twist
        raise InputError(f"{name} must be finite, got {brief(array.tolist())}")
    return array


def as_unit(value: ArrayLike, size: int, name: str) -> Array:
    """A direction or a quaternion, scaled to length 1."""
    vector = as_array(value, (size,), name)
    largest = np.abs(vector).max()
    if largest < 1e-12:
        raise InputError(f"{name} must not be zero")
    vector /= largest  # so that the norm cannot overflow
    return vector / np.linalg.norm(vector)


def as_pose(value: ArrayLike, name: str) -> Array:
    X = as_array(value, (4, 4), name)
    R = X[:3, :3]
    if np.abs(R @ R.T - np.eye(3)).max() > 1e-4 or np.linalg.det(R) < 0 or X[3].tolist() != [0, 0, 0, 1]:
        raise InputError(f"{name} must be a rigid pose: a rotation and a position above the row 0 0 0 1")
    return X


# Rotations


@functools.cache
def _scipy() -> Any:
    """SciPy's `Rotation`. It takes a third of a second to load, which `--help` should not wait for."""
    from scipy.spatial.transform import Rotation

    return Rotation


def rotation_from_rpy(rpy: ArrayLike) -> Array:
    """Roll, pitch and yaw about the fixed x, y and z axes, as in URDF."""
    return _scipy().from_euler("xyz", as_array(rpy, (3,), "roll-pitch-yaw")).as_matrix()


def rotation_from_rotvec(rotvec: ArrayLike) -> Array:
    return _scipy().from_rotvec(as_array(rotvec, (3,), "rotation vector")).as_matrix()


def rotation_from_quaternion(xyzw: ArrayLike) -> Array:
    unit = as_unit(xyzw, 4, "quaternion")
    return _scipy().from_quat(unit).as_matrix() if unit[:3].any() else np.eye(3)


def rpy_from_rotation(R: Array) -> Array:
    return _scipy().from_matrix(R).as_euler("xyz")


def rotvec_from_rotation(R: Array) -> Array:
    return _scipy().from_matrix(R).as_rotvec()


def quaternion_from_rotation(R: Array) -> Array:
    return _scipy().from_matrix(R).as_quat(canonical=True)


def skew(p: ArrayLike) -> Array:
    """The cross-product matrix: `skew(p) @ x` is p × x."""
    x, y, z = np.asarray(p, dtype=float)
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


# Poses


def pose(position: ArrayLike = (0, 0, 0), rotation: Array | None = None) -> Array:
    X = np.eye(4)
    X[:3, 3] = position
    if rotation is not None:
        X[:3, :3] = rotation
    return X


def invert(X_AB: Array) -> Array:
    R_BA = X_AB[:3, :3].T
    return pose(-R_BA @ X_AB[:3, 3], R_BA)


def transform_points(X_AB: Array, p_BQ: Array) -> Array:
    """One point, or one in each row, from B into A."""
    return p_BQ @ X_AB[:3, :3].T + X_AB[:3, 3]


def pose_error(X_WA: Array, X_WB: Array) -> Array:
    """The twist, expressed in W, that takes A to B in one second."""
    turn = rotvec_from_rotation(X_WB[:3, :3] @ X_WA[:3, :3].T)
    return np.concatenate([X_WB[:3, 3] - X_WA[:3, 3], turn])


# Twists and wrenches


def adjoint(X_AB: Array) -> Array:
    """Maps a twist at B's origin in B's axes to the same motion at A's origin in A's axes."""
    R_AB = X_AB[:3, :3]
    return np.block([[R_AB, skew(X_AB[:3, 3]) @ R_AB], [np.zeros((3, 3)), R_AB]])


def adjoint_inverse(X_AB: Array) -> Array:
    return adjoint(invert(X_AB))


def transform_twist(X_AB: Array, twist_B: Array) -> Array:
    """Change both the axes and the reference point, from B to A."""
    return adjoint(X_AB) @ twist_B


def transform_wrench(X_AB: Array, wrench_B: Array) -> Array:
    """Change both the axes and the reference point, from B to A."""
    return adjoint_inverse(X_AB).T @ wrench_B


def reexpress(R_AB: Array, vector_B: Array) -> Array:
    """A twist or a wrench in A's axes, at the same point."""
    return (vector_B.reshape(2, 3) @ R_AB.T).ravel()


def shift_twist(twist_P: Array, p_PQ: Array) -> Array:
    """The same rigid motion, seen at Q instead of P, in the same axes."""
    return np.concatenate([twist_P[:3] + np.cross(twist_P[3:], p_PQ), twist_P[3:]])


def shift_wrench(wrench_P: Array, p_PQ: Array) -> Array:
    """The same load, taken about Q instead of P, in the same axes."""
    return np.concatenate([wrench_P[:3], wrench_P[3:] - np.cross(p_PQ, wrench_P[:3])])


def compose_velocities(V_AB_E: Array, V_BC_E: Array, p_BC_E: Array) -> Array:
    """`V_AC_E`: the velocity of C in A, when C moves in B and B moves in A."""
    return shift_twist(V_AB_E, p_BC_E) + V_BC_E


def invert_velocity(V_AB_E: Array, p_AB_E: Array) -> Array:
    """`V_BA_E`: the velocity of A as B sees it."""
    return -shift_twist(V_AB_E, -p_AB_E)


# A free body has q = (position, quaternion) and v = (v, ω), both in the world's axes.


def qdot_from_velocity(q: Array, v: Array) -> Array:
    return np.concatenate([v[:3], 0.5 * _quaternion_rate_matrix(q[3:]) @ v[3:]])


def velocity_from_qdot(q: Array, qdot: Array) -> Array:
    """A change in the quaternion's length is no rotation, and is dropped."""
    omega = 2.0 * _quaternion_rate_matrix(q[3:]).T @ qdot[3:] / (q[3:] @ q[3:])
    return np.concatenate([qdot[:3], omega])


def _quaternion_rate_matrix(xyzw: Array) -> Array:
    return np.vstack([xyzw[3] * np.eye(3) - skew(xyzw[:3]), -xyzw[:3]])


def _fits(shape: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    return len(shape) == len(wanted) and all(n in (-1, m) for n, m in zip(wanted, shape, strict=True))
