"""The joints' path under a straight move of the tool or of the joints, and its timing."""

import math

import daqp
import numpy as np
from scipy.interpolate import CubicSpline

from grasp_planner.motion.move import Move, MoveLimits, pose_error, progress
from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

_SERVO = DiffIKOptions()  # whose null-space motion and margins a path keeps, so that twists can track it too
_STRIDE, _TURN = 0.025, 0.1  # m and rad of the tool between two solutions
_ON_LINE = 1e-5  # m and rad
_NEWTON_STEPS = 8
_JUMP = 0.6  # rad in one stride: the arm is flipping through a singularity
_HEADROOM = 0.8  # of each joint's speed, and its square of the acceleration; feedback gets the rest
_POINT_SPACING = 0.04  # s
_PHASES = np.linspace(0, 1, 101)


class JointPath:
    """Joint positions against progress from 0 to 1: the spline through evenly spaced `points`."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self.at = CubicSpline(np.linspace(0, 1, len(points)), points)

    def least_duration(self, arm: Arm) -> float:
        """In s, from rest to rest as a `Move` goes, with headroom under the joints' limits."""
        share, rate, acceleration = (part[:, None] for part in progress(_PHASES))
        slope, bend = self.at(share[:, 0], 1), self.at(share[:, 0], 2)
        for_speed = np.abs(slope * rate / arm.limits.velocity).max()
        for_acceleration = np.abs((bend * rate**2 + slope * acceleration) / arm.limits.acceleration).max()
        return float(max(for_speed, math.sqrt(for_acceleration)) / _HEADROOM)

    def timed(self, duration: float) -> Trajectory:
        u = np.linspace(0, 1, min(max(round(duration / _POINT_SPACING), 12, len(self.points)), 200) + 1)
        share, rate, _ = progress(u)
        return Trajectory(u * duration, self.at(share), self.at(share, 1) * rate[:, None] / duration)


class ToolMotion:
    """The tool's motion under a trajectory of the joints, with the methods of a `Move`."""

    def __init__(self, arm: Arm, trajectory: Trajectory) -> None:
        self._arm, self._trajectory, self.duration = arm, trajectory, trajectory.duration

    def least_duration(self, limits: MoveLimits) -> float:
        """In s, for the same motion, slowed or hurried evenly, to keep the tool's `limits`."""
        times = _PHASES[::5] * self.duration
        speed, acceleration = (
            np.linalg.norm(np.reshape([rate(time) for time in times], (-1, 2, 3)), axis=2).max(axis=0)
            for rate in (self.velocity, self.acceleration)
        )
        return limits.least_duration(speed * self.duration, acceleration * self.duration**2)

    def slowed(self, factor: float) -> "ToolMotion":
        return ToolMotion(self._arm, self._trajectory.slowed(factor))

    def pose(self, time: float) -> Array:
        return self._arm.tool_pose(self._trajectory.positions(time))

    def velocity(self, time: float) -> Array:
        return self._arm.jacobian(self._trajectory.positions(time)) @ self._trajectory.velocities(time)

    def acceleration(self, time: float) -> Array:
        before, after = np.clip(time + np.array([-1e-4, 1e-4]) * self.duration, 0, self.duration)
        return (self.velocity(after) - self.velocity(before)) / (after - before)


def straight_path(arm: Arm, q: Array, X_WB: Array) -> JointPath | str:
    """The path from q that takes the tool straight to `X_WB`, or in words why there is none."""
    move, limits = Move(arm.tool_pose(q), X_WB, 1.0), arm.limits
    distance, angle = np.linalg.norm(pose_error(move.X_WA, X_WB).reshape(2, 3), axis=1)
    lower, upper = limits.lower + _SERVO.joint_margin, limits.upper - _SERVO.joint_margin
    is_bounded = np.isfinite(upper - lower)
    low, high = np.where(is_bounded, [lower, upper], [[-1], [1]])
    damping, no_rows = 1e-7 * np.eye(len(q)), np.zeros((0, len(q)))
    points, J = [q], arm.jacobian(q)
    conditioning = min(np.linalg.svd(J, compute_uv=False)[-1], _SERVO.singularity_margin)
    for share in np.linspace(0, 1, max(math.ceil(max(distance / _STRIDE, angle / _TURN)), 3) + 1)[1:]:
        target, before = move.pose_along(share), q
        # A joint takes only half of the room that it has left, so that it eases up to its limit.
        least, most = q + np.minimum(lower - q, 0) / 2, q + np.maximum(upper - q, 0) / 2
        error = pose_error(arm.tool_pose(q), target)
        travel = np.linalg.norm(np.linalg.solve(J.T @ J + damping, error @ J))
        centering = _SERVO.centering * travel * is_bounded * (low + high - 2 * q) / (high - low)
        for _ in range(_NEWTON_STEPS):
            change = daqp.solve(
                J.T @ J + damping, -error @ J - damping @ centering, no_rows, most - q, least - q
            )[0]
            q, centering = np.clip(q + change, least, most), 0 * centering
            J, error = arm.jacobian(q), pose_error(arm.tool_pose(q), target)
            if np.abs(error).max() < _ON_LINE:
                break
        is_off_line = not np.abs(error).max() < _ON_LINE
        is_stopped = (np.minimum(q - least, most - q) < 1e-6) & (np.abs(q - before) < _JUMP)
        if is_off_line and is_stopped.any():
            return f"{arm.joint_names[is_stopped.argmax()]} would reach its limit"
        is_singular = (
            np.linalg.svd(J, compute_uv=False)[-1] < conditioning or np.abs(q - before).max() > _JUMP
        )
        if is_singular or is_off_line:
            return "the arm would meet a singularity, or the end of its reach"
        points.append(q)
    return JointPath(np.array(points))
