"""What the launch files start. A preset sets each node's parameters, and `params_file` overrides them."""

from pathlib import Path
from typing import Any

import numpy as np
from ament_index_python.packages import PackageNotFoundError, get_package_prefix, get_package_share_path
from launch.action import Action
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from grasp_planner import spatial, values
from grasp_planner.errors import InputError
from grasp_planner.robot import FingerHand, RobotPreset, load_cell, load_robot
from grasp_planner.robot.controllers import split_joints
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.robot.wrench_source import WrenchSource

_COMMON_ARGUMENTS = {
    "robot": ("panda", "A preset's name (panda, ur5e, fr3, gen3, iiwa) or file"),
    "cell": ("", "In place of robot: a cell's name (two_pandas) or file. Each arm gets its own namespace."),
    "namespace": ("", "The namespace of every node, topic and action"),
    "params_file": ("", "A ROS parameter file, which overrides the preset"),
    "log_level": ("info", "debug, info, warn, error or fatal"),
    "respawn": ("false", "Restart a node that dies"),
    "full_speed": ("false", "Let only the joints' limits and the grasp bound a planned motion"),
    "nodes": ("all", "all; or, for two hosts, control beside the driver and planning on the other"),
    "rviz": ("false", "Open RViz"),
}
_ARM_ARGUMENTS = {
    "scene": ("", "A scene's name or file, whose obstacles and bins are the world's first bodies"),
    "camera": ("", "A camera preset's name (such as realsense or zivid) or file. Empty: whichever is there."),
    "use_sim_time": ("false", "Follow /clock"),
}
_SIM_ARGUMENTS = {
    "scene": ("two_bins", "A scene's name (such as two_bins, heap or nest) or file"),
    "seed": ("0", "Chooses the objects' poses"),
    "real_time_factor": ("1.0", "Simulated seconds in a real one, at most"),
    "force_sensor": ("true", "Give the arm a force sensor at its wrist"),
    "view": ("false", "Open MuJoCo's viewer"),
    "record": ("", "A GIF or MP4 file to record to"),
}
_SIMULATED_RANGE = (500.0, 20.0)  # N and N·m of the simulator's force sensor
_SHARED_NAMES = ("robot_description", "joint_states", "world/state", "world/_edit", "world/_turns")
_DRAWING_TIME = "3600"  # s that a recording may take to write at shutdown


def arm_description() -> LaunchDescription:
    return _described(_COMMON_ARGUMENTS | _ARM_ARGUMENTS, simulated=False)


def sim_description() -> LaunchDescription:
    return _described(_COMMON_ARGUMENTS | _SIM_ARGUMENTS, simulated=True)


def _described(arguments: dict[str, tuple[str, str]], simulated: bool) -> LaunchDescription:
    def start(context: LaunchContext) -> list[Action]:
        given = {name: context.launch_configurations[name] for name in arguments}
        robots = (
            [f"{given['cell']}:{arm}" for arm in load_cell(given["cell"])]
            if given["cell"]
            else [given["robot"]]
        )
        stacks = [_Stack(given | {"robot": robot}, simulated) for robot in robots]
        return [*stacks[0].shared_actions(), *(action for stack in stacks for action in stack.actions())]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


