"""What is known of one arm beyond its URDF: frames, home, gripper and how its driver takes commands."""

import contextlib
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from grasp_planner.documents import POSE_KEYS, Entry
from grasp_planner.documents.shipped import check_ros_name, locate, read_fields, read_name, shipped_names
from grasp_planner.errors import InputError, MissingExtraError
from grasp_planner.options import option
from grasp_planner.robot.controllers import USUAL_TOPICS, ControllerRoute
from grasp_planner.robot.hands import Hand, load_gripper
from grasp_planner.robot.hands.kinds import KINDS
from grasp_planner.robot.hands.reading import read_mount
from grasp_planner.robot.limits import LimitOptions
from grasp_planner.robot.sources import SOURCE_KEYS, Sources
from grasp_planner.robot.urdf import description
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.robot.wrench_source import WrenchSource
from grasp_planner.spatial import Array

_MAX_JOINTS, _MAX_LINKS = 100, 1000
_MAX_HOME = 4 * np.pi


@dataclass(frozen=True, kw_only=True)
class Driver(LimitOptions, WrenchSource):
    """How the arm takes commands, with its limits. Topics are relative, so they follow the namespace."""

    output: str = option("velocity", "The form of command.", choices=USUAL_TOPICS)
    command_topic: str = option("", "Where the controller listens. Empty: the usual topic for `output`.")
    joint_states_topic: str = option("joint_states", "Where the arm's joints are published at full rate.")
    rate: float = option(250.0, "How often commands are sent.", unit="Hz", above=0, high=2000)
    trajectory_controllers: tuple[str, ...] = option((), "Others that are used in its place when active.")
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

    @property
    def gripper(self) -> Hand:
        if self.mounted_gripper is None:
            raise InputError(f"the robot '{self.name}' has no 'gripper' in its preset")
        return self.mounted_gripper

    @property
    def X_FG(self) -> Array:
        """The grasp frame in the flange. With no gripper, it is the flange."""
        return self.X_FM @ self.mounted_gripper.X_MG if self.mounted_gripper else np.eye(4)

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
        if self.mounted_gripper:
            self.mounted_gripper.mount(robot, self.flange_frame, self.X_FM)
        description.add_frame(robot, description.GRASP_FRAME, self.flange_frame, self.X_FG)
        return ET.tostring(robot, encoding="unicode")


def load_robot(name_or_path: str | Path) -> RobotPreset:
    """A shipped preset, such as `panda` or `ur5e`, or a YAML file like theirs.

    `ur5e+suction_cup` is a shipped preset with another gripper, by name or file.
    """
    arm, _, hand = str(name_or_path).partition("+")
    if hand and arm.strip() in shipped_names("robot"):
        return load_robot(arm).with_gripper(hand)
    path = locate("robot", name_or_path)
    fields = read_fields(
        path,
        ("joints", "base_frame", "flange_frame", "home", "driver"),
        ("gripper", "unchecked_links", *SOURCE_KEYS),
    )
    joints = tuple(read_name(joint) for joint in fields["joints"].items(_MAX_JOINTS))
    if not joints or len(set(joints)) < len(joints):
        raise fields["joints"].error("expected one or more joints, each named once")
    driver = fields["driver"].options(Driver)
    # The form of command is never assumed: a position controller would take velocities for angles.
    own = fields["driver"].mapping(["output"], vars(driver))
    for name, value in vars(driver).items():
        is_per_joint = name in (*vars(LimitOptions()), "joint_stiffness") and isinstance(value, tuple)
        if is_per_joint and len(value) not in (0, 1, len(joints)):
            raise fields["driver"].error(
                f"'{name}' must be one number, or one for each of {len(joints)} joints"
            )
    home = fields["home"].vector(len(joints))
    if np.abs(home).max() > _MAX_HOME:
        raise fields["home"].error("expected radians or metres; is it in degrees?")
    gripper, X_FM = _read_gripper(fields["gripper"]) if "gripper" in fields else (None, np.eye(4))
    sources = Sources.read(fields).completed()
    with fields["driver"].blamed():
        limits: dict = sources.limits(joints, {name: getattr(driver, name) for name in own})
        driver = replace(driver, **limits)
    srdf = sources.semantics()
    links = LinkTree(sources.model.text).links if srdf and sources.model else ()
    unchecked = fields["unchecked_links"].items(_MAX_LINKS) if "unchecked_links" in fields else []
    base = read_name(fields["base_frame"])
    if sources.model:
        with contextlib.suppress(InputError, MissingExtraError):  # whatever needs the model will say so
            base = LinkTree(sources.model.text).level_frame(base)
    return RobotPreset(
        name=path.stem,
        joints=joints,
        base_frame=base,
        flange_frame=read_name(fields["flange_frame"]),
        home=home,
        driver=driver,
        X_FM=X_FM,
        mounted_gripper=gripper,
        model=sources.model,
        postures=srdf.postures(joints) if srdf else {},
        allowed_pairs=(
            *(srdf.allowed_pairs(links) if srdf else ()),
            *((read_name(link), "*") for link in unchecked),
        ),
    )


def _read_gripper(entry: Entry) -> tuple[Hand, Array]:
    """A gripper's name or file alone, or with its mount and the names that this robot's driver gives it."""
    fields = {"name": entry}
    if isinstance(entry.raw, dict):
        keys = {key: None for kind in KINDS.values() for key in kind.driver_keys}
        fields = entry.mapping(("name",), (*keys, *POSE_KEYS))
    with fields["name"].blamed():
        gripper = load_gripper(locate("gripper", read_name(fields["name"]), entry.file.parent))
    if isinstance(entry.raw, dict):
        entry.mapping(("name",), (*gripper.driver_keys, *POSE_KEYS))  # refuses those of another kind
    return gripper.with_driver(fields), read_mount(fields)
