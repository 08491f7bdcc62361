"""Newton's method on the tool's pose, within bounds on the joints, for IK and for straight moves."""

import math

import numpy as np

from grasp_planner.geometry.proximity.vectors import (
    Pose,
    Vector,
    cross,
    dot,
    length,
    minus,
    plus,
    pose_at,
    times,
)
from grasp_planner.jit import batch_kernel, step
from grasp_planner.robot.kinematics import Chain, Placement, fill_jacobian, place_chain
from grasp_planner.spatial import Array

AT_LIMIT, SINGULAR, REACHED = range(3)  # how a straight move ends

_ITERATIONS = 60
_PATIENCE = 5  # iterations without real progress, after which a restart is the better bet
_LONGEST_STEP = 1.0  # rad
_ON_LINE = 1e-5  # m and rad
_NEWTON_STEPS = 8
_JUMP = 0.6  # rad in one stride: the arm is flipping through a singularity
_DAMPING = 1e-7


@batch_kernel
def descend(
    chain: Chain, at: Placement, X_BT: Array, mask: Array, bounds: Array, tolerances: Array, q: Array
) -> float:
    """Move q toward the pose `X_BT[0]`, on the axes in `mask`. Returns its squared error, or 0 once there."""
    J, H, error = np.empty((6, len(q))), np.empty((len(q), len(q))), np.empty(6)
    now, change, room = q.copy(), np.empty(len(q)), np.empty((3, len(q)))
    least, stalled = np.inf, 0
    for _ in range(_ITERATIONS):
        _fill_error(place_chain(chain, now, at), pose_at(X_BT, 0), error)
        fill_jacobian(chain, at, J)
        for i in range(6):
            error[i] *= mask[i]
            for k in range(len(q)):
                J[i, k] *= mask[i]
        linear, angular = length((error[0], error[1], error[2])), length((error[3], error[4], error[5]))
        squared = 0.0 if linear <= tolerances[0] and angular <= tolerances[1] else linear**2 + angular**2
        stalled = 0 if squared < 0.9 * least else stalled + 1
        for k in range(len(q)):
            q[k], change[k] = now[k] if squared < least else q[k], 0.0
            room[0, k] = max(bounds[0, k] - now[k], -_LONGEST_STEP)
            room[1, k] = min(bounds[1, k] - now[k], _LONGEST_STEP)
        least = min(least, squared)
        if least == 0 or stalled == _PATIENCE:
            break
        _bounded_step(J, error, 0.05 * squared + 1e-9, room, H, change)
        for k in range(len(q)):
            now[k] = min(max(now[k] + change[k], bounds[0, k]), bounds[1, k])
    return least


@batch_kernel
def follow_line(
    chain: Chain,
    at: Placement,
    X_BT: Array,
    bounds: Array,
    centering: float,
    conditioning: float,
    points: Array,
) -> tuple[int, int]:
    """Fill the rows of `points` after the first, for even strides of the tool to the pose `X_BT[0]`.

    The Jacobian's singular values stay above `conditioning`. Returns how it ends, and at which joint's limit.
    """
    count = points.shape[1]
    J, H, error = np.empty((6, count)), np.empty((count, count)), np.empty(6)
    change, room, span = np.empty(count), np.empty((3, count)), np.empty(6)
    X_BA = now = place_chain(chain, points[0], at)
    fill_jacobian(chain, at, J)
    _fill_error(X_BA, pose_at(X_BT, 0), span)
    for index in range(1, len(points)):
        target, q, before = _along(X_BA, span, index / (len(points) - 1)), points[index], points[index - 1]
        _fill_error(now, target, error)
        for k in range(count):
            q[k], change[k], room[0, k], room[1, k] = before[k], 0.0, -np.inf, np.inf
        _bounded_step(J, error, _DAMPING, room, H, change)
        travel = 0.0
        for k in range(count):
            travel += change[k] ** 2
        for k in range(count):
            low, high = bounds[0, k], bounds[1, k]
            off_center = (low + high - 2 * q[k]) / (high - low) if high - low < np.inf else 0.0
            change[k] = centering * math.sqrt(travel) * off_center
            # A joint takes only half of the room that it has left, so that it eases up to its limit.
            room[0, k], room[1, k] = min(low - q[k], 0.0) / 2, max(high - q[k], 0.0) / 2
        for _ in range(_NEWTON_STEPS):
            _bounded_step(J, error, _DAMPING, room, H, change)
            for k in range(count):
                q[k] = q[k] + change[k]
                room[0, k] = room[0, k] - change[k]
                room[1, k] = room[1, k] - change[k]
                change[k] = 0.0
            now = place_chain(chain, q, at)
            fill_jacobian(chain, at, J)
            worst = _fill_error(now, target, error)
            if worst < _ON_LINE:
                break
        is_lost = not worst < _ON_LINE
        for k in range(count if is_lost else 0):
            if min(-room[0, k], room[1, k]) < 1e-6 and abs(q[k] - before[k]) < _JUMP:
                return AT_LIMIT, k
        for k in range(count):
            is_lost |= abs(q[k] - before[k]) > _JUMP
        if is_lost or not _is_conditioned(J, conditioning, H):
            return SINGULAR, 0
    return REACHED, 0


