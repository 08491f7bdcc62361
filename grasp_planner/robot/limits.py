"""Joint limits: the URDF's, overridden by the user's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.robot.urdf.tree import Joint
from grasp_planner.spatial import Array


@dataclass(frozen=True, kw_only=True)
class LimitOptions(Options):
    """Each is one number, or one for each joint in command order. A prismatic joint's are in m and N."""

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


@dataclass(frozen=True)
class JointLimits:
    """In command order. A continuous joint's position limits, and an unknown torque limit, are infinite."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    torque: Array


def joint_limits(joints: Sequence[Joint], followers: Sequence[Joint], options: LimitOptions) -> JointLimits:
    """The limits of the commanded `joints`, narrowed so that their mimic `followers` keep theirs too."""
    names = [joint.name for joint in joints]
    ranges = np.array([_position_range(joint) for joint in joints])
    lower = per_joint(options.min_position or ranges[:, 0], len(names), "min_position")
    upper = per_joint(options.max_position or ranges[:, 1], len(names), "max_position")
    velocity = per_joint(options.max_velocity or _stated(joints, "velocity"), len(names), "max_velocity")
    acceleration = per_joint(options.max_acceleration, len(names), "max_acceleration")
    torque = per_joint(options.max_torque or _stated(joints, "effort"), len(names), "max_torque")
    for follower in followers:
        index, (low, high) = names.index(follower.leader), _position_range(follower)
        if follower.multiplier and low < high:
            low, high = sorted((end - follower.offset) / follower.multiplier for end in (low, high))
            lower[index], upper[index] = max(lower[index], low), min(upper[index], high)
        if follower.multiplier:
            velocity[index] = min(
                velocity[index], _stated([follower], "velocity")[0] / abs(follower.multiplier)
            )
    _require(names, lower < upper, "no range of positions", "min_position and max_position")
    _require(names, np.isfinite(velocity), "a missing or zero velocity limit", "max_velocity")
    return JointLimits(lower, upper, velocity, acceleration, torque)


def per_joint(numbers: Sequence[float] | Array, count: int, name: str) -> Array:
    if len(numbers) not in (1, count):
        raise InputError(
            f"{name}: expected one number, or one for each of {count} joints, got {len(numbers)}"
        )
    return np.full(count, numbers, dtype=float)


def _position_range(joint: Joint) -> tuple[float, float]:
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
