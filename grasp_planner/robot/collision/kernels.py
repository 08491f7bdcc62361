"""The compiled queries: the pairs that are near at one posture, and the first collision along a path."""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.search import Shapes, box_gap, measure, nearest, new_workspace
from grasp_planner.geometry.proximity.vectors import (
    cross,
    dot,
    length,
    minus,
    plus,
    pose_at,
    relative,
    row,
    set_row,
    times,
    transform,
)
from grasp_planner.jit import Pinned, batch_kernel, borrow, kernel, pinning
from grasp_planner.robot.kinematics import Linkage, place, unit_twist
from grasp_planner.spatial import Array

_LOOK_AHEAD = 0.02  # m beyond a pair's limit, past which its exact distance is not worth finding


class Pairing(NamedTuple):
    """A `Layout` for `near_pairs`. The linkage's positions are `coupling @ q + rest`."""

    linkage: Linkage
    shapes: Shapes
    pairs: np.ndarray
    is_self: np.ndarray
    coupling: Array


@pinning
def pin_pairing(pairing: Pairing) -> Pinned[Pairing]:
    return Pinned(pairing)


@kernel
def near_pairs(
    pairing: Pinned[Pairing],
    q: Array,
    rest: Array,
    sweep: Array,
    clearance: float,
    self_clearance: float,
    within: float,
) -> tuple[np.ndarray, Array, Array] | None:
    """The pairs `within` of their clearance, or that the small joint motion `sweep` could bring there.

    Returns their indices, their distances beyond the clearance, and those distances' gradients; or None.
    """
    linkage, shapes, pairs, is_self, coupling = borrow(pairing)
    joints, bodies, pieces = len(linkage.parents), len(linkage.joints), shapes.pieces
    X_WJ, X_WS, positions = np.empty((joints, 4, 4)), np.empty((bodies, 4, 4)), np.empty(joints - 1)
    for joint in range(joints - 1):
        positions[joint] = rest[joint]
        for k in range(len(q)):
            positions[joint] += coupling[joint, k] * q[k]
    place(linkage, positions, X_WJ, X_WS, bodies)
    # The twist of all that each joint carries in the sweep, at the base's origin.
    shifts, turns = np.zeros((joints, 3)), np.zeros((joints, 3))
    for joint in range(1, joints):
        (linear, angular), parent, rate = unit_twist(linkage, X_WJ, joint), linkage.parents[joint], 0.0
        for k in range(len(q)):
            rate += coupling[joint - 1, k] * sweep[k]
        set_row(shifts, joint, plus(row(shifts, parent), times(linear, rate)))
        set_row(turns, joint, plus(row(turns, parent), times(angular, rate)))
    centers, radii = np.empty((bodies, 3)), np.empty(bodies)  # of bounding spheres
    for body in range(bodies):
        set_row(centers, body, transform(pose_at(X_WS, body), row(pieces.centers, shapes.roots[body])))
        radii[body] = length(row(pieces.halves, shapes.roots[body]))

    close, chosen, cutoffs = np.empty(len(pairs), np.int64), np.empty_like(pairs), np.empty(len(pairs))
    count = 0
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        if radii[b] < radii[a]:
            a, b = b, a
        first, second = linkage.joints[a], linkage.joints[b]
        shift = minus(row(shifts, first), row(shifts, second))
        turn = minus(row(turns, first), row(turns, second))
        cutoff = within + (self_clearance if is_self[pair] else clearance)
        cutoff += length(minus(shift, cross(row(centers, a), turn))) + length(turn) * radii[a]
        between, reach = minus(row(centers, a), row(centers, b)), radii[a] + radii[b] + max(cutoff, 0.0)
        if dot(between, between) > reach**2:
            continue
        X_AB = relative(pose_at(X_WS, a), pose_at(X_WS, b))
        if box_gap(pieces, shapes.roots[a], shapes.roots[b], X_AB) <= max(cutoff, 0.0):
            close[count], cutoffs[count] = pair, cutoff
            chosen[count, 0], chosen[count, 1] = pairs[pair, 0], pairs[pair, 1]
            count += 1

    if not count:
        return None
    distances, normals, points = measure(shapes, X_WS, chosen[:count], cutoffs[:count])
    gradients, kept = np.zeros((count, len(q))), 0
    for i in range(count):
        if distances[i] > cutoffs[i]:
            continue
        # A distance grows at the power of a unit force along the line between the nearest points.
        force = row(normals, i)
        moment = cross(row(points, i), force)
        for side in range(2):
            joint = linkage.joints[chosen[i, side]]
            while joint:
                linear, angular = unit_twist(linkage, X_WJ, joint)
                power = dot(force, linear) + dot(moment, angular)
                for k in range(len(q)):
                    gradients[kept, k] += coupling[joint - 1, k] * (power if side else -power)
                joint = linkage.parents[joint]
        close[kept] = close[i]
        distances[kept] = distances[i] - (self_clearance if is_self[close[i]] else clearance)
        kept += 1
    return (close[:kept], distances[:kept], gradients[:kept]) if kept else None


@batch_kernel
def first_violation(
    linkage: Linkage,
    shapes: Shapes,
    pairs: np.ndarray,
    limits: Array,
    path: Array,
    travel: Array,
    stride: float,
) -> tuple[int, int]:
    """The first row of `path` by which a pair is nearer than its limit, and that pair. Else -1 and -1.

    `travel` bounds how far any point has moved by each row. A pair is looked at again only when it could have
    used up its margin, but no sooner than after `stride`, in m.
    """
    X_WJ, X_WS = np.empty((len(linkage.parents), 4, 4)), np.empty((len(linkage.joints), 4, 4))
    positions, due, workspace = np.empty(path.shape[1]), np.zeros(len(pairs)), new_workspace()
    at, index = 0.0, 1
    while True:
        while travel[index] < at:
            index += 1
        share = (at - travel[index - 1]) / max(travel[index] - travel[index - 1], 1e-12)
        for k in range(len(positions)):
            positions[k] = path[index - 1, k] + share * (path[index, k] - path[index - 1, k])
        place(linkage, positions, X_WJ, X_WS, len(X_WS))
        soonest = np.inf
        for pair in range(len(pairs)):
            if due[pair] <= at + stride:
                a, b = pairs[pair, 0], pairs[pair, 1]
                X_AB = relative(pose_at(X_WS, a), pose_at(X_WS, b))
                distance = box_gap(shapes.pieces, shapes.roots[a], shapes.roots[b], X_AB)
                cutoff = max(limits[pair], 0.0) + _LOOK_AHEAD
                if distance < cutoff:
                    distance = nearest(shapes, a, b, X_AB, limits[pair], cutoff, workspace)[0]
                if not distance >= limits[pair]:
                    return index, pair
                due[pair] = at + distance - limits[pair]
            soonest = min(soonest, due[pair])
        if at >= travel[-1] or soonest > travel[-1] + stride:
            return -1, -1
        at = min(max(soonest, at + stride), travel[-1])


@kernel
def body_poses(linkage: Linkage, positions: Array, bodies: int) -> Array:
    """Of the first `bodies`, but for their last rows."""
    X_WJ, X_WS = np.empty((len(linkage.parents), 4, 4)), np.empty((bodies, 4, 4))
    place(linkage, positions, X_WJ, X_WS, bodies)
    return X_WS
