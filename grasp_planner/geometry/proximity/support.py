"""The farthest point of a convex piece in a direction, which is all that GJK and EPA need of it."""

import math
from typing import Any

import numpy as np

from grasp_planner.geometry.proximity.pieces import (
    BOX,
    CAPSULE,
    COUNT,
    CYLINDER,
    FIRST,
    HULL,
    KIND,
    SEEDS,
    Pieces,
)
from grasp_planner.geometry.proximity.vectors import (
    Pose,
    Vector,
    dot,
    minus,
    plus,
    row,
    times,
    transform,
    unrotate,
)
from grasp_planner.jit import step


@step
def radius(pieces: Pieces, node: int) -> float:
    """A capsule is a segment, grown by this."""
    return pieces.halves[node, 0] if pieces.nodes[node, KIND] == CAPSULE else 0.0


@step
def support(pieces: Pieces, node: int, direction: Vector) -> Vector:
    kind, (x, y, z), half = pieces.nodes[node, KIND], direction, row(pieces.halves, node)
    if kind == BOX:
        corner = math.copysign(half[0], x), math.copysign(half[1], y), math.copysign(half[2], z)
        return plus(row(pieces.centers, node), corner)
    if kind == CYLINDER:
        scale = half[0] / max(math.sqrt(x * x + y * y), 1e-150)
        return x * scale, y * scale, math.copysign(half[2], z)
    if kind == CAPSULE:
        return 0.0, 0.0, math.copysign(half[2] - half[0], z)
    first: Any = np.int64(pieces.nodes[node, FIRST])
    best, farthest = first, -np.inf
    for point in range(first, first + min(pieces.nodes[node, COUNT], SEEDS)):
        reach = dot(row(pieces.points, point), direction)
        if reach > farthest:
            best, farthest = point, reach
    is_climbing = kind == HULL  # on a hull, a local maximum is the maximum
    while is_climbing:
        is_climbing = False
        for edge in range(pieces.edge_starts[best], pieces.edge_starts[best + 1]):
            reach = dot(row(pieces.points, first + pieces.edges[edge]), direction)
            if reach > farthest:
                best, farthest, is_climbing = first + pieces.edges[edge], reach, True
    return row(pieces.points, best)


@step
def difference_support(
    pieces: Pieces, a: int, b: int, X_AB: Pose, direction: Vector
) -> tuple[Vector, Vector]:
    """The farthest point of A − B, and the point of A that gives it. All is in A's frame."""
    on_a = support(pieces, a, direction)
    on_b = transform(X_AB, support(pieces, b, unrotate(X_AB, times(direction, -1.0))))
    return minus(on_a, on_b), on_a
