"""A straight line of the tool curves in joint space. Holding it takes the joint acceleration J⁺ J̇ v.

That grows with the square of the speed, so it sets a top speed.
"""

import numpy as np

from grasp_planner.jit import small_step
from grasp_planner.motion.solver.linalg import cosine
from grasp_planner.spatial import Array

# The ratios of the acceleration limits that cornering may take. The rest is for slowing before a tighter
# bend. Without it, a fast push past the arm's reach leaves the line.
_RATIO = 0.4
_RATIO_AT_SINGULARITY = 0.16  # where bends tighten suddenly
_RATIO_IF_ONLY_SLOWING = 0.8  # all joints together. With less, the way out of a singularity is a crawl.
_NEAR_SINGULAR = 0.05  # conditioning at which the ratio begins to fall

_NEAR_LIMIT = 0.3  # rad. A joint that counted in full until its limit would leave the others a sudden bend.
_STRAIGHT = 1e-6  # of the acceleration limits


@small_step
def cornering_speed(speed: float, v: Array, needed: Array, conditioning: float, limits: np.ndarray) -> float:
    """The tool's top speed, if its present `speed` and the velocity v take the acceleration `needed`."""
    ratio = _RATIO - (_RATIO - _RATIO_AT_SINGULARITY) * max(0.0, 1.0 - conditioning / _NEAR_SINGULAR)
    ratio += (_RATIO_IF_ONLY_SLOWING - ratio) * max(cosine(needed, v), 0.0) ** 16  # half at 17° off v
    used = 0.0
    for joint in range(len(v)):
        used = max(used, abs(needed[joint]) / limits[joint].acceleration)
    return speed * np.sqrt(ratio / used) if used > _STRAIGHT else np.inf


@small_step
def joint_weights(q: Array, wanted: Array, limits: np.ndarray, weights: Array) -> bool:
    """Fill in weights for J⁺ that spare the joints which `wanted` takes near a limit. False if all are 1."""
    is_weighted = False
    for joint in range(len(q)):
        distance = limits[joint].upper - q[joint] if wanted[joint] > 0 else q[joint] - limits[joint].lower
        weights[joint] = min(max(distance / _NEAR_LIMIT, 0.01), 1.0) ** 2  # never zero: J⁺ must exist
        is_weighted |= distance < _NEAR_LIMIT
    return is_weighted
