"""trajectory_msgs to and from trajectories. What comes in is checked."""

from collections.abc import Sequence

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_planner.errors import InputError, brief
from grasp_planner.motion.trajectory import MAX_POINTS, Trajectory
from grasp_planner.ros.convert.standard import duration_message, seconds_from_message
from grasp_planner.spatial import Array

_SAME_TIME, _SAME_PLACE, _STANDING = 1e-6, 1e-5, 0.01  # s, rad, and the s of a trajectory that goes nowhere


class WrongJointsError(InputError):
    """A trajectory does not name exactly the arm's joints."""


def point_message(time: float, position: Array, velocity: Array) -> JointTrajectoryPoint:
    return JointTrajectoryPoint(
        positions=position.tolist(), velocities=velocity.tolist(), time_from_start=duration_message(time)
    )


def trajectory_message(
    trajectory: Trajectory, joint_names: Sequence[str], start: float = 0.0, end: float = np.inf
) -> JointTrajectory:
    """Of its part between two times, with the first of them as zero."""
    times = np.unique(trajectory.times.clip(start, end))
    points = map(point_message, times - start, trajectory.positions(times), trajectory.velocities(times))
    return JointTrajectory(joint_names=joint_names, points=list(points))


def trajectory_from_message(message: JointTrajectory, joint_names: Sequence[str], q: Array) -> Trajectory:
    """In the order of `joint_names`. If its first point is later than time zero, it starts from q."""
    names, points = list(message.joint_names), message.points
    if sorted(names) != sorted(joint_names):
        raise WrongJointsError(f"a trajectory must name exactly {', '.join(joint_names)}; got {brief(names)}")
    if not 0 < len(points) < MAX_POINTS:
        raise InputError(f"a trajectory takes 1 to {MAX_POINTS - 1:,} points, got {len(points):,}")
    order = [names.index(name) for name in joint_names]
    parts = {"positions": q} | ({"velocities": 0 * q} if any(point.velocities for point in points) else {})
    times, columns = [seconds_from_message(point.time_from_start) for point in points], []
    for part, at_start in parts.items():
        for index, point in enumerate(points):
            if len(getattr(point, part)) != len(names):
                raise InputError(
                    f"point {index} has {len(getattr(point, part))} {part} for {len(names)} joints"
                )
        rows = np.array([getattr(point, part) for point in points])[:, order]
        columns.append(np.vstack([at_start, rows]) if times[0] > 0 else rows)
    return _without_repeats(np.array([0.0, *times] if times[0] > 0 else times), columns)


def _without_repeats(times: Array, columns: list[Array]) -> Trajectory:
    """MoveIt may give a point twice, or only the one where the arm is."""
    is_repeat = (np.abs(np.diff(times)) < _SAME_TIME) & (
        np.abs(np.diff(columns[0], axis=0)) < _SAME_PLACE
    ).all(axis=1)
    rows = np.flatnonzero(np.append(~is_repeat, True))
    if len(rows) == 1:
        return Trajectory([0, _STANDING], columns[0][[0, 0]])
    return Trajectory(times[rows] - times[rows[0]] * (times[0] == 0), *(column[rows] for column in columns))
