"""A driver that follows commands, and notes every rule of its real counterpart that they break."""

import numpy as np
from control_msgs.action import GripperCommand
from rclpy.action import ActionServer
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from scipy.interpolate import CubicHermiteSpline
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from support.ros_graph import Probe
from trajectory_msgs.msg import JointTrajectory

from grasp_planner.msg import ServoStatus
from grasp_planner.ros.convert.standard import LATCHED, seconds_from_message, time_message

PERIOD = 0.02  # s
LONGEST_GAP = 0.025  # s of motion that one command may stand for


class MockDriver(Probe):
    """It owns the clock, and holds it back while diff_ik lags, so load cannot break a rule."""

    def __init__(self, arm, home, namespace):
        super().__init__("mock_driver", namespace=namespace)
        self.arm, self.names = arm, list(arm.joints)
        self.now, self.q, self.finger = 1.0, np.array(home), arm.gripper.open
        self.broken, self.grips = set(), []  # grips: the joints, and whether it was closing
        self.grip_force = 0.0
        _, _, ranges, speeds = zip(*arm.joints.values(), strict=True)
        self._wraps, self._speeds = np.array([reach is None for reach in ranges]), np.array(speeds)
        self._lower, self._upper = np.array([reach or (-np.inf, np.inf) for reach in ranges]).T
        self._last = np.zeros_like(self.q) if arm.controller == "velocity" else self.q
        self._next_q = lambda: self.q
        self.statuses = self.record(ServoStatus, "diff_ik/status", 1)
        self._clocks = self.create_publisher(Clock, "/clock", 1)
        self.create_timer(PERIOD, self._tick)
        self._states = None

    def describe(self):
        self.create_publisher(String, "robot_description", LATCHED).publish(String(data=self.arm.urdf()))

    def report_joints(self):
        self._states = self.create_publisher(JointState, self.arm.states_topic, qos_profile_sensor_data)
        self._finger_states, self._merged = (
            self.create_publisher(JointState, topic, qos_profile_sensor_data)
            for topic in (self.arm.gripper.states_topic, "joint_states")
        )

    def take_commands(self):
        kind = JointTrajectory if self.arm.controller == "trajectory" else Float64MultiArray
        self.create_subscription(kind, self.arm.topic, getattr(self, f"_on_{self.arm.controller}"), 1000)
        self._gripper = ActionServer(self, self.arm.gripper.action_type, self.arm.gripper.action, self._grip)

    def _require(self, condition, rule):
        if not np.all(condition):
            self.broken.add(rule)

    def _tick(self):
        if self.statuses and self.now < seconds_from_message(self.statuses[-1].header.stamp) + 0.03:
            self.now += PERIOD
            self.q = self._next_q()
            self._require((self._lower <= self.q) & (self.q <= self._upper), "stay within the joint limits")
        if self._states:
            q = np.where(self._wraps, (self.q + np.pi) % (2 * np.pi) - np.pi, self.q)
            names, positions = zip(
                *sorted(zip(self.names, q.tolist(), strict=True), reverse=True), strict=True
            )
            self._states.publish(JointState(name=names, position=positions))
            self._finger_states.publish(JointState(name=[self.arm.gripper.joint], position=[self.finger]))
            if self.arm.states_topic != "joint_states":  # a merge gives zero for what it has not heard
                merged = [*names, self.arm.gripper.joint]
                self._merged.publish(JointState(name=merged, position=[0.0] * len(merged)))
        self._clocks.publish(Clock(clock=time_message(self.now)))

    def _on_velocity(self, message):
        v = np.array(message.data)
        self._require(np.abs(v) <= self._speeds + 1e-9, "keep to the speed limits")
        self._require(
            np.abs(v - self._last) <= self.arm.max_acceleration * LONGEST_GAP + 1e-9, "no velocity steps"
        )
        self._last, self._next_q = v, lambda: self.q + v * PERIOD

    def _on_position(self, message):
        goal = np.array(message.data)
        self._require(np.abs(goal - self._last) <= self._speeds * LONGEST_GAP + 1e-9, "no position steps")
        self._last, self._next_q = goal, lambda: self.q + (goal - self.q) * PERIOD / (PERIOD + self.arm.lag)

    def _on_trajectory(self, message):
        self._require(sorted(message.joint_names) == sorted(self.names), "name every joint")
        order = [message.joint_names.index(name) for name in self.names]
        t = np.array([seconds_from_message(point.time_from_start) for point in message.points])
        q = np.array([point.positions for point in message.points])[:, order]
        v = np.array([point.velocities for point in message.points])[:, order]
        q += self._wraps * 2 * np.pi * np.round((self.q - q[0]) / (2 * np.pi))  # the shorter way round
        start = seconds_from_message(message.header.stamp) or self.now
        self._require(start + t[-1] > self.now, "end in the future")
        self._require(v[-1] == 0, "end at rest")
        self._require(np.abs(v) <= self._speeds + 1e-9, "keep to the speed limits")
        self._require(
            np.abs(q[0] - self.q) <= self._speeds * (t[0] + 2 * LONGEST_GAP), "start where the arm is"
        )
        path = CubicHermiteSpline(start + t, q, v)  # refuses times that do not rise
        self._require(
            np.abs(path(start + t, 2)) <= self.arm.max_acceleration, "keep to the acceleration limit"
        )
        self._next_q = lambda: path(np.clip(self.now, start + t[0], start + t[-1]))

    def _grip(self, handle):
        """There is always a block between the fingers, and stalling on it counts as a failure."""
        gripper, command = self.arm.gripper, handle.request.command
        if gripper.action_type is GripperCommand:
            position, effort = command.position, command.max_effort
        else:
            (position,), (effort,) = command.position, command.effort
        share = (position - gripper.open) / (gripper.closed - gripper.open)
        self._require(0 <= share <= 1, "keep within the gripper's stroke")
        self._require(gripper.efforts[0] <= effort <= gripper.efforts[1], "keep within the gripper's efforts")
        self.grip_force = np.interp(effort, gripper.efforts, gripper.forces)
        stalls = share > (gripper.on_block - gripper.open) / (gripper.closed - gripper.open)
        self.finger = gripper.on_block if stalls else position
        self.grips.append((self.q, stalls))
        (handle.abort if stalls else handle.succeed)()
        return gripper.action_type.Result(stalled=stalls, reached_goal=not stalls)
