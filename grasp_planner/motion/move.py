"""Straight moves of the tool between keyframes."""

import math
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

# Progress is 10u³ − 15u⁴ + 6u⁵, with u = t / duration. It starts and ends with no acceleration.
_PEAK_RATE = 15 / 8
_PEAK_ACCELERATION = 10 / math.sqrt(3)
_SHORTEST = 0.1  # s


@dataclass(frozen=True, kw_only=True)
class MoveLimits(Options):
    linear_speed: float = option(0.5, "Greatest speed of the tool.", unit="m/s", above=0)
    linear_acceleration: float = option(2.0, "Greatest acceleration of the tool.", unit="m/s²", above=0)
    angular_speed: float = option(1.5, "Greatest turning speed of the tool.", unit="rad/s", above=0)
    angular_acceleration: float = option(4.0, "Greatest turning acceleration.", unit="rad/s²", above=0)


class Move:
    """From rest to rest: position along a line, and rotation by slerp."""

    def __init__(self, X_WA: Array, X_WB: Array, duration: float) -> None:
        if not 0 < duration < math.inf:
            raise InputError(f"a move's duration must be above 0, got {duration}")
        self.X_WA, self.X_WB, self.duration = X_WA, X_WB, duration
        self._span = pose_error(X_WA, X_WB)

    @classmethod
    def quickest(cls, X_WA: Array, X_WB: Array, limits: MoveLimits) -> "Move":
        distance, angle = np.linalg.norm(pose_error(X_WA, X_WB).reshape(2, 3), axis=1)
        duration = max(
            _SHORTEST,
            _PEAK_RATE * distance / limits.linear_speed,
            _PEAK_RATE * angle / limits.angular_speed,
            math.sqrt(_PEAK_ACCELERATION * distance / limits.linear_acceleration),
            math.sqrt(_PEAK_ACCELERATION * angle / limits.angular_acceleration),
        )
        return cls(X_WA, X_WB, float(duration))

    @property
    def peak_share_acceleration(self) -> float:
        return _PEAK_ACCELERATION / self.duration**2

    def slowed(self, factor: float) -> "Move":
        return Move(self.X_WA, self.X_WB, self.duration * factor)

    def pose(self, time: float) -> Array:
        return self.pose_along(self.share(time))

    def share(self, time: float) -> float:
        """How much of the way is done, from 0 to 1."""
        u = self._fraction(time)
        return u**3 * (10 - 15 * u + 6 * u * u)

    def pose_along(self, share: float) -> Array:
        step = share * self._span
        R_WG = pin.exp3(step[3:]) @ self.X_WA[:3, :3]
        return spatial.pose(self.X_WA[:3, 3] + step[:3], R_WG)

    def velocity(self, time: float) -> Array:
        """`V_WG_W`, the derivative of `pose`."""
        u = self._fraction(time)
        return self._span * (30 * (u * (1 - u)) ** 2 / self.duration)

    def acceleration(self, time: float) -> Array:
        u = self._fraction(time)
        return self._span * (60 * u * (1 - u) * (1 - 2 * u) / self.duration**2)

    def _fraction(self, time: float) -> float:
        return min(max(time / self.duration, 0.0), 1.0)


def pose_error(X_WA: Array, X_WB: Array) -> Array:
    """`spatial.pose_error`, without SciPy's overhead, which would be most of a control loop's time."""
    return np.concatenate([X_WB[:3, 3] - X_WA[:3, 3], pin.log3(X_WB[:3, :3] @ X_WA[:3, :3].T)])
