"""Plans the place of a held object."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry.proximity.probe import Landing, Probe
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Place, Straight
from grasp_planner.pick_place.placement.surface import Spots
from grasp_planner.pick_place.plan import Plan, Release
from grasp_planner.pick_place.routes.keyframes import (
    UP,
    arching_to,
    moved,
    rising_to,
    turn_between,
    turned_poses,
)
from grasp_planner.pick_place.routes.route import Clash, Fault, Route, Stage, no_motion
from grasp_planner.pick_place.routes.timing import schedule
from grasp_planner.pick_place.routes.transfer import SHORT_LIFT, Detours
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_MOST_SPOTS = 40
_SHORT_SWING = np.radians(45)  # about the base: a longer chord would pull the hand in toward the arm


def plan_place(context: Context, q: Array, goal: Place) -> Plan:
    held = context.world.held
    if held is None or held.hold is None:
        raise InputError("the gripper holds nothing to place; pick something first")
    stage, force, faults = Stage(context, held.hold.width, held), held.hold.grip_force, []
    for route, X_WO in _routes(stage, q, held, goal):
        if not isinstance(timed := schedule(context, route, held, force), Fault):
            plan = Plan(steps=timed.steps, required_force=timed.required_force, grip_force=force)
            return dataclasses.replace(plan, X_WO_placed=X_WO, landing=landing(context, held, X_WO))
        faults.append(timed)
    raise no_motion("", faults)


def ways_down(
    detours: Detours, stage: Stage, near: Array, held: Body, X_WO: Array, goal: Place
) -> list[Route]:
    """The approach, the release and the retreat, from each posture that has room for them."""
    context = stage.context
    for lift in dict.fromkeys([context.options.lift_height, min(SHORT_LIFT, context.options.lift_height)]):
        X_WB = above_place(context, held, X_WO, goal, lift)
        if stage.has_room_for_hand(release_pose(context, held, X_WO)) and stage.has_room_for_hand(X_WB):
            found = detours.onward_from(
                stage, X_WB, near, lambda route: set_down(stage, route, held, X_WO, goal)
            )
            if found:
                return found
    return []


def above_place(context: Context, held: Body, X_WO: Array, goal: Place, lift: float) -> Array:
    """The grasp frame's pose at the start of the approach."""
    return moved(release_pose(context, held, X_WO), -goal.approach.vector(-UP, lift))


def set_down(stage: Stage, route: Route, held: Body, X_WO: Array, goal: Place) -> Route:
    """From the start of the approach: the approach, the release and the retreat."""
    context, X_WG = stage.context, release_pose(stage.context, held, X_WO)
    route = route.straight(stage, "place", X_WG, goal.approach).then(Release(X_WO))
    if route.fault:
        return route
    # The grasp's own way out was checked on the object as it was sampled. Another way has not been.
    left = Body(held.name, held.shape, X_WG @ held.X_WO) if goal.retreat.direction is not None else None
    empty = Stage(context, held.holding.opening)
    if hit := empty.collision.nearest(route.q, within=0.0):
        clash = Clash(empty, hit[:2], route.q[None])
        return Route(
            route.q, fault=Fault("release", f"{hit.first} would open into {hit.second}", clash=clash)
        )
    away = goal.retreat.vector(-X_WG[:3, 2], context.options.approach_distance)
    return route.straight(
        Stage(context, held.holding.opening, left) if left else empty,
        "post_place",
        moved(X_WG, away),
        goal.retreat,
    )


def landing(context: Context, held: Body, X_WO: Array) -> Landing | None:
    return Probe(held.shape, context.obstacles).fall(X_WO)


def release_pose(context: Context, held: Body, X_WO: Array) -> Array:
    """The grasp frame's, as it lets go of an object that is to be at `X_WO`."""
    return moved(X_WO @ spatial.invert(held.X_WO), context.options.release_height * UP)


def _place_poses(context: Context, held: Body, goal: Place) -> Iterator[Array]:
    if goal.X_WO is None:
        yield from itertools.islice(Spots(context, held, goal), _MOST_SPOTS)
        return
    poses = [goal.X_WO]
    if goal.allow_turn:
        poses = turned_poses(held.shape.hull_points(), held.holding.X_WO_picked, goal.X_WO)
    for index, X_WO in enumerate(poses):
        below = None if goal.allow_drop else landing(context, held, X_WO)
        if below is None or below.height <= context.options.max_drop:
            yield X_WO
        elif index == 0:
            raise InputError(
                f"the place pose is {below.height * 1000:.0f} mm above {below.obstacle.name}; "
                "lower it, or set allow_drop"
            )


def _routes(stage: Stage, q: Array, held: Body, goal: Place) -> Iterator[tuple[Route, Array]]:
    """Straight moves to any of the place poses, before any way round."""
    poses, detours = [], Detours(stage.context)
    for X_WO in _place_poses(stage.context, held, goal):
        poses.append(X_WO)
        for route in _carries(stage, Route(q), held, X_WO, goal):
            yield (route := set_down(stage, route, held, X_WO, goal)), X_WO
            if route.fault and route.fault.phase in ("place", "release", "post_place"):
                break  # another way there would end alike
    for X_WO in poses:
        if not detours.is_spent and (onward := ways_down(detours, stage, q, held, X_WO, goal)):
            yield detours.join(stage, "pre_place", Route(q), onward), X_WO


def _carries(stage: Stage, start: Route, held: Body, X_WO: Array, goal: Place) -> Iterator[Route]:
    """Ways to the start of the approach: directly, if that is no long swing, then in ever higher arches."""
    context = stage.context
    X_WA, lift = context.arm.tool_pose(start.q), context.options.lift_height
    X_WB = above_place(context, held, X_WO, goal, lift)
    if abs(turn_between(X_WA[:3, 3], X_WB[:3, 3])) < _SHORT_SWING:
        yield start.through(stage, rising_to(X_WA, "pre_place", X_WB))
    for rise in (max(X_WB[2, 3] - X_WA[2, 3], 0.0), lift, 2 * lift):
        X_WB = above_place(context, held, X_WO, goal, max(lift, rise) if rise <= 2 * lift else lift)
        X_WR = moved(X_WA, rise * UP)
        risen = start.straight(stage, "rise", X_WR, Straight()) if rise > context.options.clearance else start
        yield risen.through(stage, arching_to(X_WR, "pre_place", X_WB, max(lift, rise)))
