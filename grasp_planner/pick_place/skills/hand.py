"""Plans opening and closing the hand where it is."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Sphere
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping import Grasp, HandPose, PlanOptions, evaluate_grasps
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import CloseHand, OpenHand, Pick
from grasp_planner.pick_place.outcome import Fault, Outcome, Stop
from grasp_planner.pick_place.placement import release
from grasp_planner.pick_place.placement.opening import least_opening, opening_collision
from grasp_planner.pick_place.plan import Grip, Plan, Release
from grasp_planner.pick_place.routes import grip_force
from grasp_planner.pick_place.routes.route import Route, Stage
from grasp_planner.pick_place.routes.timing import timed
from grasp_planner.pick_place.skills.pick import Picking
from grasp_planner.world import Body
from grasp_planner.world.edit import HAND, SCENE, Edit
from grasp_planner.world.finger_grip import Posture

_STAND_IN = Box([0.01] * 3)  # for an object of which nothing is known
_LIGHT = 0.01  # kg that is assumed of it
_OFF_LINE = 0.004  # m that a grasp may lie from where the hand is, but for along the line on which it closes
_OPENINGS = 6  # that are tried, from the widest


def openings(context: Context, goal: OpenHand) -> Iterator[Plan | Fault]:
    """As wide as there is room for."""
    held = context.world.held
    step = Release(None, 0.0, None, Edit(clear=frozenset([HAND])))
    if held and held.holding.contacts:
        X_WO = context.arm.tool_pose(context.q) @ held.X_WO
        gone = release.placed_in_the_way(context, held.shape, X_WO)
        step = release.release_of(context, held, X_WO, gone, may_be_clamped=True)
    if held and not goal.allow_drop:
        if step.landing is None:
            raise InputError(
                "nothing is known to be beneath what the gripper holds; set allow_drop to release it"
            )
        if release.is_drop(context, step.landing):
            raise release.drop_error("the held object", step.landing)
    hand, hold = context.hand, held.holding if held and held.holding.contacts else None
    narrowest = hold.open_posture if hold else hand.max_opening / _OPENINGS
    openings: Sequence[Posture] = [narrowest]
    if not np.ndim(narrowest):  # fingers that go to their widest could sweep the object away
        openings = np.linspace(hand.max_opening, narrowest, _OPENINGS).tolist()
    collision, X_WG = Stage(context, context.fingers).collision, context.arm.tool_pose(context.q)
    for opening in openings:
        if hit := opening_collision(collision, hand, context.fingers, opening, X_WG):
            yield Fault("release", f"{hit.first} would open into {hit.second}")
        else:
            yield timed(context, Route(context.q).then(dataclasses.replace(step, opening=opening)))
    if hold:  # the least that lets go, whatever it touches
        step = dataclasses.replace(step, opening=least_opening(hand, hold))
        yield timed(context, Route(context.q).then(step))


def closings(context: Context, goal: CloseHand) -> Iterator[Plan | Fault]:
    if context.world.held:
        yield timed(context, Route(context.q))
        return
    grip_limit = min(context.hand.max_force, goal.max_grip_force or np.inf)
    for body in [context.world.body(goal.body)] if goal.body else _loose_bodies_in_reach(context):
        if isinstance(grip := _grip_of(context, goal, body, grip_limit), Grip):
            yield timed(context, Route(context.q).then(grip))
        elif goal.body:
            raise Stop(Outcome.NO_GRASP, f"the hand cannot grip {goal.body} where it is: {grip}")
    force = grip_limit if goal.max_grip_force else context.hand.min_force
    yield Plan(context.state, (blind_grip(context, force, goal.mass),), context.state.positions)


def blind_grip(context: Context, force: float, mass: float | None = None) -> Grip:
    """With `force` in N, of whatever is in the hand. A hold with no contacts is one of an unknown shape."""
    grasp = Grasp(np.eye(4), 0.0, context.hand.max_opening, [], np.empty((0, 6)), 0.0, 0.0, 0.0)
    unknown = Pick(shape=_STAND_IN, mass=mass or _LIGHT, X_WO=context.arm.tool_pose(context.q))
    return Grip(grip_force.held_body(unknown, grasp, force), grasp)


def _loose_bodies_in_reach(context: Context) -> list[Body]:
    bodies = [body for body in context.world.obstacles if body.owner != SCENE]
    reach = Probe(Sphere(context.hand.max_opening / 2), bodies)
    distances = reach.distances(context.arm.tool_pose(context.q), 0.0) if bodies else np.empty(0)
    return [bodies[row] for row in np.argsort(distances) if distances[row] < 0]


def _grip_of(context: Context, goal: CloseHand, body: Body, grip_limit: float) -> Grip | str:
    """Or in words why it would not hold."""
    try:
        pick = Pick(shape=body.shape, X_WO=body.X_WO, mass=goal.mass or 0.0, body=body.name)
    except InputError as error:  # a table is too large to be an object
        return str(error)
    X_OG = spatial.invert(body.X_WO) @ context.arm.tool_pose(context.q)
    options = PlanOptions(friction=goal.friction, max_force=grip_limit)
    (check,) = evaluate_grasps(
        body.shape, context.hand, pick.mass, [HandPose(X_OG)], body.X_WO, options=options
    )
    if check.grasp is None or not check.feasible:
        return check.reason
    if np.abs((spatial.invert(X_OG) @ check.grasp.X_OG)[[0, 2], 3]).max() > _OFF_LINE:
        return "it is too far from the object"
    return Picking(context, pick, grip_limit).grip(check.grasp)
