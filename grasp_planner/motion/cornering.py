"""A straight line curves in joint space. Holding it takes `turning` = J⁺ J̇ v, which goes as speed²."""

import numpy as np

from grasp_planner.jit import kernel
from grasp_planner.motion.linear import cosine, dot, gram_inverse, product
from grasp_planner.spatial import Array

# Shares of the acceleration limits that turning may take. The rest is for slowing before a tighter bend.
_SHARE = 0.4
_SHARE_AT_SINGULARITY = 0.16  # where bends tighten suddenly
_SHARE_IF_ONLY_SLOWING = 0.8  # all joints together, as on the way straight out of a singularity

_NEAR_SINGULAR = 0.05  # conditioning
_CRAMPED = 0.3  # rad from a limit


@kernel
def cornering_speed(
    twist: Array, v: Array, turning: Array, conditioning: float, max_acceleration: Array
) -> float:
    """The tool's speed at which turning would take its whole share."""
    share = _SHARE - (_SHARE - _SHARE_AT_SINGULARITY) * max(0.0, 1.0 - conditioning / _NEAR_SINGULAR)
    share += (_SHARE_IF_ONLY_SLOWING - share) * max(cosine(turning, v), 0.0) ** 16
    used = 0.0
    for joint in range(len(turning)):
        used = max(used, abs(turning[joint]) / max_acceleration[joint])
    return np.sqrt(dot(twist, twist) * share / used) if used > 1e-6 else np.inf


@kernel
def usable_inverse(J: Array, J_pinv: Array, q: Array, wanted: Array, limits: Array) -> Array:
    """J's inverse, sparing the joints that are running out of room, since the others must do their work."""
    weighted, is_cramped = J.T.copy(), False
    for joint in range(len(q) if len(q) > len(J) else 0):
        room = limits[1, joint] - q[joint] if wanted[joint] > 0 else q[joint] - limits[0, joint]
        if room < _CRAMPED:
            is_cramped = True
            for row in range(len(J)):
                weighted[joint, row] *= max(room / _CRAMPED, 0.01) ** 2
    return product(weighted, gram_inverse(product(J, weighted))[0]) if is_cramped else J_pinv


@kernel
def drift(J: Array, axes: np.ndarray, v: Array) -> Array:
    """J̇ v on the tracked axes: the tool's acceleration while every joint keeps its speed."""
    drift = np.zeros(len(axes))
    for row, axis in enumerate(axes):
        first, second, part = (axis + 1) % 3, (axis + 2) % 3, axis // 3 * 3
        for i in range(len(v)):
            for k in range(i + 1):
                cross = J[3 + first, k] * J[part + second, i] - J[3 + second, k] * J[part + first, i]
                drift[row] += (2 if k < i and not part else 1) * v[k] * v[i] * cross
    return drift
