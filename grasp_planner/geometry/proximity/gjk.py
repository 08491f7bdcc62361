"""The distance between two convex pieces, by Gilbert, Johnson and Keerthi's method.

The simplex lives in a scratch table: rows 0 to 3 are its corners in A − B, and rows 4 to 7 their points of A.
"""

import numpy as np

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

TOUCHING = 1e-9  # m
_TOLERANCE = 1e-8  # m
_ITERATIONS = 64
_ROUGHNESS = 0.2  # of the distance beyond the floor


@step
def separation(
    pieces: Pieces, a: int, b: int, X_AB: Pose, guess: Vector, floor: float, cutoff: float, simplex: Array
) -> tuple[float, Vector, Vector]:
    """The distance, the unit normal from A to B, and A's nearest point, in A's frame.

    The distance is zero if they overlap. Past `cutoff`, it is only a lower bound.
    With a `floor` above zero it is rough: any distance below that, or else a fair lower bound.
    `guess` is a unit vector near the normal.
    """
    nearest, witness = difference_support(pieces, a, b, X_AB, guess)
    if -dot(nearest, guess) > cutoff:
        return -dot(nearest, guess), guess, witness
    set_row(simplex, 0, nearest)
    set_row(simplex, 4, witness)
    count, distance = np.int64(1), length(nearest)
    for _ in range(_ITERATIONS):
        if distance < max(floor, TOUCHING):
            break
        normal = times(nearest, -1 / distance)
        corner, on_a = difference_support(pieces, a, b, X_AB, normal)
        at_least = -dot(corner, normal)
        if at_least > cutoff or (floor > 0 and at_least > distance - _ROUGHNESS * (distance - floor)):
            return at_least, normal, witness
        if distance - at_least < _TOLERANCE:
            break
        set_row(simplex, count, corner)
        set_row(simplex, 4 + count, on_a)
        count, nearer, on_a = _reduce(simplex, count)
        if not length(nearer) < distance:  # rounding has ended the progress, so give what is sure
            return max(at_least, 0.0), normal, witness
        nearest, witness, distance = nearer, on_a, length(nearer)
    if distance < TOUCHING:
        return 0.0, (0.0, 0.0, 1.0), witness
    return distance, times(nearest, -1 / distance), witness


@step
def triangle_weights(a: Vector, b: Vector, c: Vector) -> Vector:
    """The barycentric coordinates of the triangle's point that is nearest to the origin."""
    normal = cross(minus(b, a), minus(c, a))
    u, v, w = dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal)
    (s, to_ab), (t, to_bc), (r, to_ca) = _on_segment(a, b), _on_segment(b, c), _on_segment(c, a)
    if min(u, v, w) > 0:
        u, v, w = times((u, v, w), 1 / (u + v + w))
        inside = plus(plus(times(a, u), times(b, v)), times(c, w))
        if dot(inside, inside) <= min(to_ab, to_bc, to_ca):  # else it has no area, and these are rounding
            return u, v, w
    if to_ab <= min(to_bc, to_ca):
        return 1 - s, s, 0.0
    return (0.0, 1 - t, t) if to_bc <= to_ca else (r, 0.0, 1 - r)


@step
def blend(table: Array, i: int, j: int, k: int, weights: Vector) -> Vector:
    return plus(
        plus(times(row(table, i), weights[0]), times(row(table, j), weights[1])),
        times(row(table, k), weights[2]),
    )


@step
def _on_segment(a: Vector, b: Vector) -> tuple[float, float]:
    """How far along it the nearest point to the origin is, and that point's squared distance."""
    along = minus(b, a)
    share = min(max(-dot(a, along) / max(dot(along, along), 1e-300), 0.0), 1.0)
    nearest = plus(a, times(along, share))
    return share, dot(nearest, nearest)


@step
def _reduce(simplex: Array, newest: int) -> tuple[int, Vector, Vector]:
    """Keep the corners that bear on the nearest point. Returns how many, that point, and its point of A."""
    if newest == 3 and _holds_origin(simplex):
        return 3, (0.0, 0.0, 0.0), row(simplex, 7)
    least, corners, weights = np.inf, (newest, newest, newest), (1.0, 0.0, 0.0)
    for face in range(3 if newest == 3 else 1):  # the nearest point is on a face of the newest corner
        i, j = face // 2, min(1 + (face + 1) // 2, newest)
        found = triangle_weights(row(simplex, i), row(simplex, j), row(simplex, newest))
        distance = length(blend(simplex, i, j, newest, found))
        if distance < least:
            least, corners, weights = distance, (i, j, newest), found
    i, j, k = corners
    nearest, witness = blend(simplex, i, j, k, weights), blend(simplex, 4 + i, 4 + j, 4 + k, weights)
    count, kept = np.int64(0), -1
    for place in range(3):
        if weights[place] > 0 and corners[place] != kept:
            kept = corners[place]
            set_row(simplex, count, row(simplex, kept))
            set_row(simplex, 4 + count, row(simplex, 4 + kept))
            count += 1
    return int(count), nearest, witness


@step
def _holds_origin(simplex: Array) -> bool:
    """Whether the volumes that the origin makes with the four faces all have one sign, beyond rounding."""
    a, b, c, d = row(simplex, 0), row(simplex, 1), row(simplex, 2), row(simplex, 3)
    ab, cd = cross(a, b), cross(c, d)
    volumes = dot(b, cd), -dot(a, cd), dot(d, ab), -dot(c, ab)
    rounding = 1e-14 * max(length(a), length(b), length(c), length(d)) ** 3
    return min(volumes) > rounding or max(volumes) < -rounding