class _Stack:
    """The nodes of one arm."""

    def __init__(self, given: dict[str, str], simulated: bool) -> None:
        self._given, self._simulated = given, simulated
        self._robot: RobotPreset = load_robot(given["robot"])
        self._files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
        if not all(file.is_file() for file in self._files):  # launch_ros would only warn, and run without it
            raise InputError(f"params_file: there is no file {given['params_file']}")
        self._use_sim_time = simulated or self._flag("use_sim_time")
        # Each simulator is a world of its own, with its own clock and frames. Real arms share one.
        root = f"/{given['namespace'].strip('/')}".rstrip("/")
        self._remappings = [
            (f"/{name}", f"{root}/{name}") for name in ("clock", "tf", "tf_static") if simulated
        ]
        self._remappings += [(name, f"{root}/{name}") for name in _SHARED_NAMES if self._robot.arm]
        self._root = root
        self._part = values.as_choice(given["nodes"], ("all", "control", "planning"), "nodes")

    def shared_actions(self) -> list[Action]:
        """The nodes of which a cell has one."""
        actions = [self._rviz()] if self._flag("rviz") else []
        if self._part == "planning":
            return actions
        given = {name: self._given[name] for name in ("robot", "scene")}
        # It stamps nothing, and following a simulator's clock would be most of its work.
        world = self._node("world", {"namespace": self._root or None}, use_sim_time=False, **given)
        return [*([self._simulator()] if self._simulated else []), world, *actions]

    def actions(self) -> list[Action]:
        actions = [] if self._part == "planning" else self._control()
        return actions if self._part == "control" else actions + self._planning()

    def _control(self) -> list[Action]:
        robot, driver = self._robot, self._robot.driver
        settings = {name: value for name, value in vars(driver).items() if value != ()}
        settings.pop("joint_stiffness", None)
        if self._simulated:  # its sensor is a bare one, whatever the real arm has
            settings |= {**vars(WrenchSource()), "payload_service": "", "wrench_range": _SIMULATED_RANGE}
            settings = {name: value for name, value in settings.items() if value != ()}
        # With those, `output` is set only by a user who has chosen one.
        if settings.pop("trajectory_controllers", ()):
            del settings["output"], settings["command_topic"]
            settings["controllers"] = [str(route) for route in driver.routes]
        X_FG = robot.X_FG
        actions: list[Action] = []
        hand = robot.mounted_gripper
        if isinstance(hand, FingerHand) and hand.driver.position_service and not self._simulated:
            actions.append(self._node("hand_states", robot=self._given["robot"]))
        actions += [
            self._node(
                "diff_ik",
                **settings,
                base_frame=robot.base_frame,
                tool_frame=robot.flange_frame,
                tool_offset=[*X_FG[:3, 3].tolist(), *spatial.quaternion_from_rotation(X_FG[:3, :3]).tolist()],
                joints=list(robot.joints),
                require_world=True,
                arm=robot.arm,
                full_speed=self._flag("full_speed"),
                **self._allowed_pairs(),
            ),
        ]
        return actions + self._watchdogs()

    def _watchdogs(self) -> list[Action]:
        """One for each controller. They are always restarted, since nothing else would notice one gone."""
        driver, joints = self._robot.driver, self._robot.joints
        limits, is_velocity = np.resize(driver.max_acceleration, len(joints)), driver.output == "velocity"
        topics = [driver.command_topic, *(axis.topic for axis in driver.axes if is_velocity)]
        handed = [route.action for route in driver.routes if route.action]
        return [
            self._node(
                "command_watchdog",
                {
                    "respawn": True,
                    "respawn_delay": 0.1,
                    **({"name": f"command_watchdog_{row}"} if row else {}),
                },
                command_topic=topic if is_velocity else "",
                max_acceleration=limits[part].tolist(),
                joints=np.array(joints)[part].tolist(),
                joint_states_topic=driver.joint_states_topic,
                **({"trajectory_actions": handed} if handed else {}),
            )
            for row, (topic, part) in enumerate(zip(topics, split_joints(joints, driver.axes), strict=False))
        ]

    def _planning(self) -> list[Action]:
        shared: dict[str, Any] = {
            "robot": self._given["robot"],
            "require_world": True,
            "arm": self._robot.arm,
        }
        shared["camera"] = self._given.get("camera", "")
        actions = [self._node("grasp_scorer", world_frame=self._robot.base_frame, **shared)]
        if self._robot.mounted_gripper:
            actions.append(self._node("pick_place", full_speed=self._flag("full_speed"), **shared))
        return actions

    def _allowed_pairs(self) -> dict[str, Any]:
        """diff_ik refuses a pair of unknown links, such as the fingers of a gripper that is replaced."""
        robot = self._robot
        pairs = [" ".join(pair) for pair in robot.allowed_pairs if len(" ".join(pair).split()) == 2]
        if pairs and robot.model and self._simulated:
            links = LinkTree(robot.description()).links
            pairs = [pair for pair in pairs if links.keys() & pair.split()]
        return {"allowed_pairs": pairs} if pairs else {}

    def _simulator(self) -> Node:
        given = {name: self._given[name] for name in ("robot", *_SIM_ARGUMENTS)}
        process: dict[str, Any] = {} if self._flag("respawn") else {"on_exit": _end_with_simulator}
        process["namespace"] = self._root or None
        if given["record"]:
            process["sigterm_timeout"] = _DRAWING_TIME
        return self._node("sim_arm", process, use_sim_time=False, **given)

    def _node(self, name: str, process: dict[str, Any] | None = None, /, **parameters: Any) -> Node:
        typed = {key: _literal(value) for key, value in parameters.items()}
        namespace = f"{self._root}/{self._robot.arm}".rstrip("/") or None
        usual: dict[str, Any] = {
            "namespace": namespace,
            "respawn": self._flag("respawn"),
            "respawn_delay": 0.5,
        }
        return Node(
            package="grasp_planner",
            executable=name,
            parameters=[{"use_sim_time": self._use_sim_time, **typed}, *self._files],
            remappings=self._remappings,
            ros_arguments=["--log-level", self._given["log_level"]],
            output="screen",
            **usual | (process or {}),
        )

    def _rviz(self) -> Action:
        try:
            get_package_prefix("rviz2")
        except PackageNotFoundError:
            return LogInfo(
                msg="RViz is not installed, so it will not open. On Ubuntu: sudo apt install ros-jazzy-rviz2"
            )
        config = get_package_share_path("grasp_planner") / "config" / "grasp_planner.rviz"
        return Node(
            package="rviz2",
            executable="rviz2",
            namespace=self._given["namespace"] or None,
            arguments=["-d", str(config), "-f", self._robot.base_frame],
            parameters=[{"use_sim_time": self._use_sim_time}],
            remappings=self._remappings,
        )

    def _flag(self, name: str) -> bool:
        try:
            return values.as_flag(self._given[name])
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


def _literal(value: Any) -> Any:
    """Text stays text: launch_ros would otherwise read it as YAML."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _end_with_simulator(event: Any, context: LaunchContext) -> list[Action]:
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"sim_arm ended with status {event.returncode}")  # so that the launch fails too
    return [] if context.is_shutdown else [Shutdown(reason="sim_arm has ended")]
