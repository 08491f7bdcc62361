"""The joints' path under a straight move of the tool or of the joints, and its timing."""

import math
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from grasp_planner.motion.kinematics import newton
from grasp_planner.motion.move import pose_error
from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.kinematics import new_placement
from grasp_planner.spatial import Array

_SERVO = DiffIKOptions()  # whose null-space motion and margins a path keeps
_LEAST_SCALE = 0.05  # m of a slide for one rad: with less, a stride on it would count as a jump
_STRIDE, _TURN = 0.025, 0.1  # m and rad of the tool between two solutions


class JointPath:
    """Joint positions against progress from 0 to 1: the spline through evenly spaced `points`."""

    def __init__(self, points: Array) -> None:
        self.points = points

    @cached_property
    def at(self) -> CubicSpline:
        return CubicSpline(np.linspace(0, 1, len(self.points)), self.points)


class ToolMotion:
    """The tool's motion under a trajectory of the joints."""

    def __init__(self, arm: Arm, trajectory: Trajectory) -> None:
        self._arm, self._trajectory, self.duration = arm, trajectory, trajectory.duration

    def pose(self, time: float) -> Array:
        return self._arm.tool_pose(self._trajectory.positions(time))

    def velocity(self, time: float) -> Array:
        return self._arm.jacobian(self._trajectory.positions(time)) @ self._trajectory.velocities(time)

    def acceleration(self, time: float) -> Array:
        before, after = np.clip(time + np.array([-1e-4, 1e-4]) * self.duration, 0, self.duration)
        return (self.velocity(after) - self.velocity(before)) / (after - before)


def straight_path(arm: Arm, q: Array, X_WB: Array) -> JointPath | str:
    """The path from q that takes the tool straight to `X_WB`, or in words why there is none."""
    distance, angle = np.linalg.norm(pose_error(arm.tool_pose(q), X_WB).reshape(2, 3), axis=1)
    scales = _scales(arm)
    points = np.tile(q / scales, (max(math.ceil(max(distance / _STRIDE, angle / _TURN)), 3) + 1, 1))
    bounds = (
        np.array([arm.limits.lower + _SERVO.joint_margin, arm.limits.upper - _SERVO.joint_margin]) / scales
    )
    least = np.linalg.svd(arm.jacobian(q) * scales, compute_uv=False)[-1]
    chain = arm.chain._replace(coupling=arm.coupling * scales)
    conditioning = min(0.999 * least, _SERVO.singularity_margin)
    ending, joint = newton.follow_line(
        chain, new_placement(chain), np.array([X_WB]), bounds, _SERVO.centering, conditioning, points
    )
    if ending == newton.AT_LIMIT:
        return f"{arm.joint_names[joint]} would reach its limit"
    if ending == newton.SINGULAR:
        return "the arm would meet a singularity, or the end of its reach"
    return JointPath(points * scales)


def _scales(arm: Arm) -> Array:
    """A rail is slow beside the joints that turn. Its steps count by the time that they take."""
    speeds = arm.limits.velocity
    if arm.slides.all() or not arm.slides.any():
        return np.ones(len(speeds))
    return np.where(arm.slides, np.clip(speeds / np.median(speeds[~arm.slides]), _LEAST_SCALE, 1.0), 1.0)
