"""diff_ik's own parameters, and the servo that they and a robot description make."""

from dataclasses import dataclass

from rclpy.node import Node

from grasp_planner import spatial
from grasp_planner.documents.shipped import check_ros_name
from grasp_planner.errors import InputError
from grasp_planner.motion import Servo, ServoOptions
from grasp_planner.options import Options, option
from grasp_planner.robot import Arm, CollisionModel, LimitOptions
from grasp_planner.robot.controllers import USUAL_TOPICS, AxisController, ControllerRoute
from grasp_planner.ros.runtime.parameters import declare_options, is_given


@dataclass(frozen=True, kw_only=True)
class WiringOptions(Options):
    base_frame: str = option("", "The link that the arm stands on. Empty: the URDF's root.")
    tool_frame: str = option("", "The link that is moved. Empty: the URDF's only moving tip.")
    tool_offset: tuple[float, ...] = option(
        (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0),
        "The tool's pose in `tool_frame`: x, y, z, then `xyzw`.",
        unit="m",
        length=7,
    )
    joints: tuple[str, ...] = option((), "The controller's joints, in its order. Empty: from base to tool.")
    command_topic: str = option("", "Where the controller listens. Empty: the usual topic for `output`.")
    joint_states_topic: str = option("joint_states", "Where the arm's joints are published.")
    robot_description: str = option("", "The URDF's text. Empty: take it from the topic of this name.")
    avoid_collisions: bool = option(True, "Keep clear of obstacles and of the robot itself.")
    allowed_pairs: tuple[str, ...] = option(
        (), "Pairs of links or obstacles to leave unchecked, each as `first second`. `*` is anything."
    )
    package_dirs: tuple[str, ...] = option((), "Folders to search for meshes, before the installed packages.")


@dataclass(frozen=True, kw_only=True)
class ControllerOptions(Options):
    controllers: tuple[str, ...] = option(
        (), "Controllers to choose among, each as `output topic`. The first that is active is used."
    )
    axis_controllers: tuple[str, ...] = option(
        (), "Of a rail or a lift, each as `topic joint...`. They take the same `output`."
    )
    controller_manager: str = option("controller_manager", "The node that is asked which are active.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ros_name(self.controller_manager)
        try:
            self.routes()
        except InputError as error:
            raise InputError(f"controllers: {error}") from None
        if self.axes() and len(self.routes()) > 1:
            raise InputError("axis_controllers: the arm must then have one controller, and no choice")

    def axes(self) -> list[AxisController]:
        return [AxisController.parse(text) for text in self.axis_controllers]

    def routes(self) -> list[ControllerRoute]:
        return [ControllerRoute.parse(text) for text in dict.fromkeys(self.controllers)]


@dataclass(frozen=True, kw_only=True)
class SpeedOptions(Options):
    speed_scale: float = option(
        1.0, "Slows any motion along its path. It may be set at any time.", low=0, high=1
    )


def declare_routing(
    node: Node, offered: list[ControllerRoute]
) -> tuple[WiringOptions, ServoOptions, list[ControllerRoute]]:
    """With the routes that are left to choose among: an `output` or a `command_topic` that is set, stands."""
    first = offered[0] if offered else ControllerRoute(ServoOptions().output, "")
    options = declare_options(node, ServoOptions, output=first.output)
    if is_given(node, "output"):
        offered = [route for route in offered if route.output == options.output]
    wiring = declare_options(node, WiringOptions, command_topic=offered[0].topic if offered else "")
    if is_given(node, "command_topic") or not offered:
        offered = [ControllerRoute(options.output, wiring.command_topic or USUAL_TOPICS[options.output])]
    return wiring, options, offered


def build_servo(
    urdf: str,
    wiring: WiringOptions,
    limits: LimitOptions,
    options: ServoOptions,
) -> Servo:
    xyzw = spatial.as_unit(wiring.tool_offset[3:], 4, "tool_offset's quaternion")
    X_FT = spatial.pose(wiring.tool_offset[:3], spatial.rotation_from_quaternion(xyzw))
    arm = Arm(urdf, wiring.base_frame, wiring.tool_frame, wiring.joints, X_FT, limits)
    if not wiring.avoid_collisions:
        return Servo(arm, options)
    pairs = [(*pair.split(),) for pair in wiring.allowed_pairs]
    for pair, names in zip(wiring.allowed_pairs, pairs, strict=True):
        if len(names) != 2 or not arm.tree.links.keys() & names:
            raise InputError(
                f"allowed_pairs: expected a link and a link or obstacle, as 'first second', got '{pair}'"
            )
    return Servo(arm, options, CollisionModel(arm, (), wiring.package_dirs, [(a, b) for a, b in pairs]))
