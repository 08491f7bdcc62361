"""Full inverse kinematics: damped least squares within the joint limits, from seeded restarts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.motion.kinematics.newton import descend
from grasp_planner.motion.options import AXES
from grasp_planner.options import Options, option
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision.model import CollisionModel, Proximity
from grasp_planner.robot.kinematics import new_placement
from grasp_planner.spatial import Array


@dataclass(frozen=True, kw_only=True)
class IKOptions(Options):
    restarts: int = option(100, "Random starts to try after the given one.", low=0, high=100_000)
    position_tolerance: float = option(1e-5, "Largest position error.", unit="m", above=0)
    angle_tolerance: float = option(1e-4, "Largest rotation error.", unit="rad", above=0)
    clearance: float = option(0.0, "Least distance between any checked pair.", unit="m", low=0)
    axes: tuple[str, ...] = option(AXES, "The base's axes that must match.", choices=AXES)


@dataclass(frozen=True)
class IKResult:
    """`outcome` is "solved", "colliding" (`q` reaches the pose, but see `collision`) or "unreachable".

    When the pose is unreachable, `q` is the nearest that was found.
    """

    outcome: str
    q: Array
    collision: Proximity | None = None

    @property
    def solved(self) -> bool:
        return self.outcome == "solved"


def solve_ik(
    arm: Arm,
    X_BT: ArrayLike,
    rng: np.random.Generator,
    collision: CollisionModel | None = None,
    start: ArrayLike | None = None,
    options: IKOptions | None = None,
) -> IKResult:
    """Joint positions that put the tool at `X_BT`. The search begins at `start`."""
    options = options or IKOptions()
    X_BT = spatial.as_pose(X_BT, "the target pose")
    if start is None:
        first = arm.random_positions(rng)
    else:
        first = spatial.as_array(start, (len(arm.joint_names),), "start").clip(
            arm.limits.lower, arm.limits.upper
        )
    nearest, least_error, colliding = first, np.inf, None
    for attempt in range(options.restarts + 1):
        q, error = descend_from(arm, X_BT, arm.random_positions(rng) if attempt else first, options)
        if error == 0:
            q = nearest_turn(arm, q, first)
            contact = collision.nearest(q, options.clearance) if collision else None
            if contact is None:
                return IKResult("solved", q)
            colliding = colliding or IKResult("colliding", q, contact)
        elif error < least_error:
            nearest, least_error = q, error
    return colliding or IKResult("unreachable", nearest)


def descend_from(arm: Arm, X_BT: Array, q: Array, options: IKOptions) -> tuple[Array, float]:
    """The best positions found from `q`, and their squared error, which is 0 once within tolerance."""
    q, mask = q.copy(), np.array([axis in options.axes for axis in AXES], dtype=float)
    bounds = np.array([arm.limits.lower, arm.limits.upper])
    tolerances = np.array([options.position_tolerance, options.angle_tolerance])
    return q, descend(arm.chain, new_placement(arm.chain), np.array([X_BT]), mask, bounds, tolerances, q)


def nearest_turn(arm: Arm, q: Array, q_near: Array) -> Array:
    """Each joint goes as near as its limits allow, by whole turns that leave it in the same place."""
    turns = np.array([arm.tree.joints[name].kind != "prismatic" for name in arm.joint_names])
    turns &= (arm.coupling % 1 == 0).all(axis=0)
    fewest, most = np.ceil((arm.limits.lower - q) / math.tau), np.floor((arm.limits.upper - q) / math.tau)
    count = np.clip(np.rint((q_near - q) / math.tau), fewest, most)
    return np.where(turns & (fewest <= most), q + math.tau * count, q)
