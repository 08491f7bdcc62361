"""Bounds that leave room to stop. Compiled, since NumPy's overhead on seven numbers would dominate a step."""

import numpy as np

from grasp_planner.jit import kernel
from grasp_planner.spatial import Array

ROOM_USED = 0.5  # a stop is planned within this share of the distance that is left
REACTION_TIME = 0.02  # s, on top of one step


@kernel
def stop_time(v: Array, max_acceleration: Array) -> float:
    """How long the joints take to stop together, on a straight line in joint space."""
    longest = 0.0
    for joint in range(len(v)):
        longest = max(longest, abs(v[joint]) / max_acceleration[joint])
    return longest


def slowed(v: Array, time_to_stop: float, dt: float) -> Array:
    """The velocity after braking for `dt`."""
    return v * (1.0 - dt / time_to_stop) if time_to_stop > dt else np.zeros_like(v)


@kernel
def approach_limit(distance: float, rate: float, time_to_stop: float, dt: float) -> float:
    """How fast a `distance` that is now closing at `rate` may close, so that the whole arm can stop in it.

    This is one Newton step on  rate × (time_to_stop / 2 + delay) ≤ ROOM_USED × distance,  in which
    time_to_stop grows with the rate. Nothing pushes back from a negative distance.
    """
    if distance <= 0.0:
        return 0.0
    return (ROOM_USED * distance + max(rate, 0.0) * time_to_stop / 2) / (time_to_stop + REACTION_TIME + dt)


@kernel
def approach_limits(distances: Array, rates: Array, time_to_stop: float, dt: float) -> Array:
    limits = np.empty(len(distances))
    for row in range(len(distances)):
        limits[row] = approach_limit(distances[row], rates[row], time_to_stop, dt)
    return limits


@kernel
def joint_bounds(q: Array, v: Array, limits: Array, time_to_stop: float, dt: float) -> Array:
    """Rows 0 and 1 bound the next velocity, and row 2, between them, brakes hardest.

    Rows 3 and 4 are wider bounds, which leave each joint room to stop by itself and no more.
    `limits` is `JointLimits.table`. The bounds never cross.
    """
    bounds = np.empty((5, len(q)))
    kept = 1.0 - dt / time_to_stop if time_to_stop > dt else 0.0
    for joint in range(len(q)):
        speed, top, acceleration = v[joint], limits[2, joint], limits[3, joint]
        below, above = q[joint] - limits[0, joint], limits[1, joint] - q[joint]
        slowest, fastest = speed - acceleration * dt, speed + acceleration * dt
        low = _clip(-min(top, stoppable_speed(below, limits, joint, dt)), slowest, fastest)
        high = _clip(min(top, stoppable_speed(above, limits, joint, dt)), slowest, fastest)
        brake = _clip(kept * speed, low, high)
        # One joint braking alone would bend the path, so start early enough for all to brake together.
        bounds[0, joint] = _clip(-approach_limit(below, -speed, time_to_stop, dt), low, brake)
        bounds[1, joint] = _clip(approach_limit(above, speed, time_to_stop, dt), brake, high)
        bounds[2, joint], bounds[3, joint], bounds[4, joint] = brake, low, high
    return bounds


@kernel
def stoppable_speed(distance: float, limits: Array, joint: int, dt: float) -> float:
    """The speed that is just within `JointLimits.speed_at` once the step has been taken.

    With no offset, it solves  v dt + v² / 2a = distance.
    """
    if distance <= 0.0:
        return 0.0
    deceleration = limits[4, joint]
    offset = limits[5, joint] + deceleration * dt
    return np.sqrt(offset**2 + 2 * deceleration * distance) - offset


@kernel
def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
