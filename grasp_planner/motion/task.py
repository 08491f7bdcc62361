"""What a step needs of the Jacobian: the tracked rows, the null space, and the nearest singularity."""

import numpy as np

from grasp_planner.jit import kernel
from grasp_planner.motion.braking import approach_limit
from grasp_planner.motion.cornering import cornering_speed, drift, usable_inverse
from grasp_planner.motion.linear import apply, cosine, dot, gram_inverse, product
from grasp_planner.spatial import Array

_GRAZING = 0.3  # cosine with the way out, below which a motion only skirts a singularity
_GROWTH = 0.8  # of s, within one stopping time


@kernel
def analyze(
    J_chain: Array,
    coupling: Array,
    axes: np.ndarray,
    V: Array,
    q: Array,
    v: Array,
    limits: Array,
    centering: float,
    margin: float,
    time_to_stop: float,
    dt: float,
) -> tuple[Array, Array, float, bool, Array, Array, float]:
    """The tracked rows J, the centring velocity, the conditioning s, whether V leaves a singularity,
    s's guard, and the top speed for the path's curvature.

    s = (Σ 1/σ²)^-½ is a smooth stand-in for the least singular value, which it approaches from below.
    With G = J Jᵀ, its differential is s³ ⟨G⁻² J, dJ⟩.
    """
    tracked = np.empty((len(axes), len(coupling)))
    for row in range(len(axes)):
        for column in range(len(coupling)):
            tracked[row, column] = J_chain[axes[row], column]
    J = product(tracked, coupling)
    G_inverse, trace = gram_inverse(product(J, J.T))
    J_pinv, s = product(J.T, G_inverse), 1.0 / np.sqrt(trace)

    weights = product(coupling, product(J_pinv, G_inverse))
    gradient = apply(coupling.T, _derivative(J_chain, axes, weights, s**3))
    wanted = apply(J_pinv, V)
    is_leaving = cosine(gradient, wanted) > _GRAZING
    rows, upper = _guard(s, gradient, v, margin, time_to_stop, dt)
    turning = apply(usable_inverse(J, J_pinv, q, wanted, limits), drift(J_chain, axes, apply(coupling, v)))
    top_speed = cornering_speed(apply(J, v), v, turning, s, limits[3])
    return J, _centering(J, J_pinv, q, v, limits, centering), s, is_leaving, rows, upper, top_speed


@kernel
def _guard(
    s: float, gradient: Array, v: Array, margin: float, time_to_stop: float, dt: float
) -> tuple[Array, Array]:
    """Two rows: s stops at the margin, and grows no faster than joint speeds can fall with 1/s."""
    rows, upper, rate = np.empty((2, len(v))), np.empty(2), dot(gradient, v)
    for joint in range(len(v)):
        rows[0, joint], rows[1, joint] = -gradient[joint], gradient[joint]
    upper[0] = approach_limit(s - margin, -rate, time_to_stop, dt)
    upper[1] = approach_limit(_GROWTH * s + margin / 4, rate, time_to_stop, dt)
    return rows, upper


@kernel
def _derivative(J: Array, axes: np.ndarray, weights: Array, scale: float) -> Array:
    """scale ⟨weightsᵀ, ∂J[axes]/∂qₖ⟩ for each joint k. A chain's ∂J is cross products of J's columns."""
    gradient = np.zeros(J.shape[1])
    for row, axis in enumerate(axes):
        first, second, part = (axis + 1) % 3, (axis + 2) % 3, axis // 3 * 3
        for k in range(J.shape[1]):
            for i in range(k + 1 if part else 0, J.shape[1]):  # a joint turns only the axes after it
                near, far = min(i, k), max(i, k)
                cross = (
                    J[3 + first, near] * J[part + second, far] - J[3 + second, near] * J[part + first, far]
                )
                gradient[k] += scale * weights[i, row] * cross
    return gradient


@kernel
def _centering(J: Array, J_pinv: Array, q: Array, v: Array, limits: Array, gain: float) -> Array:
    """A velocity toward mid-range in the null space of J, in proportion to the task's joint speed."""
    pull = np.zeros(len(q))
    if len(J) == len(q):
        return pull
    task = apply(J_pinv, apply(J, v))
    speed = gain * np.sqrt(dot(task, task))
    for joint in range(len(q)):
        lower, upper = limits[0, joint], limits[1, joint]
        if upper - lower < np.inf:
            pull[joint] = speed * (lower + upper - 2 * q[joint]) / (upper - lower)
    disturbing = apply(J_pinv, apply(J, pull))
    for joint in range(len(q)):
        pull[joint] -= disturbing[joint]
    return pull
