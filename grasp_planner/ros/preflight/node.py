"""Check a live system against a preset, and move nothing. See docs/nodes/preflight.md."""

import contextlib
import time
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.robot import load_robot
from grasp_planner.robot.wrench_source import FROM_EFFORTS
from grasp_planner.ros.calibrate.sightings import Sightings
from grasp_planner.ros.clients import camera
from grasp_planner.ros.clients.controller_manager import ControllerWatch
from grasp_planner.ros.clients.hand import connect
from grasp_planner.ros.convert.standard import LATCHED, seconds_from_message
from grasp_planner.ros.preflight.checks import Observed, Report, faults
from grasp_planner.ros.runtime.frames import Frames, UnknownFrameError
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.queues import OnDemandClock
from grasp_planner.ros.runtime.spinning import run_node

_WINDOW = 1.0  # s of joint states that are judged together
_CAMERA_SHIFT = 0.01  # m by which the camera may misplace the arm


@dataclass(frozen=True, kw_only=True)
class PreflightOptions(Options):
    robot: str = option("panda", "A preset's name or file.")
    controller_manager: str = option("controller_manager", "The node that is asked for its controllers.")
    patience: float = option(10.0, "How long a fault may take to clear.", unit="s", low=2, high=600)
    check_sign: bool = option(False, "Ask you to press the tool down, to check the force sensor's sign.")


PARAMETERS = (PreflightOptions, *camera.PARAMETERS)


class Preflight(Node):
    """Judges one window after another, since discovery takes time, and reports the last."""

    def __init__(self) -> None:
        super().__init__("preflight")
        options = declare_options(self, PreflightOptions)
        self._robot = robot = load_robot(options.robot)
        self._seen, self._frames, self._time = Observed(), Frames(self), OnDemandClock(self)
        self._time.follow(True)
        self.create_subscription(String, "robot_description", self._on_description, LATCHED)
        arm_topic, gripper = robot.driver.joint_states_topic, robot.mounted_gripper
        self.create_subscription(JointState, arm_topic, self._on_joints, qos_profile_sensor_data)
        self._gripper = connect(self, gripper) if gripper else None
        if gripper:
            topic = gripper.joint_states_topic
            self.create_subscription(JointState, topic, self._on_fingers, qos_profile_sensor_data)
        self._needs_press, self._wrench_frame = options.check_sign, ""
        if robot.driver.wrench_source not in (*FROM_EFFORTS, "none"):
            topic = robot.driver.wrench_topic
            self.create_subscription(WrenchStamped, topic, self._on_wrench, qos_profile_sensor_data)
        self._watch = ControllerWatch(self, robot.driver.routes, options.controller_manager)
        self._deadline, self._window_began = time.monotonic() + options.patience, self._time.stamp()
        self._was_clean = False
        self._camera = camera.RosCamera(self, self._frames, self._time.stamp)
        self.create_timer(_WINDOW, self._judge, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_description(self, message: String) -> None:
        self._seen.description = message.data

    def _on_joints(self, message: JointState) -> None:
        stamp = seconds_from_message(message.header.stamp)
        self._seen.reports.append(Report(self._time.stamp(), stamp, _positions(message)))
        efforts, joints = dict(zip(message.name, message.effort, strict=False)), self._robot.joints
        if self._robot.driver.wrench_source in FROM_EFFORTS and efforts.keys() >= set(joints):
            self._seen.felt.readings.append(np.array([efforts[name] for name in joints]))

    def _on_wrench(self, message: WrenchStamped) -> None:
        force, robot = message.wrench.force, self._robot
        self._seen.felt.readings.append(np.array([force.x, force.y, force.z]))
        self._wrench_frame = robot.driver.wrench_frame or message.header.frame_id or robot.flange_frame

    def _on_fingers(self, message: JointState) -> None:
        self._seen.fingers |= _positions(message)

    def _judge(self) -> None:
        seen, robot = self._seen, self._robot
        seen.clock_runs, self._window_began = self._time.stamp() != self._window_began, self._time.stamp()
        seen.gripper_absence = self._gripper.absence() if self._gripper else ""
        seen.gripper_warning = self._gripper.warning if self._gripper else ""
        seen.route, seen.controllers = self._watch.poll(), self._watch.controllers
        seen.has_listener = self._watch.is_heard(seen.route)
        seen.unheard_axes = tuple(
            f"nothing takes {seen.route.output} commands on {axis.topic}, for {', '.join(axis.joints)}"
            for axis in robot.driver.axes
            if not self._watch.is_heard(seen.route._replace(topic=axis.topic))
        )
        with contextlib.suppress(UnknownFrameError):
            seen.X_BF = self._frames.lookup(robot.base_frame, robot.flange_frame)
            if self._wrench_frame:
                seen.felt.R_BS = self._frames.lookup(robot.base_frame, self._wrench_frame)[:3, :3]
        was_zeroed, found = seen.felt.at_rest is not None, faults(robot, seen, self._needs_press)
        if seen.felt.at_rest is not None and not was_zeroed:
            print("Now press the tool straight down, with about 20 N, for two seconds", flush=True)
        if self._watch.is_unanswered:
            found["controller"].append(f"{self._watch.manager.srv_name} does not answer; restart the driver")
        is_clean = not any(found.values())
        if (is_clean and self._was_clean) or time.monotonic() > self._deadline:
            notes = self._check_camera(found) if is_clean and self._camera.is_published else []
            self._print(found, notes)
            raise SystemExit(int(any(found.values())))
        seen.reports, seen.felt.readings, self._was_clean = [], [], is_clean

    def _check_camera(self, found: dict[str, list[str]]) -> list[str]:
        """Adds the camera's faults, and returns notes. One view of the arm shows how far off its pose is."""
        self._time.follow(False)  # no callback runs while this waits for a frame
        found["camera"] = []
        self._camera.open()
        try:
            frame = self._camera.frame(self._robot.base_frame)
            sightings = Sightings(
                self._robot, self._seen.description or "", self._frames, frame.header.frame_id
            )
            sightings.add(frame)
        except InputError as error:
            found["camera"].append(str(error))
            return []
        if (pose := sightings.calibration()).doubt:
            return [f"the camera's pose is unchecked: {pose.doubt}"]
        words = f"the camera sees the arm {1000 * pose.shift:.1f} mm from where it is"
        if pose.shift > _CAMERA_SHIFT:
            found["camera"].append(f"{words}; run: ros2 run grasp_planner calibrate")
        return [] if found["camera"] else [words]

    def _print(self, found: dict[str, list[str]], notes: list[str]) -> None:
        for part, problems in found.items():
            print(*[f"FAIL  {part}: {problem}" for problem in problems] or [f"ok    {part}"], sep="\n")
        for note in notes:
            print(f"note  {note}")
        if not self._seen.felt.readings:
            print("note  no force is reported, so contact will not stop the arm, and touch is refused")
        if self._seen.controllers is None:
            print("note  no controller manager answered, so the controller's state and joints are unchecked")


def _positions(message: JointState) -> dict[str, float]:
    is_whole = len(message.name) == len(message.position)
    return dict(zip(message.name, message.position, strict=True)) if is_whole else {}


def main() -> int:
    return run_node(Preflight, status_on_signal=130, ends_on=Exception)
