"""The mechanics of the carry: what it loads the grasp with, and so how hard to grip and how fast to go."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.grasping import Grasp
from grasp_planner.mechanics import Candidate, Load
from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.motion.joint_path import ToolMotion
from grasp_planner.motion.move import Move
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Pick
from grasp_planner.pick_place.plan import Follow, Step, Track
from grasp_planner.robot import Arm
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState, Hold
from grasp_planner.world.edit import HAND

OBJECT = "the object"  # the label of one that is no body of the world

_MOMENTS = (0.0, 0.12, 0.2113, 0.35, 0.5, 0.65, 0.7887, 0.88, 1.0)  # a move accelerates most at 0.2113
_PATH_MOMENTS = np.linspace(0, 1, 41)  # a planned path may do so anywhere
_SLOWDOWNS = 1.2 ** np.arange(13)
_NEARLY_STILL = 1.02  # of the force that holds the object still: slowing further gains nothing
_AXES = np.vstack([np.eye(3), -np.eye(3)])


class Timed(NamedTuple):
    steps: tuple[Step, ...]
    required_force: float  # N on each pad, the most over them


def held_body(goal: Pick, grasp: Grasp, grip_force: float, contact_depth: float = 0.0) -> Body:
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
    )
    return Body(goal.body or OBJECT, goal.shape, spatial.invert(grasp.X_OG), BodyState.HELD, HAND, hold)


def load_of(mass: float, p_OM: Array, X_WO: Array, wrenches_O: Iterable[Array]) -> Load:
    """The load whose cases are the weight at `X_WO`, and each whole wrench in the object's axes."""
    R_WO, weight = X_WO[:3, :3], resting_wrench(mass, np.eye(3))
    return Load(mass, p_OM, R_WO, task_wrenches=[spatial.reexpress(R_WO, w) - weight for w in wrenches_O])


def resting_wrench(mass: float, R_WO: Array) -> Array:
    return np.concatenate([mass * np.array(GRAVITY) @ R_WO, np.zeros(3)])


def moving_wrench(held: Body, move: Move | ToolMotion, time: float) -> Array:
    """Weight and inertia (d'Alembert), in the object's axes, about its centre of mass."""
    hold, X_OG = held.holding, spatial.invert(held.X_WO)
    R_WO = move.pose(time)[:3, :3] @ held.X_WO[:3, :3]
    omega = move.velocity(time)[3:] @ R_WO
    acceleration, alpha = move.acceleration(time).reshape(2, 3) @ R_WO
    spin, spin_up = spatial.skew(omega), spatial.skew(alpha)
    acceleration = acceleration + (spin_up + spin @ spin) @ (hold.p_OM - X_OG[:3, 3])
    squares = held.shape.extents**2
    inertia = hold.mass / 12 * (squares.sum() - squares)  # of its bounding box, for want of better
    inertial = np.concatenate([hold.mass * acceleration, inertia * alpha + spin @ (inertia * omega)])
    return resting_wrench(hold.mass, R_WO) - inertial


def tool_motion(arm: Arm, step: Follow) -> Move | ToolMotion:
    return step.move if isinstance(step, Track) else ToolMotion(arm, step.trajectory)


def time_for_grasp(context: Context, steps: Sequence[Step], held: Body, max_force: float) -> Timed:
    """Slow each motion that carries `held` until `max_force` has the safety factor in hand."""
    timed, most = list(steps), 0.0
    for index, step in enumerate(steps):
        if isinstance(step, Follow) and held in step.margins.overlay.bodies:
            slowdown, force = _slowdown(context, tool_motion(context.arm, step), held, max_force)
            timed[index], most = step.slowed(slowdown) if slowdown > 1 else step, float(np.max([most, force]))
    return Timed(tuple(timed), most)


def force_if_off_center(context: Context, held: Body) -> float:
    """A grasp right at the centre of mass seems to need no torque, and no factor makes a margin of none."""
    weight = resting_wrench(held.holding.mass, held.holding.X_WO_picked[:3, :3])
    shifts = context.options.center_of_mass_error * _AXES @ held.X_WO[:3, :3]
    return _required_force(context, held, [spatial.shift_wrench(weight, shift) for shift in shifts])


def force_for_any_carry(context: Context, held: Body) -> float:
    """With no place known: enough to speed up any way with the safety factor, and to hold it any way up."""
    hold, options = held.holding, context.options
    weight = resting_wrench(hold.mass, hold.X_WO_picked[:3, :3])
    pushes = hold.mass * np.hstack([_AXES @ held.X_WO[:3, :3], np.zeros((6, 3))])
    brisk = _required_force(context, held, weight + options.linear_acceleration * pushes)
    tilted = _required_force(context, held, np.linalg.norm(GRAVITY) * pushes)
    return float(np.fmax(options.safety_factor * brisk, tilted if np.isfinite(tilted) else 0.0))


def _slowdown(context: Context, move: Move | ToolMotion, held: Body, max_force: float) -> tuple[float, float]:
    def required_force(slowdown: float) -> float:
        slowed, moments = move.slowed(slowdown), _MOMENTS if isinstance(move, Move) else _PATH_MOMENTS
        return _required_force(
            context, held, [moving_wrench(held, slowed, u * slowed.duration) for u in moments]
        )

    force, affordable = required_force(1.0), max_force / context.options.safety_factor
    if force <= affordable * (1 + 1e-6) or not context.options.slow_for_grasp:
        return 1.0, force
    enough = min(max(affordable, _NEARLY_STILL * required_force(1e3)), max_force)
    for slowdown in _SLOWDOWNS:
        if (force := required_force(slowdown)) <= enough:
            break
    return float(slowdown), force


def _required_force(context: Context, held: Body, wrenches_O: Iterable[Array]) -> float:
    hold = held.holding
    load = load_of(hold.mass, hold.p_OM, hold.X_WO_picked, wrenches_O)
    (score,) = context.services.score([Candidate("carry", list(hold.contacts))], load, np.inf)
    return score.required_force
