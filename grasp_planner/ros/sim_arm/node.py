"""MuJoCo behind the interfaces of ros2_control, so that other nodes cannot tell it from a driver."""

import re
from dataclasses import dataclass

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from rclpy.clock import Clock as RosClock
from rclpy.clock import ClockType
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2
from sensor_msgs_py.point_cloud2 import create_cloud_xyz32
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from grasp_planner.errors import GraspPlannerError, InputError
from grasp_planner.msg import SimState
from grasp_planner.options import Options, option
from grasp_planner.robot import load_robot
from grasp_planner.ros.convert.standard import LATCHED, stamped_pose_message, time_message
from grasp_planner.ros.runtime.parameters import declare_options, declare_settable
from grasp_planner.ros.runtime.spinning import run_node
from grasp_planner.ros.sim_arm import messages
from grasp_planner.ros.sim_arm.driver import SimDriver
from grasp_planner.ros.sim_arm.flaws import FlawedReports, FlawOptions, SensorFaultOptions
from grasp_planner.sim import ForceSensor, Recorder, Simulator, Viewer, load_scene
from grasp_planner.srv import ResetSim


@dataclass(frozen=True, kw_only=True)
class SimArmOptions(Options):
    robot: str = option("panda", "A preset's name or file. It must name a model.")
    scene: str = option("two_bins", "A scene's name or file.")
    seed: int = option(0, "Chooses the poses of the objects that the scene gives none.", low=0)
    real_time_factor: float = option(1.0, "Simulated seconds in a real one, at most.", low=0.001, high=1000)
    rate: float = option(
        250.0, "Of `/clock` and joint states, in simulated time.", unit="Hz", low=1, high=500
    )
    state_rate: float = option(20.0, "Of TF, object poses and `~/state`.", unit="Hz", above=0, high=500)
    cloud_rate: float = option(1.0, "Of `~/points`, while it has a subscriber.", unit="Hz", above=0, high=30)
    depth_rate: float = option(
        3.0, "Of the depth image, while it has a subscriber.", unit="Hz", above=0, high=30
    )
    force_sensor: bool = option(True, "Publish the wrench of a sensor at the flange.")
    view: bool = option(False, "Open MuJoCo's viewer.")
    record: str = option("", "A GIF or MP4 file, which is written when the node ends.")


PARAMETERS = (SimArmOptions, FlawOptions, SensorFaultOptions)


