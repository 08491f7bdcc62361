"""A posture to start from: over the work, pointing down, and clear of collisions and singularities."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.optimize import least_squares

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array
from grasp_planner.world import World

CLEARANCE = 0.01  # m
LEAST_SINGULAR_VALUE = 0.03
_LIMIT_MARGIN = 0.1  # of a joint's range, or of a turn
_USUAL_REACH = 1.0  # m
# In reaches. Most arms face along x.
_SPOTS = ((0.45, 0, 0.35), (0.4, 0, 0.15), (0.6, 0, 0.3), (0.3, 0, 0.02), (0, 0.45, 0.25), (0, -0.45, 0.25))
_STARTS = 16
_DOWN = np.array([0.0, 0.0, -1.0])


def propose_home(collision: CollisionModel, offered: Iterable[Array] = ()) -> Array | None:
    """The first of `offered` that will do, or else the best that a search finds. The tool's z approaches."""
    arm, rng = collision.arm, np.random.default_rng(0)
    reach = max(np.linalg.norm(arm.tool_pose(arm.random_positions(rng))[:3, 3]) for _ in range(300))
    table = Obstacle("the table", Box([4 * reach, 4 * reach, 1.0]), spatial.pose([0, 0, -0.5]))
    collision = collision.in_world(World([table]))
    for link in arm.frames:
        if len(arm.tree.joints_above(link)) <= len(arm.tree.joints_above(arm.base_frame)) + 1:
            collision.allow(link, table.name)  # no posture lifts the arm's foot
    for q in offered:
        X_BT = arm.tool_pose(q)
        if X_BT[:3, 2] @ _DOWN > 0.99 and X_BT[0, 3] > abs(X_BT[1, 3]) and _is_good(collision, q):
            return q
    # Arms of about a person's size share one size of table.
    scale = _USUAL_REACH if 0.9 < reach < 1.7 else reach
    for p_BT in scale * np.array(_SPOTS):
        if found := [q for q in _pointing_down(arm, p_BT, scale, rng) if _is_good(collision, q)]:
            return max(found, key=lambda q: _merit(arm, q, scale))
    return None


def middle(arm: Arm) -> Array:
    ends = np.array([arm.limits.lower, arm.limits.upper])
    return np.where(np.isfinite(ends).all(axis=0), np.nan_to_num(ends, posinf=0, neginf=0).mean(axis=0), 0.0)


def _pointing_down(arm: Arm, p_BT: Array, scale: float, rng: np.random.Generator) -> Iterator[Array]:
    lower, upper, centre = arm.limits.lower, arm.limits.upper, middle(arm)
    margin = _LIMIT_MARGIN * np.minimum(upper - lower, np.pi)
    bounds = np.maximum(lower + margin, centre - np.pi), np.minimum(upper - margin, centre + np.pi)

    def residual(q: Array) -> Array:
        X_BT = arm.tool_pose(q)
        return np.concatenate([(X_BT[:3, 3] - p_BT) / scale, X_BT[:3, 2] - _DOWN, 0.01 * (q - centre)])

    for _ in range(_STARTS):
        fit = least_squares(residual, rng.uniform(*bounds), bounds=bounds, ftol=1e-4, max_nfev=25)
        if np.abs(fit.fun[:6]).max() < 0.02:
            yield fit.x.round(3) + 0.0


def _is_good(collision: CollisionModel, q: Array) -> bool:
    arm = collision.arm
    is_inside = ((arm.limits.lower < q) & (q < arm.limits.upper)).all()
    is_above = _heights(arm, q)[1:].min(initial=0) >= 0  # even where the links' meshes are missing
    is_regular = arm.least_singular_value(q) > LEAST_SINGULAR_VALUE
    return bool(is_inside and is_above and is_regular and collision.nearest(q, CLEARANCE) is None)


def _merit(arm: Arm, q: Array, scale: float) -> float:
    """The elbow up, which keeps it out of the work; and then the joints near their middles."""
    return float(_heights(arm, q).mean() / scale - 0.01 * np.linalg.norm(q - middle(arm)))


def _heights(arm: Arm, q: Array) -> Array:
    chain = arm.tree.chain(arm.base_frame, arm.tool_frame)
    return np.array([arm.frame_pose(joint.child, q)[2, 3] for joint in chain])
