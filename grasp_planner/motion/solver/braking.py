"""Bounds on speed that keep a stopping distance. docs/servo_formulation.md derives them."""

from typing import Any, NamedTuple

import numpy as np

from grasp_planner.jit import small_step, typed_kernel
from grasp_planner.robot.limits import JointLimits
from grasp_planner.spatial import Array

STOPPING_RATIO = 0.5  # of the distance left. Paths curve, so a stop planned to use all of it would overshoot.
REACTION_TIME = 0.02  # s, on top of one step, by which the next command may be late

Limit = Any  # one record of `limit_records`
_LIMIT_FIELDS = ("lower", "upper", "velocity", "acceleration", "deceleration", "speed_offset")


class SpeedBounds(NamedTuple):
    """On one joint's next velocity:  hard_lower ≤ lower ≤ brake ≤ upper ≤ hard_upper.

    Within the hard bounds the joint can stop by itself. Within the others, all joints can stop together.
    """

    hard_lower: float
    lower: float
    brake: float
    upper: float
    hard_upper: float


def limit_records(limits: JointLimits, margin: float) -> np.ndarray:
    """For kernels: a record for each joint, with the fields of `JointLimits` and `margin` off each end."""
    return np.asarray(np.rec.fromarrays(list(limits.table(margin)), names=_LIMIT_FIELDS))


def slowed(v: Array, time_to_stop: float, dt: float) -> Array:
    """The velocity after braking for `dt` seconds."""
    return v * (1.0 - dt / time_to_stop) if time_to_stop > dt else np.zeros_like(v)


def least_stop_time(v: Array, max_acceleration: Array) -> float:
    """`stop_time`, for Python."""
    return max(map(abs, (v / max_acceleration).tolist()))


@small_step
def stop_time(v: Array, limits: np.ndarray) -> float:
    """The seconds that the joints take to stop together, on a straight line in joint space."""
    longest = 0.0
    for joint in range(len(v)):
        longest = max(longest, abs(v[joint]) / limits[joint].acceleration)
    return longest


@small_step
def approach_limit(distance: float, rate: float, time_to_stop: float, dt: float) -> float:
    """How fast a `distance` that is now closing at `rate` may close, so that the whole arm can stop in it.

    This is one Newton step on  rate × (time_to_stop / 2 + delay) ≤ STOPPING_RATIO × distance,  in which
    time_to_stop grows with the rate. Nothing pushes back from a negative distance.
    """
    if distance <= 0.0:
        return 0.0
    return (STOPPING_RATIO * distance + max(rate, 0.0) * time_to_stop / 2) / (
        time_to_stop + REACTION_TIME + dt
    )


@typed_kernel("f8[::1](f8[:], f8[:], f8, f8)")
def approach_limits(distances: Array, rates: Array, time_to_stop: float, dt: float) -> Array:
    """`approach_limit` for each distance."""
    limits = np.empty(len(distances))
    for row in range(len(distances)):
        limits[row] = approach_limit(distances[row], rates[row], time_to_stop, dt)
    return limits


@small_step
def speed_bounds(q: float, v: float, limit: Limit, time_to_stop: float, dt: float) -> SpeedBounds:
    """For a joint at q with the velocity v, on an arm that needs `time_to_stop`."""
    below, above = q - limit.lower, limit.upper - q
    slowest, fastest = v - limit.acceleration * dt, v + limit.acceleration * dt
    hard_lower = clip(-min(limit.velocity, stoppable_speed(below, limit, dt)), slowest, fastest)
    hard_upper = clip(min(limit.velocity, stoppable_speed(above, limit, dt)), slowest, fastest)
    brake = clip(v * (1.0 - dt / time_to_stop) if time_to_stop > dt else 0.0, hard_lower, hard_upper)
    # One joint braking alone would bend the path, so start early enough for all to brake together.
    lower = clip(-approach_limit(below, -v, time_to_stop, dt), hard_lower, brake)
    upper = clip(approach_limit(above, v, time_to_stop, dt), brake, hard_upper)
    return SpeedBounds(hard_lower, lower, brake, upper, hard_upper)


@small_step
def stoppable_speed(distance: float, limit: Limit, dt: float) -> float:
    """The speed that is just within `JointLimits.speed_at` once the step has been taken.

    With no offset, it solves  v dt + v² / 2a = distance.
    """
    if distance <= 0.0:
        return 0.0
    offset = limit.speed_offset + limit.deceleration * dt
    return np.sqrt(offset**2 + 2 * limit.deceleration * distance) - offset


@small_step
def clip(value: float, low: float, high: float) -> float:
    """As `np.clip`, for one number."""
    return min(max(value, low), high)
