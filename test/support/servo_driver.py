"""A UR5e driver for launch tests of diff_ik: a `Plant` behind a controller's topics, in a namespace."""

import time

import launch_ros.actions
import numpy as np
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, String
from support.arms import description, preset_arm
from support.ros_graph import Probe
from support.servo_rig import Plant
from support.trajectory_controller import waypoints_of
from trajectory_msgs.msg import JointTrajectory

from grasp_planner import spatial
from grasp_planner.msg import ServoStatus
from grasp_planner.ros.convert.standard import LATCHED, seconds_from_message, time_message, twist_message

ARM, HOME = preset_arm("ur5e")
PERIOD = 0.02
SETTINGS = {
    "base_frame": ARM.base_frame,
    "tool_frame": ARM.tool_frame,
    "tool_offset": [
        *ARM.tool_offset[:3, 3].tolist(),
        *spatial.quaternion_from_rotation(ARM.tool_offset[:3, :3]).tolist(),
    ],
    "command_topic": "commands",
    "rate": 50,
}


def diff_ik(namespace, parameters, **action):
    return launch_ros.actions.Node(
        package="grasp_planner",
        executable="diff_ik",
        namespace=namespace,
        parameters=[SETTINGS | parameters],
        **action,
    )


class Driver(Probe):
    """With `lockstep`, it owns the clock and waits for diff_ik at each step, so load cannot matter."""

    def __init__(self, namespace, output="velocity", lockstep=True, lag=0.0):
        super().__init__(namespace=namespace)
        self.plant, self.lockstep = Plant(HOME, output, lag), lockstep
        self.now = 100.0 if lockstep else time.time()
        self.commands, self.is_listening = [], True
        self.statuses = self.record(ServoStatus, "diff_ik/status")
        command_type = JointTrajectory if output == "trajectory" else Float64MultiArray
        self.create_subscription(command_type, "commands", self._on_command, 1000)
        self.states = self.create_publisher(JointState, "joint_states", 10)
        self.twists = self.create_publisher(TwistStamped, "diff_ik/delta_twist_cmds", 1)
        self.descriptions = self.create_publisher(String, "robot_description", LATCHED)
        self._clocks = self.create_publisher(Clock, "clock", 1)
        self.trajectories = ActionClient(self, FollowJointTrajectory, "diff_ik/follow_joint_trajectory")
        self.report = self.report_plainly

    def set_speed_scale(self, scale):
        request = SetParameters.Request(parameters=[Parameter("speed_scale", value=scale).to_parameter_msg()])
        return self.call(SetParameters, "diff_ik/set_parameters", request).results[0]

    @property
    def tool(self):
        return ARM.tool_pose(self.plant.q)

    def describe(self):
        self.descriptions.publish(String(data=description("ur5e")))

    def report_plainly(self):
        self.states.publish(JointState(name=ARM.joint_names, position=self.plant.q.tolist()))

    def twist(self, twist, frame=""):
        """A function that sends it."""
        message = TwistStamped(header=Header(frame_id=frame), twist=twist_message(np.array(twist)))
        return lambda: self.twists.publish(message)

    def settle(self):
        """Wait until diff_ik takes commands, then until it is silent with the arm at home."""
        self.report = self.report_plainly
        self.run_until(lambda status: status.state == "tracking", self.twist([0] * 6))
        self.run_until(lambda status: status.state == "idle")
        self.run(0.5)
        self.plant.push(HOME - self.plant.q)
        self.run(0.3)  # a jump must last to be believed
        self.commands.clear()

    def run(self, duration, send=lambda: None):
        for _ in range(round(duration / PERIOD)):
            self.step(send)
        return self.statuses[-1]

    def run_until(self, condition, send=lambda: None):
        """Step until a new status meets the condition."""
        deadline = time.monotonic() + 150
        while True:
            seen = len(self.statuses)
            self.step(send)
            if len(self.statuses) > seen and condition(self.statuses[-1]):
                return self.statuses[-1]
            assert time.monotonic() < deadline, f"timed out; the last status: {self.statuses[-1:]}"

    def step(self, send=lambda: None):
        self.report()
        send()
        if self.lockstep:
            self._tick()
        else:
            self.wait_for(lambda: time.time() >= self.now + PERIOD)
            self.now, before = time.time(), self.now
            self.plant.advance(self.now, self.now - before)

    def _tick(self):
        self.now += PERIOD
        sent, last_told = len(self.commands), [-np.inf]

        def has_stepped():
            if time.monotonic() > last_told[0] + 0.1:  # the clock topic is best-effort
                last_told[0] = time.monotonic()
                self._clocks.publish(Clock(clock=time_message(self.now)))
            return (
                self.statuses and abs(seconds_from_message(self.statuses[-1].header.stamp) - self.now) < 1e-6
            )

        self.wait_for(has_stepped, "diff_ik to step", timeout=200)
        status = self.statuses[-1]  # with `clock_stopped`, it is not a step's
        is_sending = (
            status.state in ("tracking", "slowed", "blocked") and "clock_stopped" not in status.reasons
        )
        if is_sending and self.is_listening and self.commands:
            self.wait_for(lambda: len(self.commands) > sent, "a command")  # which the status may overtake
        self.plant.advance(self.now, PERIOD)

    def _on_command(self, message):
        if self.plant.output == "trajectory":
            command, start = waypoints_of(message, ARM.joint_names)
            self.plant.controller.stream(command, start)
        else:
            self.plant.receive(command := np.array(message.data), self.now)
        self.commands.append(command)
