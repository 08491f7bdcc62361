"""Whether the servo may follow a trajectory: it starts where the arm is, keeps every limit, and is free."""

import math
from typing import NamedTuple

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.motion.touch.contact import USUAL_POLICY, ContactPolicy, least_distances
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array
from grasp_planner.world import World

START_TOLERANCE = 0.02  # rad between the arm and a trajectory's first point
_MOST_EXCESS = 1.5  # of a joint's limit: cubics through points at the limit overshoot it, but not by this
_CREEPING = 1e-3  # rad/s that is always allowed, or a trajectory could not end at a limit
_TOOL_SAMPLING = 0.02  # s
_MOST_TOOL_SAMPLES = 2000  # which bounds the time that a long trajectory takes to check


class Admitted(NamedTuple):
    """A trajectory that has passed `admit`."""

    trajectory: Trajectory
    top_rate: float  # of its clock, at which it keeps every limit
    world: World | None  # in which it is free
    contact: ContactPolicy
    limit: str  # the one that it comes nearest to, in words


def admit(
    trajectory: Trajectory,
    q: Array,
    arm: Arm,
    options: DiffIKOptions,
    collision: CollisionModel | None,
    may_slow: bool = False,
    contact: ContactPolicy = USUAL_POLICY,
) -> Admitted:
    """Check a trajectory for an arm at rest at q. Raises `InputError`, which names the limit or the pair.

    One that is too fast is slowed. One that is far past a joint's limits is a mistake, and is refused unless
    it `may_slow`. Any thread may call this.
    """
    names, limits = arm.joint_names, arm.limits
    if len(trajectory.start) != len(names):
        raise InputError(f"the trajectory has {len(trajectory.start)} joints, and the arm {len(names)}")
    offset = check_start(trajectory, q, arm)
    trajectory = trajectory.shifted(q + offset - trajectory.start)  # by whole turns of continuous joints
    times = trajectory.sample_times()
    path = trajectory.positions(times)
    if past := past_limit(times, path, arm):
        raise InputError(past)
    velocities = trajectory.velocities(times)
    slowdowns = {
        **_worst("{}'s velocity", names, velocities / _speed_limits(arm, path, velocities)),
        **_worst(
            "{}'s acceleration", names, np.abs(trajectory.accelerations(times) / limits.acceleration) ** 0.5
        ),
    }
    limit, slowdown = max(slowdowns.items(), key=lambda item: item[1])
    if slowdown > _MOST_EXCESS and not may_slow:
        raise InputError(f"it breaks the limit of {limit}; it needs {slowdown:.2f} times as long")
    slowdowns |= _tool_and_torque(trajectory, arm, options.on_trajectories())
    limit, slowdown = max(slowdowns.items(), key=lambda item: item[1])
    if collision and (
        hit := collision.first_collision(
            path, least_distances(collision, path[0], path[[0, -1]], contact.may_touch)
        )
    ):
        raise InputError(f"{hit} at {times[hit.row]:.2f} s")
    return Admitted(
        trajectory, 1 / max(slowdown, 1.0), collision.world if collision else None, contact, limit
    )


def check_start(trajectory: Trajectory, q: Array, arm: Arm) -> Array:
    """How far its first point is from q. Raises `InputError` if that is too far."""
    offset = arm.difference(trajectory.start, q)
    if (scaled := np.abs(offset / arm.units)).max() > START_TOLERANCE:
        joint = int(scaled.argmax())
        raise InputError(
            f"it starts {arm.amount(joint, offset[joint])} from where {arm.joint_names[joint]} is"
        )
    return offset


def _speed_limits(arm: Arm, path: Array, velocities: Array) -> Array:
    """Those that only keep a stopping distance are left to the acceleration limit, which says more."""
    limits = arm.limits
    tapered = np.maximum(limits.speed_at(path, velocities), _CREEPING)
    return np.where(limits.speed_offset > 0, tapered, limits.velocity)


def _worst(label: str, names: tuple[str, ...], slowdowns: Array) -> dict[str, float]:
    worst = np.abs(slowdowns).max(axis=0)
    return {label.format(names[worst.argmax()]): float(worst.max())}


def _tool_and_torque(trajectory: Trajectory, arm: Arm, options: DiffIKOptions) -> dict[str, float]:
    count = min(math.ceil(trajectory.duration / _TOOL_SAMPLING), _MOST_TOOL_SAMPLES)
    times = np.linspace(0, trajectory.duration, count + 5)
    path, velocities = trajectory.positions(times), trajectory.velocities(times)
    if options.workspace:
        points = np.array([arm.tool_pose(q)[:3, 3] for q in path])
        outside = np.hstack([options.workspace[:3] - points, points - options.workspace[3:]])
        if (leaves := (outside > np.maximum(outside[0], 0) + 1e-6).any(axis=1)).any():
            raise InputError(f"the tool leaves the workspace at {times[leaves.argmax()]:.2f} s")
    twists = np.array([arm.jacobian(q) @ v for q, v in zip(path, velocities, strict=True)])
    linear, angular = np.linalg.norm(twists.reshape(-1, 2, 3), axis=2).max(axis=0)
    slowdowns = {
        "max_linear_speed": linear / options.max_linear_speed,
        "max_angular_speed": angular / options.max_angular_speed,
        "max_twist": np.abs(twists / (options.max_twist or np.inf)).max(),
    }
    if options.limit_torque and arm.has_inertias:
        needs = []
        for q, v, acceleration in zip(path, velocities, trajectory.accelerations(times), strict=True):
            (M, bias), gravity = arm.dynamics(q, v), arm.dynamics(q, 0 * v)[1]
            moving = M @ acceleration + bias - gravity  # it falls with the square of the slow-down
            # As in the servo, an arm that the model says cannot hold itself up must still move.
            margin = np.maximum(arm.limits.torque - np.sign(moving) * gravity, 0.1 * arm.limits.torque)
            needs.append(np.sqrt(np.abs(moving) / margin))
        slowdowns |= _worst("{}'s torque", arm.joint_names, np.array(needs))
    return slowdowns


def past_limit(times: Array, path: Array, arm: Arm) -> str | None:
    """Which joint passes its position limit, and when. One that starts outside may not go further out."""
    limits = arm.limits
    beyond = np.maximum(np.minimum(limits.lower, path[0]) - path, path - np.maximum(limits.upper, path[0]))
    if beyond.max() <= 1e-6:
        return None
    row, joint = np.unravel_index(beyond.argmax(), beyond.shape)
    return f"{arm.joint_names[joint]} passes its position limit at {times[row]:.2f} s"
