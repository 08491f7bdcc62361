"""The mechanics of the carry: what it loads the grasp with, and so how hard to grip and how fast to go."""

from collections.abc import Iterable

import numpy as np

from grasp_planner import spatial
from grasp_planner.grasping import Grasp
from grasp_planner.mechanics import Candidate, Load
from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Pick
from grasp_planner.planning.payload import load_on
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState, Hold
from grasp_planner.world.edit import HAND

OBJECT = "the object"  # the label of one that is no body of the world
DOUBTFUL = 0.85  # a robustness below which a grasp is given every help

_FELT_SURELY = 1.5  # times the lightest touch
_AXES = np.vstack([np.eye(3), -np.eye(3)])


def held_body(
    goal: Pick, grasp: Grasp, grip_force: float, contact_depth: float = 0.0, owner: str = ""
) -> Body:
    hold = Hold(
        contacts=tuple(grasp.contacts),
        width=grasp.width,
        opening=grasp.opening,
        grip_force=grip_force,
        mass=goal.mass,
        p_OM=goal.p_OM,
        X_WO_picked=goal.X_WO,
        contact_depth=contact_depth,
        stays=bool(goal.body),
        owner=owner,
        fingers=grasp.fingers,
    )
    return Body(goal.body or OBJECT, goal.shape, spatial.invert(grasp.X_OG), BodyState.HELD, HAND, hold)


def load_of(mass: float, p_OM: Array, X_WO: Array, wrenches_O: Iterable[Array]) -> Load:
    """The load whose cases are the weight at `X_WO`, and each whole wrench in the object's axes."""
    R_WO, weight = X_WO[:3, :3], resting_wrench(mass, np.eye(3))
    return Load(mass, p_OM, R_WO, task_wrenches=[spatial.reexpress(R_WO, w) - weight for w in wrenches_O])


def resting_wrench(mass: float, R_WO: Array) -> Array:
    return np.concatenate([mass * np.array(GRAVITY) @ R_WO, np.zeros(3)])


def moving_wrench(held: Body, move: ToolMotion, time: float) -> Array:
    """Weight and inertia, in the object's axes, about its centre of mass."""
    return load_on(held, move.pose(time)[:3, :3], move.velocity(time), move.acceleration(time))


def force_for(context: Context, held: Body, required: float, is_placed: bool) -> float:
    """N on each pad for a carry that needs `required`, up to the force that `held` has."""
    forces = [context.hand.min_force, context.options.safety_factor * required]
    forces.append(_force_if_off_center(context, held))
    if context.state.can_feel and held.holding.fingers:  # a light grip would slide before a touch is felt
        push = _FELT_SURELY * context.state.least_force * np.r_[held.holding.X_WO_picked[2, :3], 0, 0, 0]
        forces.append(required_force(context, held, [push]))
    if not is_placed:
        forces.append(_force_for_any_carry(context, held))
    return min(max(forces), held.holding.grip_force)


def _force_if_off_center(context: Context, held: Body) -> float:
    """A grasp right at the centre of mass seems to need no torque, and no factor makes a margin of none."""
    weight = resting_wrench(held.holding.mass, held.holding.X_WO_picked[:3, :3])
    shifts = context.options.center_of_mass_error * _AXES @ held.X_WO[:3, :3]
    return required_force(context, held, [spatial.shift_wrench(weight, shift) for shift in shifts])


def _force_for_any_carry(context: Context, held: Body) -> float:
    """With no place known: enough to speed up any way with the safety factor, and to hold it any way up."""
    hold, options = held.holding, context.options
    weight = resting_wrench(hold.mass, hold.X_WO_picked[:3, :3])
    pushes = hold.mass * np.hstack([_AXES @ held.X_WO[:3, :3], np.zeros((6, 3))])
    brisk = required_force(context, held, weight + min(options.linear_acceleration, -GRAVITY[2]) * pushes)
    tilted = required_force(context, held, np.linalg.norm(GRAVITY) * pushes)
    return float(np.fmax(options.safety_factor * brisk, tilted if np.isfinite(tilted) else 0.0))


def required_force(context: Context, held: Body, wrenches_O: Iterable[Array]) -> float:
    hold = held.holding
    if hold.motor_limited:  # a scorer knows only contacts
        return hold.required_force(list(wrenches_O))
    load = load_of(hold.mass, hold.p_OM, hold.X_WO_picked, wrenches_O)
    (score,) = context.services.score([Candidate("carry", list(hold.contacts))], load, np.inf)
    return score.required_force
