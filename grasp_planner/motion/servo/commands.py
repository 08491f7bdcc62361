"""The three kinds of command, each of which makes one step of the solver at `scale` times its speed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.motion.move import pose_error
from grasp_planner.motion.options import AXES, ServoOptions
from grasp_planner.motion.solver.diff_ik import DiffIK, Solution
from grasp_planner.motion.solver.linalg import largest
from grasp_planner.motion.touch.contact import USUAL_POLICY
from grasp_planner.spatial import Array

_ARRIVED = 1e-6  # m and rad. Without it, the arm would never come quite to rest.
_LARGEST = 1e6  # no command is this large in SI units


@dataclass
class TwistCommand:
    """m/s and rad/s at the tool point, in the axes of `frame`."""

    twist: Array
    frame: str
    contact = USUAL_POLICY

    @property
    def moves(self) -> bool:
        """False for zero, which counts as letting go."""
        return bool(self.twist.any())

    def solve(self, solver: DiffIK, q: Array, v: Array, scale: float, dt: float) -> Solution:
        """One step. The frame's axes are taken at the middle of it."""
        twist = self.twist if scale == 1 else scale * self.twist
        if self.frame == solver.arm.base_frame:
            return solver.track(q, v, twist, dt)
        R_BF = solver.arm.frame_pose(self.frame, q + v * (dt / 2))[:3, :3]
        return solver.track(q, v, spatial.reexpress(R_BF, twist), dt)


@dataclass(frozen=True)
class JogCommand:
    """A velocity for each of the arm's joints."""

    velocity: Array
    contact = USUAL_POLICY

    @classmethod
    def of(cls, names: Sequence[str], velocities: ArrayLike, joint_names: Sequence[str]) -> "JogCommand":
        """Joints that are not named stay still. Raises `InputError` for a bad name or number."""
        wanted = dict(zip(names, checked(velocities, len(names), "a jog's velocities"), strict=True))
        if unknown := [name for name in wanted if name not in joint_names]:
            raise unknown_name("joint", unknown[0], joint_names)
        if len(wanted) < len(names):
            raise InputError("a jog names a joint twice")
        return cls(np.array([wanted.get(name, 0.0) for name in joint_names]))

    @property
    def moves(self) -> bool:
        """False for zero, which counts as letting go."""
        return bool(self.velocity.any())

    def solve(self, solver: DiffIK, q: Array, v: Array, scale: float, dt: float) -> Solution:
        """One step."""
        return solver.jog(q, v, scale * self.velocity, dt)


@dataclass(frozen=True)
class PoseCommand:
    """Position and rotation share one gain, so the tool goes on a straight line and turns about one axis."""

    X_BT: Array
    options: ServoOptions
    moves = True
    contact = USUAL_POLICY

    def solve(self, solver: DiffIK, q: Array, v: Array, scale: float, dt: float) -> Solution:
        """One step toward the target, or of braking once it is there."""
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


def checked(value: ArrayLike, count: int, name: str) -> Array:
    """`count` finite numbers of a plausible size. Raises `InputError`, which names them as `name`."""
    numbers = spatial.as_array(value, (count,), name)
    if largest(numbers) > _LARGEST:
        raise InputError(f"{name} must be within ±{_LARGEST:g}")
    return numbers
