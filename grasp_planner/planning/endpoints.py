"""A path's two ends: the postures that a goal stands for, and the way out of a start that is not allowed."""

from collections.abc import Callable, Mapping, Sequence

import daqp
import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.motion.kinematics.ik import IKOptions, IKResult, descend_from, nearest_turn
from grasp_planner.robot import Arm, CollisionModel
from grasp_planner.spatial import Array

Goal = ArrayLike | Mapping[str, float]

TOUCHING = 1e-4  # m
LIGHT_CONTACT = 0.005  # m deep, from which a start is recovered
MAX_GOALS = 1000
_ROUNDING = 1e-9  # rad past a limit
_SOLUTIONS, _DESCENTS = 4, 60  # of IK for one pose: enough of them, and the most tries
_ALIKE = 0.2  # rad
_FARTHEST_RECOVERY = 0.2  # rad
_IK = IKOptions()
_LOOSE_IK = IKOptions(position_tolerance=2e-4, angle_tolerance=2e-3)  # few joints cannot meet a rounded pose


def read_goal(arm: Arm, start: Array, goal: Goal) -> Array:
    """Rows of joint positions within the limits, or 4×4 poses. Raises `InputError`."""
    if isinstance(goal, Mapping):
        if unknown := [name for name in goal if name not in arm.joint_names]:
            raise unknown_name("joint", unknown[0], arm.joint_names)
        inside = start.clip(arm.limits.lower, arm.limits.upper)
        goal = [goal.get(name, q) for name, q in zip(arm.joint_names, inside, strict=True)]
    try:
        given = np.array(goal, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"the goal must be joint positions or poses, got {brief(goal)}") from None
    if not 0 < given.size <= 16 * MAX_GOALS:
        raise InputError(f"give 1 to {MAX_GOALS:,} goals")
    is_postures = given.shape == (4, len(start)) and not np.array_equal(given[3], [0, 0, 0, 1])
    if given.shape[-2:] == (4, 4) and not is_postures:
        return np.array([spatial.as_pose(X, "the goal's pose") for X in given.reshape(-1, 4, 4)])
    rows = np.array([spatial.as_array(q, start.shape, "the goal") for q in np.atleast_2d(given)])
    limits = arm.limits
    within = rows.clip(limits.lower, limits.upper)
    if (outside := np.argwhere(np.abs(rows - within) > _ROUNDING)).size:
        row, joint = outside[0]
        allowed = f"from {limits.lower[joint]:g} to {limits.upper[joint]:g}"
        raise InputError(f"the goal: {arm.joint_names[joint]} must be {allowed}, got {rows[row, joint]:g}")
    return np.array([start + arm.difference(q, start) for q in within])


def with_long_ways(arm: Arm, start: Array, goals: Array) -> Array:
    """The goals, and each with one continuous joint turned the other way round."""
    ways = [goals]
    for joint in arm.continuous:
        ways.append(goals[goals[:, joint] != start[joint]])
        ways[-1][:, joint] -= 2 * np.pi * np.sign(ways[-1][:, joint] - start[joint])
    return np.vstack(ways)


def postures_at(
    collision: CollisionModel,
    X_BT: Array,
    near: Sequence[Array],
    rng: np.random.Generator,
    descents: int = _DESCENTS,
    should_stop: Callable[[], bool] = lambda: False,
) -> tuple[list[Array], IKResult | None]:
    """A few different free postures with the tool there, sought from each of `near` and then at random.

    With them comes a posture that reaches the pose and collides, if one was found.
    """
    arm, found, colliding = collision.arm, list[Array](), None
    options = _IK if len(arm.joint_names) >= 6 else _LOOSE_IK
    for attempt in range(descents):
        if len(found) == _SOLUTIONS or should_stop():
            break
        seed = near[attempt] if attempt < len(near) else arm.random_positions(rng)
        q, error = descend_from(arm, X_BT, seed.clip(arm.limits.lower, arm.limits.upper), options)
        q = nearest_turn(arm, q, near[0]) if error == 0 else q
        if error == 0 and all(np.abs(q - other).max() > _ALIKE for other in found):
            if contact := collision.nearest(q, TOUCHING):
                colliding = colliding or IKResult("colliding", q, contact)
            else:
                found.append(q)
    return found, colliding


def recovered(collision: CollisionModel, start: Array, clearance: float) -> Array | None:
    """The nearest posture within the limits that touches nothing, or None if that is not near."""
    limits, q = collision.arm.limits, start
    for _ in range(10):
        near = collision.near(q, clearance, clearance)
        is_inside = (limits.lower <= q).all() and (q <= limits.upper).all()
        if is_inside and (near.spare > (TOUCHING - clearance if q is start else -clearance / 2)).all():
            return q if np.abs(q - start).max() < _FARTHEST_RECOVERY else None
        upper = np.concatenate([np.minimum(limits.upper - q, 1e30), np.full(len(near.spare), 1e30)])
        lower = np.concatenate([np.maximum(limits.lower - q, -1e30), -near.spare])
        change, _, outcome, _ = daqp.solve(
            np.eye(len(q)), 0 * q, np.ascontiguousarray(near.gradients), upper, lower
        )
        if outcome <= 0:
            return None
        q = np.clip(q + change, limits.lower, limits.upper)
    return None