class SimArm(Node):
    """Each tick advances the same simulated time, so a busy machine slows the clock and never skips it."""

    def __init__(self) -> None:
        super().__init__("sim_arm")
        self._options = options = declare_options(self, SimArmOptions)
        robot, scene = load_robot(options.robot), load_scene(options.scene)
        self._sim = Simulator(robot, scene, options.seed, ForceSensor() if options.force_sensor else None)
        self._ticks = 0
        self._displays: list[Recorder | Viewer] = (
            [Recorder(self._sim, options.record)] if options.record else []
        )
        self._displays += [Viewer(self._sim)] if options.view else []

        urdf, flaws = robot.description(), declare_options(self, FlawOptions)
        views = [self._sim.for_arm(each.arm) for each in robot.all_arms] if robot.neighbours else []
        self.helpers = [self._helper(view.robot.arm) for view in views]
        """In a cell of several arms, a node in each one's namespace."""
        hosts = zip(self.helpers or [self], views or [self._sim], strict=True)
        self._drivers = [SimDriver(node, sim, self._now, flaws.speed_slider) for node, sim in hosts]
        self._transforms = messages.SimTransforms(self._sim, urdf)
        self.create_publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
        self.create_publisher(TFMessage, "/tf_static", LATCHED).publish(
            TFMessage(transforms=self._transforms.fixed() + self._drivers[0].camera.transforms())
        )
        self.create_publisher(MarkerArray, "~/scene", LATCHED).publish(
            messages.scene_markers(scene, robot.base_frame)
        )

        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        topics = {self.resolve_topic_name("joint_states")} | {
            driver.node.resolve_topic_name(part.joint_states_topic)
            for driver in self._drivers
            for part in (driver.sim.robot.driver, driver.sim.robot.gripper)
            if driver.node is self or part.joint_states_topic != "joint_states"
        }
        self._joint_publishers = [self.create_publisher(JointState, topic, 10) for topic in topics]
        self._tf_publisher = self.create_publisher(TFMessage, "/tf", 10)
        self._state_publisher = self.create_publisher(SimState, "~/state", 10)
        self._cloud_publisher = self.create_publisher(PointCloud2, "~/points", 1)
        self._pose_publishers = {
            item.name: self.create_publisher(PoseStamped, f"~/objects/{_topic_token(item.name)}/pose", 10)
            for item in scene.objects
        }
        self._reports = FlawedReports(flaws, len(robot.joints), options.rate, options.seed)
        declare_settable(self, SensorFaultOptions, self._on_fault)
        self.create_service(ResetSim, "~/reset", self._reset)
        period = 1 / (options.rate * options.real_time_factor)
        self.create_timer(period, self._tick, clock=RosClock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info(f"Simulating {robot.name} in {options.scene}")

    def wind_down(self) -> bool:
        if self._displays and self._options.record:
            self.get_logger().info(f"Drawing {self._options.record}")
        while self._displays:
            self._displays.pop().close()
        return True

    def _helper(self, arm: str) -> Node:
        namespace = f"{self.get_namespace().rstrip('/')}/{arm}"
        return Node(
            "sim_driver", namespace=namespace, use_global_arguments=False, start_parameter_services=False
        )

    def _on_fault(self, options: SensorFaultOptions) -> None:
        if self._sim.force_sensor:
            self._sim.sensor_fault = options.sensor_fault.removeprefix("none")

    def _now(self) -> float:
        """Unlike the simulator's time, this runs on through a reset."""
        return self._ticks / self._options.rate

    def _tick(self) -> None:
        if any(driver.awaits_command(self._now()) for driver in self._drivers):
            return
        self._sim.step(1 / self._options.rate)
        self._ticks += 1
        stamp = time_message(self._now())
        if joints := self._reports.spoil(
            messages.joint_state_message([each.sim for each in self._drivers], stamp)
        ):
            for publisher in self._joint_publishers:
                publisher.publish(joints)
        for driver in self._drivers:
            driver.publish_wrench(stamp)
        self._clock_publisher.publish(Clock(clock=stamp))
        for driver in self._drivers:
            driver.gripper.update()
        for display in self._displays:
            display.update()
        is_due = self._is_due(self._options.depth_rate)
        cameras = [driver.camera for driver in self._drivers if is_due and driver.camera.is_watched]
        if cameras or self._is_due(self._options.state_rate):
            self._publish_state(stamp)
        for camera in cameras:
            camera.publish(stamp)
        if self._is_due(self._options.cloud_rate) and self._cloud_publisher.get_subscription_count():
            views = [np.empty((0, 3)), *map(self._sim.depth_cloud, self._sim.scene.cameras)]
            header = Header(stamp=stamp, frame_id=self._sim.robot.base_frame)
            self._cloud_publisher.publish(create_cloud_xyz32(header, np.vstack(views).astype(np.float32)))

    def _is_due(self, rate: float) -> bool:
        share = rate / self._options.rate
        return int(self._ticks * share) != int((self._ticks - 1) * share)

    def _publish_state(self, stamp: Time) -> None:
        self._tf_publisher.publish(TFMessage(transforms=self._transforms.moving(stamp)))
        if self._state_publisher.get_subscription_count():
            self._state_publisher.publish(messages.state_message(self._sim, stamp))
        for name, publisher in self._pose_publishers.items():
            if publisher.get_subscription_count():
                publisher.publish(
                    stamped_pose_message(self._sim.object_pose(name), self._sim.robot.base_frame, stamp)
                )

    def _reset(self, request: ResetSim.Request, response: ResetSim.Response) -> ResetSim.Response:
        for driver in self._drivers:
            driver.gripper.end_goal()
        try:
            self._sim.reset(request.seed)
            response.success = True
        except InputError as error:
            response.message = str(error)
        self._ticks += 1  # TF ignores a second transform with the same stamp
        self._publish_state(time_message(self._now()))
        response.state = messages.state_message(self._sim, time_message(self._now()))
        return response


def _topic_token(name: str) -> str:
    """`025 mug` becomes `object_025_mug`."""
    token = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100]
    return token if token[:1].isalpha() else f"object_{token}"


def main() -> int:
    return run_node(SimArm, ends_on=GraspPlannerError)
