"""What a live system showed, held against a preset. Each fault says what to change."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from controller_manager_msgs.msg import ControllerState

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief
from grasp_planner.motion import ServoOptions
from grasp_planner.robot import Arm, RobotPreset
from grasp_planner.robot.controllers import ControllerRoute, split_joints
from grasp_planner.ros.preflight.force import Felt, force_faults
from grasp_planner.spatial import Array

_TF_DISTANCE, _TF_ANGLE = 0.005, 0.02  # m and rad by which TF may differ from the description
_STROKE_SLACK = 0.05  # of the stroke


class Report(NamedTuple):
    arrival: float
    stamp: float
    positions: dict[str, float]


@dataclass
class Observed:
    description: str | None = None
    reports: list[Report] = field(default_factory=list)
    fingers: dict[str, float] = field(default_factory=dict)  # all that the gripper's topic has named
    gripper_absence: str = ""
    gripper_warning: str = ""
    route: ControllerRoute | None = None  # that diff_ik would take. None: the preset's first.
    has_listener: bool = False  # on its topic, of the right type
    controllers: list[ControllerState] | None = None  # None without a controller manager
    unheard_axes: tuple[str, ...] = ()  # in words
    X_BF: Array | None = None  # by TF
    clock_runs: bool = True
    felt: Felt = field(default_factory=Felt)


def faults(robot: RobotPreset, seen: Observed, needs_press: bool = False) -> dict[str, list[str]]:
    """For each part, what is wrong with it."""
    arm, description = None, []
    if seen.description is None:
        description = ["nothing on robot_description; start robot_state_publisher in this namespace"]
    else:
        try:
            arm = Arm(
                seen.description, robot.base_frame, robot.flange_frame, robot.joints, limits=robot.driver
            )
        except InputError as error:
            description = [f"it does not fit the preset '{robot.name}': {error}"]
    newest = {name: position for report in seen.reports for name, position in report.positions.items()}
    q = np.array([newest.get(name, np.nan) for name in robot.joints])
    is_placed = arm is not None and bool(np.isfinite(q).all())
    if arm and is_placed and needs_press:
        seen.felt.note_press(robot, arm, q)
    found = {
        "description": description,
        "clock": [] if seen.clock_runs else ["/clock stands still; start it, or unset use_sim_time"],
        "joint states": list(_joint_states(robot, seen, arm, q)),
        "controller": [*_controller(robot, seen), *seen.unheard_axes],
        "tf": list(_tf(robot, seen, arm, q)),
        "force": list(force_faults(robot, seen.felt, arm if is_placed else None, q, needs_press)),
    }
    if not (found["force"] or seen.felt.readings):  # there is no sensor, which is no fault
        del found["force"]
    return found | ({"gripper": list(_gripper(robot, seen))} if robot.mounted_gripper else {})


def _joint_states(robot: RobotPreset, seen: Observed, arm: Arm | None, q: Array) -> Iterator[str]:
    topic, servo = robot.driver.joint_states_topic, ServoOptions()
    if missing := [name for name, position in zip(robot.joints, q, strict=True) if not np.isfinite(position)]:
        yield f"{topic} has no position for {', '.join(missing)}; check the preset's joints and topic"
        return
    by_joint = [[report for report in seen.reports if name in report.positions] for name in robot.joints]
    arrivals, stamps = np.array([report[:2] for report in min(by_joint, key=len)]).T
    period = np.ptp(arrivals) / (len(arrivals) - 1) if len(arrivals) > 1 else np.inf
    if period > servo.joint_state_timeout / 2:
        needed = 2 / servo.joint_state_timeout
        yield f"{topic} comes at {1 / period:.0f} Hz, under {needed:.0f} Hz; use the driver's own topic"
    if stamps.all() and seen.clock_runs:
        if abs(age := np.median(arrivals - stamps)) > servo.max_lag:
            yield f"they are {age:.2f} s old by their stamps; synchronise the clocks, and check use_sim_time"
        if (np.diff(stamps) < 0).any():
            yield f"their stamps run backward; leave one publisher of the arm's joints on {topic}"
    if len(q) > 1 and not q.any():
        yield "every joint reads exactly zero, as from a driver that is not connected to its arm"
    elif arm and (outside := np.flatnonzero((q < arm.limits.lower) | (q > arm.limits.upper))).size:
        yield f"{robot.joints[outside[0]]} is at {q[outside[0]]:.3f}, past its limit; check units and limits"


def _controller(robot: RobotPreset, seen: Observed) -> Iterator[str]:
    output, topic = route = seen.route or robot.driver.routes[0]
    if not seen.has_listener:
        yield f"nothing takes {output} commands on {topic}; load the controller, or set command_topic"
    name = route.controller
    wanted = [robot.joints[i] for i in split_joints(robot.joints, robot.driver.axes)[0]]
    controller = next((each for each in seen.controllers or () if each.name == name), None)
    if controller is None:
        if seen.controllers is not None and not seen.has_listener:
            yield f"the controller manager has only {brief([each.name for each in seen.controllers])}"
        return
    if controller.state != "active":
        yield f"{name} is {controller.state}; run: ros2 control switch_controllers --activate {name}"
    interfaces = [each.split("/")[-2:] for each in controller.required_command_interfaces if "/" in each]
    joints, kinds = list(dict.fromkeys(joint for joint, _ in interfaces)), {kind for _, kind in interfaces}
    if output == "trajectory":
        if "JointTrajectoryController" not in controller.type:
            yield f"{name} is a {controller.type}, which takes no trajectories; change output"
        elif joints and set(joints) != set(wanted):
            yield f"{name} drives {', '.join(joints)}; make the preset's joints the same"
    elif kinds - {output}:
        yield f"{name} would take {output} commands as {', '.join(sorted(kinds))}; change output"
    elif joints and joints != wanted:  # its commands carry no names
        yield f"{name} takes the order {', '.join(joints)}; list the preset's joints in that order"


def _tf(robot: RobotPreset, seen: Observed, arm: Arm | None, q: Array) -> Iterator[str]:
    if seen.X_BF is None:
        yield f"no transform from {robot.base_frame} to {robot.flange_frame}; start robot_state_publisher"
    elif arm and np.isfinite(q).all():
        distance, angle = np.linalg.norm(
            spatial.pose_error(arm.tool_pose(q), seen.X_BF).reshape(2, 3), axis=1
        )
        if distance > _TF_DISTANCE or angle > _TF_ANGLE:
            yield (
                f"TF puts {robot.flange_frame} {1000 * distance:.0f} mm and {np.degrees(angle):.1f}° from "
                "where the joints do; keep the arm still, and leave one publisher of its frames"
            )


def _gripper(robot: RobotPreset, seen: Observed) -> Iterator[str]:
    gripper = robot.gripper
    if seen.gripper_absence:
        yield f"{seen.gripper_absence}; start its driver, or correct that name in the preset"
    if seen.gripper_warning:
        yield seen.gripper_warning
    for joint, (low, high) in gripper.ranges.items():
        slack = _STROKE_SLACK * (high - low)
        if (position := seen.fingers.get(joint)) is None:
            yield f"{gripper.joint_states_topic} has no {joint}; set the gripper's joint and topic"
        elif not low - slack <= position <= high + slack:
            yield f"{joint} reads {position:.3f}, outside {low:.3f} to {high:.3f}; correct its stroke"
