"""Plans a move to a named posture, to joint positions or to a pose."""

from collections.abc import Iterator

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.motion import IKOptions, solve_ik
from grasp_planner.motion.kinematics.line import JointPath, straight_path
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import MoveTo, Straight
from grasp_planner.pick_place.plan import Plan
from grasp_planner.pick_place.routes.keyframes import UP, arching_to, moved
from grasp_planner.pick_place.routes.route import Fault, Route, Stage, no_motion
from grasp_planner.pick_place.routes.timing import schedule
from grasp_planner.pick_place.routes.transfer import Detours
from grasp_planner.spatial import Array

_DETOURS = 3
_IK = IKOptions(restarts=20)


def plan_move(context: Context, q: Array, width: float, goal: MoveTo) -> Plan:
    held, options = context.world.held, context.options
    stage, start, faults = Stage(context, width, held), Route(q), []
    if goal.retreat.is_set:
        X_WG = context.arm.tool_pose(q)
        away = goal.retreat.vector(-X_WG[:3, 2], options.approach_distance)
        start = start.straight(stage, "retreat", moved(X_WG, away), goal.retreat)
    if goal.X_WG is None:
        routes = _to_joints(stage, start, _joints(context, q, goal), goal)
    else:
        routes = _to_pose(stage, start, goal.X_WG, goal)
    force = held.hold.grip_force if held and held.hold else 0.0
    for route in routes:
        if not isinstance(timed := schedule(context, route, held, force), Fault):
            return Plan(steps=timed.steps, required_force=timed.required_force, grip_force=force)
        faults.append(timed)
    raise no_motion("", faults)


def _joints(context: Context, q: Array, goal: MoveTo) -> Array:
    arm = context.arm
    target = context.home if goal.joints is None else goal.joints
    if len(target) != len(q):
        raise InputError(f"joints: expected {len(q)} positions, got {len(target)}")
    for name, position, low, high in zip(
        arm.joint_names, target, arm.limits.lower, arm.limits.upper, strict=True
    ):
        if not low <= position <= high:
            raise InputError(f"joints: {name} must be from {low:g} to {high:g}, got {position:g}")
    return q + arm.difference(target, q)


def _to_joints(stage: Stage, start: Route, q: Array, goal: MoveTo) -> Iterator[Route]:
    """Directly; then after rising, for a hand that is among low things; and then round whatever is there."""
    arm, options, last = stage.context.arm, stage.context.options, None
    if goal.approach.is_set:
        X_WG = arm.tool_pose(q)
        back = straight_path(
            arm, q, moved(X_WG, -goal.approach.vector(X_WG[:3, 2], options.approach_distance))
        )
        if isinstance(back, str):
            yield start.along(stage, "approach", back, goal.approach)
            return
        q, last = back.points[-1], JointPath(back.points[::-1])
    for route in _risen(stage, start):
        route = route.to_joints(stage, "move", q)
        yield route.along(stage, "approach", last, goal.approach) if last else route
    detours, onward = Detours(stage.context), Route(q)
    onward = onward.along(stage, "approach", last, goal.approach) if last else onward
    if not (detours.is_spent or start.fault or onward.fault):
        yield detours.join(stage, "move", start, [onward])


def _to_pose(stage: Stage, start: Route, X_WG: Array, goal: MoveTo) -> Iterator[Route]:
    """On a straight line; then in an arch round the base; then by the joints; and then round things."""
    arm, options = stage.context.arm, stage.context.options
    X_WB = X_WG
    if goal.approach.is_set:
        X_WB = moved(X_WG, -goal.approach.vector(X_WG[:3, 2], options.approach_distance))

    def arriving(route: Route) -> Route:
        return route.straight(stage, "approach", X_WG, goal.approach) if goal.approach.is_set else route

    yield arriving(start.straight(stage, "move", X_WB))
    for route in _risen(stage, start):
        yield arriving(
            route.through(stage, arching_to(arm.tool_pose(route.q), "move", X_WB, options.lift_height))
        )
    found = solve_ik(arm, X_WB, np.random.default_rng(options.seed), stage.collision, start.q, _IK)
    if found.outcome == "unreachable":
        yield Route(start.q, fault=Fault("move", "the pose is out of the arm's reach"))
    else:
        yield from (arriving(route.to_joints(stage, "move", found.q)) for route in _risen(stage, start))
    detours = Detours(stage.context)
    for _ in range(_DETOURS if found.solved and not start.fault else 0):
        if not detours.is_spent and (onward := detours.onward_from(stage, X_WB, found.q, arriving)):
            yield detours.join(stage, "move", start, onward)


def _risen(stage: Stage, start: Route) -> Iterator[Route]:
    yield start
    X_WG = stage.context.arm.tool_pose(start.q)
    for lift in (stage.context.options.lift_height, 2 * stage.context.options.lift_height):
        yield start.straight(stage, "rise", moved(X_WG, lift * UP), Straight())
