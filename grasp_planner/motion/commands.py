"""The three kinds of command, each of which makes one step of the solver at `scale` times its speed."""

from dataclasses import dataclass

import numpy as np

from grasp_planner import spatial
from grasp_planner.motion.diff_ik import DiffIK, Solution
from grasp_planner.motion.move import pose_error
from grasp_planner.motion.options import AXES, ServoOptions
from grasp_planner.spatial import Array

_ARRIVED = 1e-6  # m and rad


@dataclass(frozen=True)
class TwistCommand:
    twist: Array
    frame: str

    @property
    def moves(self) -> bool:
        return bool(self.twist.any())

    def solve(self, solver: DiffIK, q: Array, v: Array, scale: float, dt: float) -> Solution:
        if self.frame == solver.arm.base_frame:
            return solver.track(q, v, scale * self.twist, dt)
        R_BF = solver.arm.frame_pose(self.frame, q + v * (dt / 2))[:3, :3]
        return solver.track(q, v, spatial.reexpress(R_BF, scale * self.twist), dt)


@dataclass(frozen=True)
class JogCommand:
    velocity: Array

    @property
    def moves(self) -> bool:
        return bool(self.velocity.any())

    def solve(self, solver: DiffIK, q: Array, v: Array, scale: float, dt: float) -> Solution:
        return solver.jog(q, v, scale * self.velocity, dt)


@dataclass(frozen=True)
class PoseCommand:
    """Position and rotation share one gain, so the tool goes on a straight line and turns about one axis."""

    X_BT: Array
    options: ServoOptions
    moves = True

    def solve(self, solver: DiffIK, q: Array, v: Array, scale: float, dt: float) -> Solution:
        options = self.options
        error = pose_error(solver.arm.tool_pose(q), self.X_BT) * [axis in options.axes for axis in AXES]
        distance, angle = np.linalg.norm(error[:3]), np.linalg.norm(error[3:])
        if max(distance, angle) < _ARRIVED:
            return solver.brake(q, v, dt)
        duration = max(
            1 / options.pose_gain,
            dt,
            distance / options.pose_linear_speed,
            angle / options.pose_angular_speed,
        )
        return solver.track(q, v, scale * error / duration, dt)


Command = TwistCommand | JogCommand | PoseCommand
