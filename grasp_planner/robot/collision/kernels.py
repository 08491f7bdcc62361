"""The compiled queries: the pairs that are near at one posture, and the first collision along a path."""

import numpy as np

from grasp_planner.geometry.proximity.search import Shapes, box_gap, measure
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
from grasp_planner.jit import batch_kernel, kernel
from grasp_planner.robot.kinematics import Linkage, place, unit_twist
from grasp_planner.spatial import Array

_LEAST_STEP = 0.002  # m that any point may travel between two looks at a pair
_LOOK_AHEAD = 0.02  # m beyond a pair's limit, past which its exact distance is not worth finding


@kernel
def near_pairs(
    linkage: Linkage, shapes: Shapes, pairs: np.ndarray, ranges: Array, positions: Array, sweep: Array
) -> tuple[np.ndarray, Array, Array]:
    """The pairs that are within their range, or that the small joint motion `sweep` could bring there.

    Returns their indices, their distances, and those distances' gradients.
    """
    X_WJ, X_WS = np.empty((len(linkage.parents), 4, 4)), np.empty((len(linkage.joints), 4, 4))
    place(linkage, positions, X_WJ, X_WS, len(X_WS))
    # Each joint's unit twist, and the twist of all that it carries in the sweep, at the base's origin.
    linear, angular = np.zeros((len(X_WJ), 3)), np.zeros((len(X_WJ), 3))
    shifts, turns = np.zeros((len(X_WJ), 3)), np.zeros((len(X_WJ), 3))
    for joint in range(1, len(X_WJ)):
        twist, parent = unit_twist(linkage, X_WJ, joint), linkage.parents[joint]
        set_row(linear, joint, twist[0])
        set_row(angular, joint, twist[1])
        set_row(shifts, joint, plus(row(shifts, parent), times(row(linear, joint), sweep[joint - 1])))
        set_row(turns, joint, plus(row(turns, parent), times(row(angular, joint), sweep[joint - 1])))

    close, chosen, cutoffs = np.empty(len(pairs), np.int64), np.empty_like(pairs), np.empty(len(pairs))
    pieces, count = shapes.pieces, 0
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        if length(row(pieces.halves, shapes.roots[b])) < length(row(pieces.halves, shapes.roots[a])):
            a, b = b, a
        X_WA, smaller, first, second = pose_at(X_WS, a), shapes.roots[a], linkage.joints[a], linkage.joints[b]
        shift, turn = (
            minus(row(shifts, first), row(shifts, second)),
            minus(row(turns, first), row(turns, second)),
        )
        within = ranges[pair] + length(
            minus(shift, cross(transform(X_WA, row(pieces.centers, smaller)), turn))
        )
        within += length(turn) * length(row(pieces.halves, smaller))
        if box_gap(pieces, smaller, shapes.roots[b], relative(X_WA, pose_at(X_WS, b))) <= max(within, 0.0):
            close[count], cutoffs[count] = pair, within
            chosen[count, 0], chosen[count, 1] = pairs[pair, 0], pairs[pair, 1]
            count += 1

    distances, normals, points = measure(shapes, X_WS, chosen[:count], cutoffs[:count])
    gradients, kept = np.zeros((count, len(positions))), 0
    for i in range(count):
        if distances[i] > cutoffs[i]:
            continue
        # A distance grows at the power of a unit force along the line between the nearest points.
        force = row(normals, i)
        moment = cross(row(points, i), force)
        for side in range(2):
            joint = linkage.joints[chosen[i, side]]
            while joint:
                power = dot(force, row(linear, joint)) + dot(moment, row(angular, joint))
                gradients[kept, joint - 1] += power if side else -power
                joint = linkage.parents[joint]
        close[kept], distances[kept] = close[i], distances[i]
        kept += 1
    return close[:kept], distances[:kept], gradients[:kept]


@batch_kernel
def first_violation(
    linkage: Linkage, shapes: Shapes, pairs: np.ndarray, limits: Array, path: Array, travel: Array
) -> tuple[int, int]:
    """The first row of `path` by which a pair is nearer than its limit, and that pair. Else -1 and -1.

    `travel` bounds how far any point has moved by each row. A pair is looked at again only when it could have
    used up its margin, so nothing thin is stepped over.
    """
    X_WJ, X_WS = np.empty((len(linkage.parents), 4, 4)), np.empty((len(linkage.joints), 4, 4))
    positions, due, cutoff = np.empty(path.shape[1]), np.zeros(len(pairs)), np.empty(1)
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
            if due[pair] <= at + _LEAST_STEP:
                a, b = pairs[pair, 0], pairs[pair, 1]
                X_AB = relative(pose_at(X_WS, a), pose_at(X_WS, b))
                distance = box_gap(shapes.pieces, shapes.roots[a], shapes.roots[b], X_AB)
                cutoff[0] = max(limits[pair], 0.0) + _LOOK_AHEAD
                if distance < cutoff[0]:
                    distance = measure(shapes, X_WS, pairs[pair : pair + 1], cutoff)[0][0]
                if not distance >= limits[pair]:
                    return index, pair
                due[pair] = at + distance - limits[pair]
            soonest = min(soonest, due[pair])
        if at >= travel[-1] or soonest > travel[-1] + _LEAST_STEP:
            return -1, -1
        at = min(max(soonest, at + _LEAST_STEP), travel[-1])


@kernel
def body_poses(linkage: Linkage, positions: Array, bodies: int) -> Array:
    """Of the first `bodies`, but for their last rows."""
    X_WJ, X_WS = np.empty((len(linkage.parents), 4, 4)), np.empty((bodies, 4, 4))
    place(linkage, positions, X_WJ, X_WS, bodies)
    return X_WS
