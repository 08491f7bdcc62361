"""Joint limits: the URDF's, overridden by the user's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.robot.urdf.tree import Joint
from grasp_planner.spatial import Array

# s in which the acceleration may go from one limit to the other
USUAL_JERK_TIME = 0.01
_LONGEST_JERK_TIME = 0.1  # over which smoothing cuts a corner by 2 mrad at 5 rad/s²
_SPEED_MARGIN = 0.001  # rad/s, which Franka's arms take off a speed limit that depends on position


@dataclass(frozen=True, kw_only=True)
class LimitOptions(Options):
    """A list has one number, or one for each joint in command order. A prismatic joint's are in m and N."""

    min_position: tuple[float, ...] = option(
        (), "Lower joint limits. Empty: the URDF's.", unit="rad", high=math.inf
    )
    max_position: tuple[float, ...] = option(
        (), "Upper joint limits. Empty: the URDF's.", unit="rad", high=math.inf
    )
    max_velocity: tuple[float, ...] = option(
        (), "Joint speed limits. Empty: the URDF's.", unit="rad/s", above=0
    )
    max_acceleration: tuple[float, ...] = option(
        (5.0,), "Joint acceleration limits: one number, or one for each joint.", unit="rad/s²", above=0
    )
    max_torque: tuple[float, ...] = option((), "Joint torque limits. Empty: the URDF's.", unit="N·m", above=0)
    max_jerk: tuple[float, ...] = option(
        (), "Joint jerk limits. Empty: 200 times `max_acceleration`.", unit="rad/s³", above=0
    )
    deceleration_limit: tuple[float, ...] = option(
        (), "b in a speed limit of √(2 b d) − c at a distance d from a joint's end.", unit="rad/s²", above=0
    )
    velocity_offset: tuple[float, ...] = option((), "c in that limit.", unit="rad/s", low=0, high=100)
    rated_payload: float = option(
        math.inf, "The most that the flange may carry, the hand included.", unit="kg", above=0
    )


@dataclass(frozen=True)
class JointLimits:
    """In command order. A continuous joint's position limits, and an unknown torque limit, are infinite."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    torque: Array
    jerk: Array
    deceleration: Array
    speed_offset: Array
    """At a distance d from a limit, the speed toward it is at most √(2 deceleration d + offset²) − offset."""
    rated_payload: float
    """kg at the flange."""

    @property
    def jerk_time(self) -> float:
        """How long the slowest joint takes to go from its full acceleration to the opposite, in s."""
        return float((2 * self.acceleration / self.jerk).max())

    def table(self, margin: float = 0.0) -> Array:
        """For kernels: the rows lower, upper, velocity, acceleration, deceleration and speed offset."""
        inset = np.minimum(margin, (self.upper - self.lower) / 4)
        rates = [self.velocity, self.acceleration, self.deceleration, self.speed_offset]
        return np.array([self.lower + inset, self.upper - inset, *rates])

    def speed_at(self, q: Array, direction: Array) -> Array:
        """Each joint's speed limit at q, going the way of `direction`'s sign. Both may have many rows."""
        room = np.maximum(np.where(direction > 0, self.upper - q, q - self.lower), 0.0)
        stoppable = np.sqrt(2 * self.deceleration * room + self.speed_offset**2) - self.speed_offset
        return np.minimum(self.velocity, stoppable)


def joint_limits(joints: Sequence[Joint], followers: Sequence[Joint], options: LimitOptions) -> JointLimits:
    """The limits of the commanded `joints`, narrowed so that their mimic `followers` keep theirs too."""
    names = [joint.name for joint in joints]
    ranges = np.array([position_range(joint) for joint in joints])
    lower = per_joint(options.min_position or ranges[:, 0], len(names), "min_position")
    upper = per_joint(options.max_position or ranges[:, 1], len(names), "max_position")
    velocity = per_joint(options.max_velocity or _stated(joints, "velocity"), len(names), "max_velocity")
    acceleration = per_joint(options.max_acceleration, len(names), "max_acceleration")
    torque = per_joint(options.max_torque or _stated(joints, "effort"), len(names), "max_torque")
    for follower in followers:
        index, (low, high) = names.index(follower.leader), position_range(follower)
        if follower.multiplier and low < high:
            low, high = sorted((end - follower.offset) / follower.multiplier for end in (low, high))
            lower[index], upper[index] = max(lower[index], low), min(upper[index], high)
        if follower.multiplier:
            velocity[index] = min(
                velocity[index], _stated([follower], "velocity")[0] / abs(follower.multiplier)
            )
    jerk = per_joint(options.max_jerk or 2 * acceleration / USUAL_JERK_TIME, len(names), "max_jerk")
    acceleration = np.minimum(acceleration, jerk * _LONGEST_JERK_TIME / 2)
    deceleration, offset = _approach_limits(joints, options)
    is_tapered = np.isfinite(deceleration)
    _require(
        names, is_tapered | (offset == 0), "a velocity_offset but no deceleration limit", "deceleration_limit"
    )
    offset, velocity = (offset + _SPEED_MARGIN) * is_tapered, velocity - _SPEED_MARGIN * is_tapered
    unreachable = offset**2 / (2 * deceleration)  # where that speed limit is zero
    lower, upper = lower + unreachable, upper - unreachable
    _require(names, lower < upper, "no range of positions", "min_position and max_position")
    _require(names, np.isfinite(velocity), "a missing or zero velocity limit", "max_velocity")
    deceleration = np.minimum(deceleration, acceleration)
    return JointLimits(
        lower, upper, velocity, acceleration, torque, jerk, deceleration, offset, options.rated_payload
    )


def per_joint(numbers: Sequence[float] | Array, count: int, name: str) -> Array:
    if len(numbers) not in (1, count):
        raise InputError(
            f"{name}: expected one number, or one for each of {count} joints, got {len(numbers)}"
        )
    return np.full(count, numbers, dtype=float)


def _approach_limits(joints: Sequence[Joint], options: LimitOptions) -> tuple[Array, Array]:
    """The stricter of the URDF's and the options', since the arm's firmware may go by either."""
    deceleration = per_joint(options.deceleration_limit or [math.inf], len(joints), "deceleration_limit")
    offset = per_joint(options.velocity_offset or [0.0], len(joints), "velocity_offset")
    stated_offset = [joint.limit.get("velocity_offset", 0.0) for joint in joints]
    return np.minimum(deceleration, _stated(joints, "deceleration_limit")), np.maximum(offset, stated_offset)


def position_range(joint: Joint) -> tuple[float, float]:
    if joint.kind == "continuous":
        return -math.inf, math.inf
    return joint.limit.get("lower", 0.0), joint.limit.get("upper", 0.0)


def _stated(joints: Sequence[Joint], key: str) -> list[float]:
    """URDFs write an unknown limit as zero, or leave it out."""
    return [joint.limit[key] if joint.limit.get(key, 0.0) > 0 else math.inf for joint in joints]


def _require(names: Sequence[str], usable: np.ndarray, fault: str, parameter: str) -> None:
    if not usable.all():
        faulty = ", ".join(name for name, good in zip(names, usable, strict=True) if not good)
        raise InputError(f"{fault} for {faulty}; set {parameter}")
