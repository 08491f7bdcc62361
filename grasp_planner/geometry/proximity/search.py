"""The signed distance between two shapes, by branch and bound over their trees."""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.epa import CORNERS, FACES, penetration
from grasp_planner.geometry.proximity.gjk import separation
from grasp_planner.geometry.proximity.pieces import CHILD, MAX_DEPTH, Pieces
from grasp_planner.geometry.proximity.support import radius
from grasp_planner.geometry.proximity.vectors import (
    Pose,
    Vector,
    dot,
    length,
    minus,
    pose_at,
    relative,
    rotate,
    row,
    set_row,
    times,
    transform,
    unrotate,
)
from grasp_planner.jit import kernel, step
from grasp_planner.spatial import Array

_ACCURACY = 5e-5  # m by which a part of a tree must be able to beat the best so far, to be searched
_ROUGHLY = 0.5  # of a distance beyond its floor. Proving more costs more than a second look does.
_OVERLAPS = 64  # leaves, the deepest of which stands for all that overlap
_CROSSING = 0.003  # m: two hollow shapes that are this near may have passed through each other


class Shapes(NamedTuple):
    pieces: Pieces
    roots: np.ndarray  # a node for each body
    hulls: np.ndarray  # and its convex hull's node. The root itself will do for a pair's second body.


class SearchBuffers(NamedTuple):
    table: Array
    faces: np.ndarray
    stack: np.ndarray


@kernel
def new_workspace() -> SearchBuffers:
    table, faces = np.empty((2 * CORNERS + FACES, 3)), np.empty((2 * FACES, 3), np.int64)
    return SearchBuffers(table, faces, np.empty((2 * MAX_DEPTH + 2, 2), np.int64))


@kernel
def measure(shapes: Shapes, poses: Array, pairs: np.ndarray, cutoffs: Array) -> tuple[Array, Array, Array]:
    """Each pair's signed distance, its normal from first to second, and a point on the line of that normal.

    Past the pair's cutoff, the distance is only a lower bound, and the other two mean nothing.
    """
    distances, normals, points = np.empty(len(pairs)), np.empty((len(pairs), 3)), np.empty((len(pairs), 3))
    workspace = new_workspace()
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        X_WA = pose_at(poses, a)
        found = nearest(shapes, a, b, relative(X_WA, pose_at(poses, b)), -np.inf, cutoffs[pair], workspace)
        distances[pair] = found[0]
        set_row(normals, pair, rotate(X_WA, found[1]))
        set_row(points, pair, transform(X_WA, found[2]))
    return distances, normals, points


@step
def nearest(
    shapes: Shapes, a: int, b: int, X_AB: Pose, floor: float, cutoff: float, workspace: SearchBuffers
) -> tuple[float, Vector, Vector]:
    """As `measure`, for one pair of bodies, in A's frame.

    With a finite `floor`, the distance to a tree is only a lower bound that lies on the right side of it.
    """
    pieces = shapes.pieces
    found = _nearest(pieces, shapes.hulls[a], shapes.roots[b], X_AB, floor, cutoff, workspace)
    if shapes.hulls[a] != shapes.roots[a] and found[0] < cutoff:
        exact = _nearest(pieces, shapes.roots[a], shapes.roots[b], X_AB, floor, cutoff, workspace)
        if exact[0] > _CROSSING or not pieces.nodes[shapes.roots[b], CHILD]:
            return exact
    return found


@step
def box_gap(pieces: Pieces, a: int, b: int, X_AB: Pose) -> float:
    """A lower bound on the distance between two nodes, from their bounding boxes. Zero if they may touch."""
    between = minus(transform(X_AB, row(pieces.centers, b)), row(pieces.centers, a))
    half_a, half_b, (x, y, z, _) = row(pieces.halves, a), row(pieces.halves, b), X_AB
    seen_from_b, in_a, in_b = unrotate(X_AB, between), 0.0, 0.0
    for i in range(3):
        axis = X_AB[i]
        gap = abs(between[i]) - half_a[i] - dot((abs(x[i]), abs(y[i]), abs(z[i])), half_b)
        in_a += max(gap, 0.0) ** 2
        gap = abs(seen_from_b[i]) - half_b[i] - dot((abs(axis[0]), abs(axis[1]), abs(axis[2])), half_a)
        in_b += max(gap, 0.0) ** 2
    return np.sqrt(max(in_a, in_b))


@step
def _nearest(
    pieces: Pieces, a: int, b: int, X_AB: Pose, floor: float, cutoff: float, workspace: SearchBuffers
) -> tuple[float, Vector, Vector]:
    """The same for one pair of nodes."""
    table, faces, stack = workspace
    best, normal, witness = max(cutoff, 0.0) + 2 * _ACCURACY, (0.0, 0.0, 1.0), (0.0, 0.0, 0.0)
    stack[0, 0], stack[0, 1], height, overlaps = a, b, 1, 0
    direction = _toward(pieces, a, b, X_AB)
    while height and overlaps < _OVERLAPS:
        height -= 1
        a, b = stack[height, 0], stack[height, 1]
        enough = max(best - _ACCURACY, 0.0)
        if box_gap(pieces, a, b, X_AB) > enough:
            continue
        radii = radius(pieces, a) + radius(pieces, b)
        below_a, below_b = np.int64(pieces.nodes[a, CHILD]), np.int64(pieces.nodes[b, CHILD])
        size_a = length(row(pieces.halves, a)) if below_a else 0.0
        size_b = length(row(pieces.halves, b)) if below_b else 0.0
        is_branch = below_a > 0 or below_b > 0
        if size_b > length(row(pieces.halves, a)):  # GJK would seldom rule out so large a branch
            direction = _toward(pieces, a, b, X_AB)
        else:
            # A branch that is smaller than its distance stands for all that is in it.
            small_from = floor + size_a + size_b if floor > -np.inf else np.inf
            least = min(enough, small_from) if is_branch else floor
            # On a surface, the normal of the node before is nearly this one's.
            distance, direction, point = separation(
                pieces, a, b, X_AB, direction, least + radii, enough + radii, table
            )
            if distance > enough + radii:
                continue
            if not is_branch or distance - radii > max(small_from, 0.0):
                if distance == 0 and floor + radii <= 0:
                    depth, direction, point = penetration(pieces, a, b, X_AB, table, faces)
                    distance = -depth
                overlaps += distance <= radii
                if distance - radii < best:
                    best, normal, witness = distance - radii, direction, point
                    if height and floor > -np.inf:
                        if best < floor:
                            break
                        best = floor + _ROUGHLY * (best - floor)
                continue
        # Split the larger node, and look first at the child that lies toward the other.
        splits_a = not below_b or size_a > size_b
        child = below_a if splits_a else below_b
        apart = minus(row(pieces.centers, child + 1), row(pieces.centers, child))
        nearer = np.int64(dot(apart, direction) > 0 if splits_a else dot(rotate(X_AB, apart), direction) < 0)
        for node in (child + 1 - nearer, child + nearer):
            stack[height, 0], stack[height, 1] = (node, b) if splits_a else (a, node)
            height += 1
    return best, normal, witness


@step
def _toward(pieces: Pieces, a: int, b: int, X_AB: Pose) -> Vector:
    """A unit vector from the one node's centre to the other's."""
    between = minus(transform(X_AB, row(pieces.centers, b)), row(pieces.centers, a))
    return times(between, 1 / length(between)) if length(between) > 0 else (0.0, 0.0, 1.0)
