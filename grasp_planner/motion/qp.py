"""The quadratic program of one step, on plain arrays.

With u the unit vector of the commanded twist V, and J the Jacobian (or the identity, for a joint command):

    minimise    W ‖(I − u uᵀ) J v‖²  +  (uᵀ J v − ‖V‖)²  +  ε ‖v − v_null‖²
    subject to  lower ≤ v ≤ upper                joint position, velocity and acceleration
                A v ≤ max(b, A v_brake)          every other limit

Leaving the line costs W times more than slowing down. The braking velocity meets every constraint by
construction, so there is always an answer. docs/servo.md derives ε.
"""

import daqp
import numpy as np

from grasp_planner.jit import kernel
from grasp_planner.motion.braking import joint_bounds
from grasp_planner.motion.linear import apply, dot, inverse_factor, product
from grasp_planner.spatial import Array

OFF_LINE_WEIGHT = 1e4
LEAST_DAMPING = 1e-5
MAX_DIRECTION_ERROR = np.tan(np.radians(0.5))
_LOOK_AHEAD = 0.25  # how much more than its present speed the tool is asked for in one step
_MOST_STIFFENING = 1e3
_NEAR_LINE = np.tan(np.radians(5.0))  # farther off, the command has turned and the tool is catching up
_VEERING = np.tan(np.radians(0.1))
_STRAIGHTENING = 1e6  # the weight of the line against the braking velocity
_UNBOUNDED = 1e30

Problem = tuple[Array, Array, Array, Array, Array]  # DAQP's H, f, A, upper and lower


@kernel
def prepare(
    J: Array,
    V: Array,
    q: Array,
    v: Array,
    v_null: Array,
    caution: float,
    top_speed: float,
    limits: Array,
    A: Array,
    b: Array,
    time_to_stop: float,
    dt: float,
) -> tuple[Problem, Array, Array, float]:
    """The problem, the joint bounds, and the finished answer with its fraction if no constraint binds.

    Otherwise the fraction is NaN. Constraints come in the order: joints, rows of A, speed along the line.
    """
    bounds = joint_bounds(q, v, limits, time_to_stop, dt)
    joints, rows, speed = len(v), len(b), np.sqrt(dot(V, V))
    matrix = np.empty((rows + 1, joints))
    upper, lower = np.empty(joints + rows + 1), np.full(joints + rows + 1, -_UNBOUNDED)
    along, brake = apply(J.T, V), bounds[2]
    for i in range(joints):
        along[i] /= speed
        lower[i], upper[i], matrix[rows, i] = bounds[0, i], bounds[1, i], along[i]
        for row in range(rows):
            matrix[row, i] = A[row, i]
    for row in range(rows):
        upper[joints + row] = min(max(b[row], dot(matrix[row], brake)), _UNBOUNDED)
    # Getting back on the line is no reason to run backward along it, or faster than commanded.
    present, braked = dot(along, v), dot(along, brake)
    lower[-1], upper[-1] = min(0.0, present, braked), max(speed, present, braked)

    H, f = _cost(J, along, speed, v, v_null, caution, top_speed, bounds)
    K = inverse_factor(H)
    free = apply(K.T, apply(K, f))
    is_feasible = True
    for i in range(joints):
        free[i] = -free[i]
    for i in range(len(upper)):
        is_feasible &= lower[i] <= (free[i] if i < joints else dot(matrix[i - joints], free)) <= upper[i]
    fraction = settle(free, J, V, bounds, False) if is_feasible else np.nan
    return (H, f, matrix, upper, lower), bounds, free, fraction