@step
def _fill_error(X_WA: Pose, X_WB: Pose, error: Array) -> float:
    """As `spatial.pose_error`. Returns its largest component."""
    sine, trace = (0.0, 0.0, 0.0), 0.0
    for k in range(3):
        sine, trace = plus(sine, times(cross(X_WA[k], X_WB[k]), 0.5)), trace + dot(X_WA[k], X_WB[k])
    angle, axis = math.atan2(length(sine), (trace - 1) / 2), sine
    if angle > 3 and length(sine) < 1e-6:  # a half turn, about the sum of any axis and its image
        for k in range(3):
            axis = plus(X_WA[k], X_WB[k]) if length(plus(X_WA[k], X_WB[k])) > length(axis) else axis
    turn, shift, largest = times(axis, angle / max(length(axis), 1e-150)), minus(X_WB[3], X_WA[3]), 0.0
    for i in range(3):
        error[i], error[3 + i], largest = shift[i], turn[i], max(largest, abs(shift[i]), abs(turn[i]))
    return largest


@step
def _along(X: Pose, span: Array, share: float) -> Pose:
    turn = times((span[3], span[4], span[5]), share)
    origin = plus(X[3], times((span[0], span[1], span[2]), share))
    return _turned(X[0], turn), _turned(X[1], turn), _turned(X[2], turn), origin


@step
def _turned(v: Vector, turn: Vector) -> Vector:
    angle = max(length(turn), 1e-100)
    across = times(cross(turn, v), 1 / angle)
    return plus(
        v, plus(times(across, math.sin(angle)), times(cross(turn, across), (1 - math.cos(angle)) / angle))
    )


@step
def _bounded_step(J: Array, error: Array, damping: float, room: Array, H: Array, change: Array) -> None:
    """The x of least ‖J x − error‖² + damping ‖x − change‖², into `change`, between the first rows of `room`.

    The joint that is farthest past its room is held there, as the last row notes, and it is solved again.
    """
    count, held = len(change), room[2]
    for k in range(count):
        held[k] = 0.0
    for attempt in range(count + 1):
        for i in range(count):
            for k in range(i + 1):
                H[i, k] = damping if i == k else 0.0
                for axis in range(0 if held[i] or held[k] else 6):
                    H[i, k] += J[axis, i] * J[axis, k]
            change[i] *= damping if not attempt or held[i] else 0.0
        for axis in range(6):
            rest = error[axis]
            for k in range(count):
                rest -= J[axis, k] * change[k] / damping if held[k] else 0.0
            for k in range(count):
                change[k] += 0.0 if held[k] else J[axis, k] * rest
        _factor(H, count)
        for i in range(count):
            for k in range(i):
                change[i] -= H[i, k] * change[k]
            change[i] /= H[i, i]
        for i in range(count - 1, -1, -1):
            for k in range(i + 1, count):
                change[i] -= H[k, i] * change[k]
            change[i] /= H[i, i]
        worst, farthest = -1, 1e-12
        for k in range(count):
            if max(room[0, k] - change[k], change[k] - room[1, k]) > farthest:
                worst, farthest = k, max(room[0, k] - change[k], change[k] - room[1, k])
        if worst < 0:
            return
        change[worst], held[worst] = min(max(change[worst], room[0, worst]), room[1, worst]), 1.0


@step
def _is_conditioned(J: Array, least: float, H: Array) -> bool:
    """Whether J's singular values are all above `least`: its smaller Gram matrix, less that, is definite."""
    count = J.shape[1]
    for i in range(min(count, 6)):
        for k in range(i + 1):
            H[i, k] = -(least**2) if i == k else 0.0
            for j in range(max(count, 6)):
                H[i, k] += J[i, j] * J[k, j] if count > 6 else J[j, i] * J[j, k]
    return _factor(H, min(count, 6))


@step
def _factor(H: Array, size: int) -> bool:
    """Cholesky's, in the lower triangle. Returns whether H was positive definite."""
    is_definite = True
    for i in range(size):
        for j in range(i + 1):
            for k in range(j):
                H[i, j] -= H[i, k] * H[j, k]
            is_definite &= j < i or H[i, i] > 0
            H[i, j] = H[i, j] / H[j, j] if j < i else math.sqrt(max(H[i, i], 1e-30))
    return is_definite
