"""Straight moves of the tool between keyframes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pinocchio as pin

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

# Of `progress`, which starts and ends with no acceleration.
_PEAK_RATE = 15 / 8
_PEAK_ACCELERATION = 10 / math.sqrt(3)
_SHORTEST = 0.1  # s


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

    def least_duration(self, speeds: Array, accelerations: Array) -> float:
        """In s, of a motion with these greatest linear and angular rates when it takes one second."""
        for_speed = (speeds / [self.linear_speed, self.angular_speed]).max()
        for_acceleration = (accelerations / [self.linear_acceleration, self.angular_acceleration]).max()
        return float(max(_SHORTEST, for_speed, math.sqrt(for_acceleration)))


def progress(u: Any) -> tuple[Any, Any, Any]:
    """The share of the way that is done at the share u of the time, and its two derivatives."""
    return u**3 * (10 - 15 * u + 6 * u * u), 30 * (u * (1 - u)) ** 2, 60 * u * (1 - u) * (1 - 2 * u)


class Move:
    """From rest to rest: position along a line, and rotation by slerp."""

    def __init__(self, X_WA: Array, X_WB: Array, duration: float) -> None:
        if not 0 < duration < math.inf:
            raise InputError(f"a move's duration must be above 0, got {duration}")
        self.X_WA, self.X_WB, self.duration = X_WA, X_WB, duration
        self._span = pose_error(X_WA, X_WB)

    @classmethod
    def quickest(cls, X_WA: Array, X_WB: Array, limits: MoveLimits) -> "Move":
        spans = np.linalg.norm(pose_error(X_WA, X_WB).reshape(2, 3), axis=1)
        return cls(X_WA, X_WB, limits.least_duration(_PEAK_RATE * spans, _PEAK_ACCELERATION * spans))

    @property
    def peak_share_acceleration(self) -> float:
        return _PEAK_ACCELERATION / self.duration**2

    def slowed(self, factor: float) -> "Move":
        return Move(self.X_WA, self.X_WB, self.duration * factor)

    def pose(self, time: float) -> Array:
        return self.pose_along(self.share(time))

    def share(self, time: float) -> float:
        """How much of the way is done, from 0 to 1."""
        return progress(self._fraction(time))[0]

    def pose_along(self, share: float) -> Array:
        step = share * self._span
        R_WG = pin.exp3(step[3:]) @ self.X_WA[:3, :3]
        return spatial.pose(self.X_WA[:3, 3] + step[:3], R_WG)

    def velocity(self, time: float) -> Array:
        """`V_WG_W`, the derivative of `pose`."""
        return self._span * (progress(self._fraction(time))[1] / self.duration)

    def acceleration(self, time: float) -> Array:
        return self._span * (progress(self._fraction(time))[2] / self.duration**2)

    def _fraction(self, time: float) -> float:
        return min(max(time / self.duration, 0.0), 1.0)


def pose_error(X_WA: Array, X_WB: Array) -> Array:
    """`spatial.pose_error`, without SciPy's overhead, which would be most of a control loop's time."""
    return np.concatenate([X_WB[:3, 3] - X_WA[:3, 3], pin.log3(X_WB[:3, :3] @ X_WA[:3, :3].T)])
