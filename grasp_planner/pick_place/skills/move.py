"""Plans a move to joint positions or to a pose."""

from collections.abc import Iterator

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.motion.kinematics.line import JointPath, straight_path
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import MoveTo
from grasp_planner.pick_place.outcome import Fault
from grasp_planner.pick_place.plan import Plan
from grasp_planner.pick_place.routes.guarded import until_touch
from grasp_planner.pick_place.routes.keyframes import moved
from grasp_planner.pick_place.routes.route import Route, Stage
from grasp_planner.pick_place.routes.timing import timed
from grasp_planner.pick_place.routes.transfer import Target, Transfers, Way, best_first
from grasp_planner.spatial import Array

_DETOURS = 3


def plans(context: Context, goal: MoveTo) -> Iterator[Plan | Fault]:
    """A named posture has been looked up already."""
    held, start = context.world.held, Route(context.q)
    stage = Stage.carrying(context, held) if held else Stage(context, context.fingers)
    target = _posture_target(stage, goal) if goal.X_WG is None else _pose_target(stage, goal, goal.X_WG)
    if goal.retreat.is_set:
        X_WG = context.arm.tool_pose(start.q)
        away = goal.retreat.vector(-X_WG[:3, 2], context.options.approach_distance)
        start = start.straight(stage, "retreat", moved(X_WG, away), goal.retreat)
    if start.fault:
        yield start.fault
    elif isinstance(target, Fault):
        yield target
    else:
        yield from (timed(context, way.route) for way in best_first(_ways(stage, start, target), patience=2))


def _ways(stage: Stage, start: Route, target: Target) -> Iterator[Way]:
    transfers = Transfers(stage.context)
    yield from transfers.direct(stage, start, target, is_line_first=True)
    for _ in range(_DETOURS if target.q is None else 1):  # each tries other postures
        yield from transfers.detour(stage, start, [target])


def _pose_target(stage: Stage, goal: MoveTo, X_WG: Array) -> Target:
    if goal.until_contact:
        X_WB = _approach_start(stage, goal, X_WG)
        return Target("move", X_WB, lambda route: until_touch(route, stage, "approach", X_WG, X_WG))
    if not goal.approach.is_set:
        return Target("move", X_WG)
    return Target(
        "move",
        _approach_start(stage, goal, X_WG),
        lambda route: route.straight(stage, "approach", X_WG, goal.approach),
    )


def _posture_target(stage: Stage, goal: MoveTo) -> Target | Fault:
    arm, q = stage.context.arm, _joints(stage.context, goal)
    if goal.until_contact:
        return _pose_target(stage, goal, arm.tool_pose(q))
    if not goal.approach.is_set:
        return Target("move", arm.tool_pose(q), q=q)
    X_WB = _approach_start(stage, goal, arm.tool_pose(q))
    if isinstance(back := straight_path(arm, q, X_WB), str):
        return Fault("approach", back)
    path = JointPath(back.points[::-1])
    return Target(
        "move", X_WB, lambda route: route.along(stage, "approach", path, goal.approach), back.points[-1]
    )


def _approach_start(stage: Stage, goal: MoveTo, X_WG: Array) -> Array:
    """An approach by touch does not first back away from a target that is near already."""
    context = stage.context
    vector = goal.approach.vector(X_WG[:3, 2], context.options.approach_distance)
    if goal.until_contact and not goal.approach.is_set:
        X_WA = context.arm.tool_pose(context.q)
        if np.linalg.norm((X_WG - X_WA)[:3, 3]) <= np.linalg.norm(vector):
            return X_WA
    return moved(X_WG, -vector)


def _joints(context: Context, goal: MoveTo) -> Array:
    arm, q, target = context.arm, context.q, goal.joints
    assert target is not None
    if len(target) != len(q):
        raise InputError(f"joints: expected {len(q)} positions, got {len(target)}")
    for name, position, now, low, high in zip(
        arm.joint_names, target, q, arm.limits.lower, arm.limits.upper, strict=True
    ):
        if not low <= position <= high and position != now:
            raise InputError(f"joints: {name} must be from {low:g} to {high:g}, got {position:g}")
    return q + arm.difference(target, q)
