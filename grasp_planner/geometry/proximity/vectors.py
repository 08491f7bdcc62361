"""Three-vectors and poses as tuples, since a slice of an array would cost a reference count."""

import numpy as np

from grasp_planner.jit import step
from grasp_planner.spatial import Array

Vector = tuple[float, float, float]
Pose = tuple[Vector, Vector, Vector, Vector]  # the x, y and z axes, and the origin


@step
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@step
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@step
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@step
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@step
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@step
def length(a: Vector) -> float:
    return np.sqrt(dot(a, a))


@step
def row(table: Array, index: int) -> Vector:
    return table[index, 0], table[index, 1], table[index, 2]


@step
def set_row(table: Array, index: int, value: Vector) -> None:
    table[index, 0], table[index, 1], table[index, 2] = value


@step
def pose_at(poses: Array, i: int) -> Pose:
    """One of an array of 4×4 matrices."""
    return (
        (poses[i, 0, 0], poses[i, 1, 0], poses[i, 2, 0]),
        (poses[i, 0, 1], poses[i, 1, 1], poses[i, 2, 1]),
        (poses[i, 0, 2], poses[i, 1, 2], poses[i, 2, 2]),
        (poses[i, 0, 3], poses[i, 1, 3], poses[i, 2, 3]),
    )


@step
def rotate(X: Pose, v: Vector) -> Vector:
    return plus(plus(times(X[0], v[0]), times(X[1], v[1])), times(X[2], v[2]))


@step
def unrotate(X: Pose, v: Vector) -> Vector:
    return dot(X[0], v), dot(X[1], v), dot(X[2], v)


@step
def transform(X: Pose, p: Vector) -> Vector:
    return plus(rotate(X, p), X[3])


@step
def relative(X_WA: Pose, X_WB: Pose) -> Pose:
    """`X_AB`."""
    origin = unrotate(X_WA, minus(X_WB[3], X_WA[3]))
    return unrotate(X_WA, X_WB[0]), unrotate(X_WA, X_WB[1]), unrotate(X_WA, X_WB[2]), origin
