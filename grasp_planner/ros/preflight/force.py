"""What the arm's force sensor showed, held against a preset. Each fault says what to change."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from grasp_planner.robot import Arm, RobotPreset
from grasp_planner.robot.limits import per_joint
from grasp_planner.robot.wrench_source import FROM_EFFORTS
from grasp_planner.spatial import Array

_PRESS = 8.0  # N that counts as the operator's press
_LOADED = 3.0  # N·m of gravity on the joints, from which their sign shows


@dataclass
class Felt:
    """`readings` are this window's forces in their own frame, or the joints' efforts."""

    readings: list[Array] = field(default_factory=list)
    R_BS: Array | None = None  # of that frame, by TF
    at_rest: Array | None = None  # the force before the press, in the base's axes
    press: float = 0.0  # N upward, once the operator has pressed down

    def note_press(self, robot: RobotPreset, arm: Arm, q: Array) -> None:
        """Call it at the end of each window."""
        if self.press or not self.readings or (self.R_BS is None and not _is_effort(robot)):
            return
        forces = np.array(self.readings) @ _to_force(robot, arm, q, self.R_BS).T
        self.at_rest = np.median(forces, axis=0) if self.at_rest is None else self.at_rest
        change = np.percentile(forces[:, 2] - self.at_rest[2], [10, 90])
        self.press = float(change[np.abs(change).argmax()]) if np.abs(change).max() > _PRESS else 0.0


def force_faults(
    robot: RobotPreset, felt: Felt, arm: Arm | None, q: Array, needs_press: bool
) -> Iterator[str]:
    driver, readings = robot.driver, np.array(felt.readings)
    source = driver.joint_states_topic if _is_effort(robot) else driver.wrench_topic
    flip = f"set driver.wrench_sign to {-driver.wrench_sign} in the preset"
    if not len(readings):
        if needs_press:
            yield f"no force is reported on {source}; start its broadcaster, or correct wrench_source"
    elif not np.isfinite(readings).all():
        yield f"{source} reports NaN"
    elif not _is_effort(robot) and felt.R_BS is None:
        yield f"TF does not place the frame of {source}; set driver.wrench_frame in the preset"
    elif _is_effort(robot) and arm and arm.has_inertias and _opposes_gravity(robot, arm, q, readings):
        yield f"the efforts have the opposite sign to the arm's weight; {flip}"
    elif needs_press and not felt.press:
        yield "no press was felt; press the tool down with about 20 N"
    elif felt.press > 0:
        yield f"a press downward reads as {felt.press:.0f} N upward; {flip}"


def _is_effort(robot: RobotPreset) -> bool:
    return robot.driver.wrench_source in FROM_EFFORTS


def _torque_scale(robot: RobotPreset) -> Array:
    return robot.driver.wrench_sign * per_joint(robot.driver.effort_scale, len(robot.joints), "effort_scale")


def _to_force(robot: RobotPreset, arm: Arm, q: Array, R_BS: Array | None) -> Array:
    """The matrix from a reading to the force on the tool, in the base's axes."""
    if R_BS is not None:
        return robot.driver.wrench_sign * R_BS
    return -np.linalg.pinv(arm.jacobian(q).T)[:3] * _torque_scale(robot)


def _opposes_gravity(robot: RobotPreset, arm: Arm, q: Array, efforts: Array) -> bool:
    gravity = arm.dynamics(q, 0 * q)[1]
    torques = _torque_scale(robot) * efforts.mean(axis=0)
    return bool(np.linalg.norm(gravity) > _LOADED and torques @ gravity < -0.5 * gravity @ gravity)
