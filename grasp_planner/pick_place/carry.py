"""The mechanics of the carry: what it loads the grasp with, and so how hard to grip and how fast to go."""

from collections.abc import Iterable

import numpy as np

from grasp_planner import spatial
from grasp_planner.grasping import Grasp
from grasp_planner.mechanics import Candidate, Load
from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.motion.move import Move
from grasp_planner.pick_place.cell import Cell
from grasp_planner.pick_place.goal import PickGoal
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.spatial import Array

_MOMENTS = (0.0, 0.12, 0.2113, 0.35, 0.5, 0.65, 0.7887, 0.88, 1.0)  # a move accelerates most at 0.2113
_SLOWDOWNS = 1.2 ** np.arange(13)
_NEARLY_STILL = 1.02  # of the force that holds the object still: slowing further gains nothing


def load_of(goal: PickGoal, wrenches_O: Iterable[Array]) -> Load:
    """The load whose cases are the weight at the pick, and each whole wrench in the object's axes."""
    R_WO = goal.X_WO[:3, :3]
    weight = resting_wrench(goal, np.eye(3))
    extra = [spatial.reexpress(R_WO, wrench) - weight for wrench in wrenches_O]
    return Load(goal.mass, goal.p_OM, R_WO, task_wrenches=extra)


def resting_wrench(goal: PickGoal, R_WO: Array) -> Array:
    return np.concatenate([goal.mass * np.array(GRAVITY) @ R_WO, np.zeros(3)])


def moving_wrench(goal: PickGoal, X_OG: Array, move: Move, time: float) -> Array:
    """Weight and inertia (d'Alembert), in the object's axes, about its centre of mass."""
    R_WO = move.pose(time)[:3, :3] @ X_OG[:3, :3].T
    omega = move.velocity(time)[3:] @ R_WO
    acceleration, alpha = move.acceleration(time).reshape(2, 3) @ R_WO
    spin, spin_up = spatial.skew(omega), spatial.skew(alpha)
    acceleration = acceleration + (spin_up + spin @ spin) @ (goal.p_OM - X_OG[:3, 3])
    squares = goal.shape.extents**2
    inertia = goal.mass / 12 * (squares.sum() - squares)  # of its bounding box, for want of better
    inertial = np.concatenate([goal.mass * acceleration, inertia * alpha + spin @ (inertia * omega)])
    return resting_wrench(goal, R_WO) - inertial


def force_if_off_center(goal: PickGoal, grasp: Grasp, error: float, cell: Cell) -> float:
    """A grasp right at the centre of mass seems to need no torque, and no factor makes a margin of none."""
    weight, axes = resting_wrench(goal, goal.X_WO[:3, :3]), grasp.X_OG[:3, :3].T
    wrenches = (spatial.shift_wrench(weight, error * axis) for axis in (*axes, *-axes))
    return _required_force(goal, grasp, wrenches, cell)


def time_for_grasp(
    move: Move, goal: PickGoal, grasp: Grasp, max_force: float, cell: Cell, options: PickOptions
) -> tuple[Move, float]:
    """The move, slowed until the gripper has the safety factor in hand, and the force that it then needs."""

    def required_force(slowdown: float) -> float:
        slowed = move.slowed(slowdown)
        wrenches = (moving_wrench(goal, grasp.X_OG, slowed, share * slowed.duration) for share in _MOMENTS)
        return _required_force(goal, grasp, wrenches, cell)

    force, affordable = required_force(1.0), max_force / options.safety_factor
    if force <= affordable or not options.slow_for_grasp:
        return move, force
    enough = min(max(affordable, _NEARLY_STILL * required_force(1e3)), max_force)
    for slowdown in _SLOWDOWNS:
        if (force := required_force(slowdown)) <= enough:
            break
    return move.slowed(slowdown), force


def _required_force(goal: PickGoal, grasp: Grasp, wrenches_O: Iterable[Array], cell: Cell) -> float:
    (score,) = cell.score([Candidate("carry", grasp.contacts)], load_of(goal, wrenches_O), np.inf)
    return score.required_force
