"""Limits and measures of the tool's motion."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pinocchio as pin

from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

_LEVER = 0.15  # m: an angle counts as the arc at this radius


@dataclass(frozen=True, kw_only=True)
class MoveLimits(Options):
    linear_speed: float = option(0.5, "Greatest speed of the tool.", unit="m/s", above=0, high=math.inf)
    linear_acceleration: float = option(
        2.0, "Greatest acceleration of the tool.", unit="m/s²", above=0, high=math.inf
    )
    angular_speed: float = option(
        1.5, "Greatest turning speed of the tool.", unit="rad/s", above=0, high=math.inf
    )
    angular_acceleration: float = option(
        4.0, "Greatest turning acceleration.", unit="rad/s²", above=0, high=math.inf
    )


def progress(u: Any) -> tuple[Any, Any, Any]:
    """The share of the way that is done at the share u of the time, and its two derivatives."""
    return u**3 * (10 - 15 * u + 6 * u * u), 30 * (u * (1 - u)) ** 2, 60 * u * (1 - u) * (1 - 2 * u)


def pose_error(X_WA: Array, X_WB: Array) -> Array:
    """`spatial.pose_error`, without SciPy's overhead, which would be most of a control loop's time."""
    return np.concatenate([X_WB[:3, 3] - X_WA[:3, 3], pin.log3(X_WB[:3, :3] @ X_WA[:3, :3].T)])


def pose_distance(X_WA: Array, X_WB: Array) -> float:
    """In m: how far apart two poses are, or the arc of their turn at a hand's radius if that is more."""
    offset = pose_error(X_WA, X_WB)
    return max(math.hypot(*offset[:3]), _LEVER * math.hypot(*offset[3:]))
