"""How deeply two convex pieces overlap, by the expanding polytope method."""

import numpy as np

from grasp_planner.geometry.proximity.gjk import TOUCHING, blend, triangle_weights
from grasp_planner.geometry.proximity.pieces import Pieces
from grasp_planner.geometry.proximity.support import difference_support
from grasp_planner.geometry.proximity.vectors import (
    Pose,
    Vector,
    cross,
    dot,
    length,
    minus,
    plus,
    row,
    set_row,
    times,
)
from grasp_planner.jit import step
from grasp_planner.spatial import Array

CORNERS = 64
FACES = 4 * CORNERS
_TOLERANCE = 1e-6  # m


@step
def penetration(
    pieces: Pieces, a: int, b: int, X_AB: Pose, table: Array, faces: np.ndarray
) -> tuple[float, Vector, Vector]:
    """The depth, the unit direction in which B leaves soonest, and A's deepest point, in A's frame.

    `table` is scratch for the corners in A − B, then their points of A, then the faces' normals.
    `faces` is scratch for the faces' corners, then the edges of the horizon.
    """
    direction = _tetrahedron(pieces, a, b, X_AB, table)
    if abs(dot(minus(row(table, 3), row(table, 0)), direction)) < TOUCHING:  # both are flat
        return 0.0, direction, row(table, CORNERS)
    inside = times(plus(plus(row(table, 0), row(table, 1)), plus(row(table, 2), row(table, 3))), 0.25)
    count = np.int64(0)
    for face in range(4):
        count = _add_face(table, faces, count, face, (face + 1) % 4, (face + 2) % 4, inside)

    depth, normal, witness = np.inf, direction, row(table, CORNERS)
    for newest in range(4, CORNERS):
        nearest, at_least = 0, np.inf
        for face in range(count):
            height = dot(row(table, 2 * CORNERS + face), row(table, faces[face, 0]))
            if height < at_least:
                nearest, at_least = face, height
        direction = row(table, 2 * CORNERS + nearest)
        corner, on_a = difference_support(pieces, a, b, X_AB, direction)
        if dot(corner, direction) < depth + _TOLERANCE:
            depth, normal, (i, j, k) = dot(corner, direction), direction, row(faces, nearest)
            weights = triangle_weights(row(table, i), row(table, j), row(table, k))
            witness = blend(table, CORNERS + i, CORNERS + j, CORNERS + k, weights)
        if depth - at_least < _TOLERANCE:
            break
        set_row(table, newest, corner)
        set_row(table, CORNERS + newest, on_a)
        count = _expand(table, faces, count, newest, inside)
    return depth, normal, witness


@step
def _tetrahedron(pieces: Pieces, a: int, b: int, X_AB: Pose, table: Array) -> Vector:
    """Four corners, each as far as can be from the span of those before. Returns the first three's normal."""
    direction = (0.6, 0.64, 0.48)
    for corner in range(4):
        edge = minus(row(table, 1), row(table, 0))
        if corner >= 2:
            normal = cross(edge, minus(row(table, 2), row(table, 0)) if corner == 3 else (0.8, -0.36, 0.48))
            direction = times(normal, 1 / length(normal)) if length(normal) > 1e-30 else direction
        point, on_a = difference_support(pieces, a, b, X_AB, direction)
        other, other_on_a = difference_support(pieces, a, b, X_AB, times(direction, -1.0))
        if corner and dot(plus(point, other), direction) < 2 * dot(row(table, 0), direction):
            point, on_a = other, other_on_a
        set_row(table, corner, point)
        set_row(table, CORNERS + corner, on_a)
    return direction


@step
def _add_face(table: Array, faces: np.ndarray, count: int, i: int, j: int, k: int, inside: Vector) -> int:
    normal = cross(minus(row(table, j), row(table, i)), minus(row(table, k), row(table, i)))
    if count == FACES or length(normal) < 1e-30:
        return count
    outward = 1.0 if dot(normal, minus(row(table, i), inside)) > 0 else -1.0
    faces[count, 0], faces[count, 1], faces[count, 2] = i, j, k
    set_row(table, 2 * CORNERS + count, times(normal, outward / length(normal)))
    return count + 1


@step
def _expand(table: Array, faces: np.ndarray, count: int, newest: int, inside: Vector) -> int:
    """Replace the faces that the newest corner sees by a fan from it to their outline."""
    end = FACES
    for face in range(count - 1, -1, -1):
        offset = minus(row(table, newest), row(table, faces[face, 0]))
        if dot(row(table, 2 * CORNERS + face), offset) < -1e-12:
            continue
        for side in range(3):
            i, j = faces[face, side], faces[face, (side + 1) % 3]
            i, j, edge = min(i, j), max(i, j), FACES
            while edge < end and (faces[edge, 0] != i or faces[edge, 1] != j):
                edge += 1
            if edge < end:  # it lies between two seen faces
                end -= 1
                faces[edge, 0], faces[edge, 1] = faces[end, 0], faces[end, 1]
            elif end < 2 * FACES:
                faces[end, 0], faces[end, 1] = i, j
                end += 1
        count -= 1
        faces[face, 0], faces[face, 1], faces[face, 2] = row(faces, count)
        set_row(table, 2 * CORNERS + face, row(table, 2 * CORNERS + count))
    for edge in range(FACES, end):
        count = _add_face(table, faces, count, faces[edge, 0], faces[edge, 1], newest, inside)
    return count
