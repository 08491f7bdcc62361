"""What is known of one arm beyond its URDF: frames, home, gripper and how its driver takes commands."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from grasp_planner.documents.shipped import check_ros_name
from grasp_planner.errors import InputError
from grasp_planner.options import option
from grasp_planner.robot.controllers import USUAL_TOPICS, AxisController, ControllerRoute
from grasp_planner.robot.hands import Hand, load_gripper
from grasp_planner.robot.limits import LimitOptions
from grasp_planner.robot.urdf import description
from grasp_planner.robot.wrench_source import WrenchSource
from grasp_planner.spatial import Array


@dataclass(frozen=True, kw_only=True)
class Driver(LimitOptions, WrenchSource):
    """How the arm takes commands, with its limits. Topics are relative, so they follow the namespace."""

    output: str = option("velocity", "The form of command.", choices=USUAL_TOPICS)
    command_topic: str = option("", "Where the controller listens. Empty: the usual topic for `output`.")
    joint_states_topic: str = option("joint_states", "Where the arm's joints are published at full rate.")
    rate: float = option(250.0, "How often commands are sent.", unit="Hz", above=0, high=2000)
    trajectory_controllers: tuple[str, ...] = option((), "Others that are used in its place when active.")
    axis_controllers: tuple[str, ...] = option(
        (), "Of a rail or a lift, each as `topic joint...`. They take the same `output`."
    )
    joint_stiffness: tuple[float, ...] = option(
        (), "The controller's proportional gains, if a load makes it sag.", unit="N·m/rad", above=0
    )
    payload_service: str = option(
        "", "The driver's `ur_msgs/SetPayload`, which is told of each pick and release."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(
            self, "command_topic", check_ros_name(self.command_topic or USUAL_TOPICS[self.output])
        )
        for name in filter(
            None, (self.joint_states_topic, self.payload_service, *self.trajectory_controllers)
        ):
            check_ros_name(name)
        if self.axes and self.trajectory_controllers:
            raise InputError("with axis_controllers there is one output, so remove trajectory_controllers")

    @property
    def axes(self) -> list[AxisController]:
        return [AxisController.parse(text) for text in self.axis_controllers]

    @property
    def routes(self) -> tuple[ControllerRoute, ...]:
        others = (
            ControllerRoute("trajectory", f"{name}/joint_trajectory") for name in self.trajectory_controllers
        )
        return tuple(dict.fromkeys([ControllerRoute(self.output, self.command_topic), *others]))


@dataclass(frozen=True, eq=False, kw_only=True)
class RobotPreset:
    name: str
    joints: tuple[str, ...]  # in the order of the controller's commands
    base_frame: str
    flange_frame: str
    home: Array
    driver: Driver
    X_FM: Array  # the gripper's mount in the flange
    mounted_gripper: Hand | None = None
    model: description.UrdfFile | None = None
    postures: Mapping[str, Array] = field(default_factory=dict)  # by name, beside `home`
    allowed_pairs: tuple[tuple[str, str], ...] = ()  # of links that are never checked against each other
    arm: str = ""  # its name in a cell of several
    neighbours: tuple["RobotPreset", ...] = ()  # the cell's other arms, which are in the same URDF

    @property
    def gripper(self) -> Hand:
        if self.mounted_gripper is None:
            raise InputError(f"the robot '{self.name}' has no 'gripper' in its preset")
        return self.mounted_gripper

    @property
    def X_FG(self) -> Array:
        """The grasp frame in the flange. With no gripper, it is the flange."""
        return self.X_FM @ self.mounted_gripper.X_MG if self.mounted_gripper else np.eye(4)

    @property
    def grasp_frame(self) -> str:
        """The link of `description` that is at the grasp frame."""
        return f"{self.arm}_{description.GRASP_FRAME}" if self.arm else description.GRASP_FRAME

    @property
    def all_joints(self) -> tuple[str, ...]:
        """Its own and its hand's."""
        return (*self.joints, *(self.mounted_gripper.joints if self.mounted_gripper else ()))

    @property
    def all_arms(self) -> list["RobotPreset"]:
        """This one and its `neighbours`, in the order of their names."""
        return sorted([self, *self.neighbours], key=lambda each: each.arm)

    def with_gripper(self, name_or_path: str | Path) -> "RobotPreset":
        """With that gripper straight on its flange. The name of its own gripper changes nothing."""
        if self.mounted_gripper and name_or_path == self.mounted_gripper.name:
            return self
        return replace(self, mounted_gripper=load_gripper(name_or_path), X_FM=np.eye(4))

    def description(self) -> str:
        """The URDF of the arm, its gripper and a `grasp_frame` link. A real driver publishes its own."""
        if self.model is None:
            raise InputError(f"the robot '{self.name}' cannot be simulated: its preset names no 'model'")
        robot = description.read_robot(self.model)
        for arm in self.all_arms:
            if arm.mounted_gripper:
                arm.mounted_gripper.mount(robot, arm.flange_frame, arm.X_FM)
            description.add_frame(robot, arm.grasp_frame, arm.flange_frame, arm.X_FG)
        return ET.tostring(robot, encoding="unicode")