@kernel
def _cost(
    J: Array,
    along: Array,
    speed: float,
    v: Array,
    v_null: Array,
    caution: float,
    top_speed: float,
    bounds: Array,
) -> tuple[Array, Array]:
    present = dot(along, v)
    target = min(speed, max(present, 0.0) + _LOOK_AHEAD)
    unmet = min(max(1.0 - present / target, 0.0), 1.0)
    damping = LEAST_DAMPING + unmet * (caution * target**2) ** (2 / 3)
    # The pull along the line is what bends the answer, so W grows with it when little speed can be had.
    attainable = abs(present)
    for i in range(len(along)):
        attainable += abs(along[i]) * (bounds[1, i] - bounds[0, i]) / 2
    weight = OFF_LINE_WEIGHT * (1.0 + 10 * unmet * target / (attainable + 10 * target / _MOST_STIFFENING))

    # Damping already holds the speed under what is asked for, so ask for that much more than the top speed.
    twist = apply(J, v)
    asked = min(target, top_speed * (1.0 + damping * dot(v, v) / (dot(twist, twist) + 1e-30)))

    H, f = product(J.T, J), np.empty(len(along))
    for i in range(len(along)):
        for k in range(len(along)):
            H[i, k] = weight * H[i, k] - (weight - 1.0) * along[i] * along[k]
        H[i, i] += damping
        f[i] = -asked * along[i] - damping * v_null[i]
    return H, f


def solve(problem: Problem, brake: Array) -> tuple[Array | None, Array]:
    """The minimiser, or None if DAQP broke down, and the multipliers."""
    v, _, outcome, details = daqp.solve(*problem, primal_tol=1e-9, sing_tol=1e-14)
    if outcome <= 0:
        # Many limits at once can leave little but the braking velocity, which rounding then loses.
        # Widen the rows by a hair, and improve the conditioning with a pull toward braking.
        H, f, A, upper, lower = problem
        pull, hair = 1e-6 * H.diagonal().max(), 1e-5 * (np.arange(len(upper)) >= len(f))
        eased = H + pull * np.eye(len(f)), f - pull * brake, A, upper + hair, lower - hair
        v, _, outcome, details = daqp.solve(*eased, primal_tol=1e-9, sing_tol=1e-14)
    return v if outcome > 0 else None, details["lam"]


@kernel
def settle(v: Array, J: Array, V: Array, bounds: Array, may_veer: bool) -> float:
    """Finish `v` in place, and return the fraction of the command that it achieves.

    Rounding is clipped off. A penalty leaves a slow slide along whatever blocks the way, so an answer that
    is off the line, and no nearer to it than braking is, becomes braking.
    """
    for joint in range(len(v)):
        v[joint] = min(max(v[joint], bounds[0, joint]), bounds[1, joint])
    along, off_line = _split(apply(J, v), V)
    braked_along, braked_off_line = _split(apply(J, bounds[2]), V)
    if not (may_veer or off_line <= MAX_DIRECTION_ERROR * abs(along) or off_line < braked_off_line):
        along = braked_along
        for joint in range(len(v)):
            v[joint] = bounds[2, joint]
    return along / np.sqrt(dot(V, V))


@kernel
def is_veering(before: Array, after: Array, J: Array, V: Array) -> bool:
    """Whether the tool was moving along the line, and is about to leave it."""
    along, off_line = _split(apply(J, before), V)
    return off_line < _NEAR_LINE * along and _split(apply(J, after), V)[1] > _VEERING * along


def brake_on_line(problem: Problem, J: Array, V: Array, v: Array, bounds: Array) -> Array:
    """The velocity on the line that is nearest to braking, or `v` if that is no straighter.

    It may use the room that is held in reserve before the joints' limits.
    """
    _, _, A, upper, lower = problem
    upper, lower = np.r_[bounds[4], upper[len(v) :]], np.r_[bounds[3], lower[len(v) :]]
    off_line = J - np.outer(V, V @ J) / (V @ V)
    H = _STRAIGHTENING * off_line.T @ off_line + np.eye(len(v))
    straight, _ = solve((H, -bounds[2], A, upper, lower), bounds[2])
    if straight is None or np.linalg.norm(off_line @ straight) > 0.9 * np.linalg.norm(off_line @ v):
        return v
    return np.clip(straight, bounds[3], bounds[4])


@kernel
def _split(twist: Array, V: Array) -> tuple[float, float]:
    along = dot(twist, V) / np.sqrt(dot(V, V))
    return along, np.sqrt(max(dot(twist, twist) - along**2, 0.0))
