"""A driver that follows commands, and notes every rule of its real counterpart that they break."""

import functools

import numpy as np
from control_msgs.action import FollowJointTrajectory
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from scipy.interpolate import CubicHermiteSpline
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, String
from support.mock_grippers import FrankaHand, Robotiq
from support.ros_graph import Probe
from support.servo_rig import Plant
from support.trajectory_controller import waypoints_of
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_planner.msg import ServoStatus
from grasp_planner.ros.convert.standard import LATCHED, seconds_from_message, time_message

PERIOD = 0.02  # s
LONGEST_GAP = 0.025  # s of motion that one command may stand for


class MockDriver(Probe):
    """It owns the clock, and holds it back while diff_ik lags, so load cannot break a rule.

    All of the arm's controllers are loaded, and so listen, but only the `active` one is obeyed.
    """

    def __init__(self, arm, home, namespace):
        super().__init__("mock_driver", namespace=namespace)
        self.arm, self.names, self.now = arm, list(arm.joints), 1.0
        self.broken, self.forces, self._waits = set(), [], []  # forces: at each tick, with the arm's joints
        self.fingers = (FrankaHand if "franka" in arm.gripper.action else Robotiq)(self, arm.gripper)
        _, _, ranges, speeds = zip(*arm.joints.values(), strict=True)
        self._wraps, self._speeds = np.array([reach is None for reach in ranges]), np.array(speeds)
        self._lower, self._upper = np.array([reach or (-np.inf, np.inf) for reach in ranges]).T
        self.plant = Plant(home, "trajectory")
        self.switch_to(next(iter(arm.controllers)))
        self.statuses = self.record(ServoStatus, "diff_ik/status", 1)
        self._clocks = self.create_publisher(Clock, "/clock", 1)
        self.create_timer(PERIOD, self._tick)
        self._states, self._fingers_told_at = None, 0.0

    q = property(lambda self: self.plant.q)

    def switch_to(self, controller):
        self.active, self.plant = controller, Plant(self.q, self.arm.controllers[controller], self.arm.lag)
        self._last = np.zeros_like(self.q) if self.plant.output == "velocity" else self.q

    def describe(self):
        self.create_publisher(String, "robot_description", LATCHED).publish(String(data=self.arm.urdf()))

    def report_joints(self):
        self._states = self.create_publisher(JointState, self.arm.states_topic, qos_profile_sensor_data)
        self._finger_states, self._merged = (
            self.create_publisher(JointState, topic, qos_profile_sensor_data)
            for topic in (self.arm.gripper.states_topic, "joint_states")
        )

    def take_commands(self):
        self.create_service(ListControllers, "controller_manager/list_controllers", self._list)
        for name, output in self.arm.controllers.items():
            kind = JointTrajectory if output == "trajectory" else Float64MultiArray
            self.create_subscription(
                kind, self.arm.topic(name), functools.partial(self._on_command, name), 1000
            )
        self._server = ActionServer(
            self,
            FollowJointTrajectory,
            f"{next(iter(self.arm.controllers))}/follow_joint_trajectory",
            self._follow,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.fingers.serve()

    def require(self, condition, rule):
        if not np.all(condition):
            self.broken.add(rule)

    def until(self, condition):
        """A future that is done at the first tick at which the condition holds."""
        self._waits.append((condition, future := Future(executor=self.executor)))
        return future

    def _tick(self):
        if self.statuses and self.now < seconds_from_message(self.statuses[-1].header.stamp) + 0.03:
            self.plant.advance(self.now, PERIOD)
            self.now += PERIOD
            self.fingers.advance(PERIOD)
            self.forces.append((self.fingers.force, self.q))
            self.require((self._lower <= self.q) & (self.q <= self._upper), "stay within the joint limits")
            self.require(not self.plant.controller.streamed_over_goal, "no stream during a goal")
        for wait in [wait for wait in self._waits if wait[0]()]:
            self._waits.remove(wait)
            wait[1].set_result(None)
        if self._states:
            self._report()
        self._clocks.publish(Clock(clock=time_message(self.now)))

    def _report(self):
        header, gripper = Header(stamp=time_message(self.now)), self.arm.gripper
        q = np.where(self._wraps, (self.q + np.pi) % (2 * np.pi) - np.pi, self.q)
        names, positions = zip(*sorted(zip(self.names, q.tolist(), strict=True), reverse=True), strict=True)
        self._states.publish(JointState(header=header, name=names, position=positions))
        if not 0 < self.now - self._fingers_told_at < 1 / gripper.rate:
            self._fingers_told_at = self.now
            self._finger_states.publish(JointState(name=[gripper.joint], position=[self.fingers.position]))
        if self.arm.states_topic != "joint_states":  # a merge gives zero for what it has not heard
            self._merged.publish(JointState(name=[*names, gripper.joint], position=[0.0] * (len(names) + 1)))

    def _list(self, _, response):
        for name in self.arm.controllers:
            state = "active" if name == self.active else "inactive"
            response.controller.append(ControllerState(name=name, state=state))
        return response

    def _on_command(self, controller, message):
        self.require(controller == self.active, "command only the active controller")
        if controller != self.active:
            return
        if self.plant.output == "trajectory":
            if checked := self._checked(message):
                self.plant.controller.stream(*checked)
            return
        command, change = np.array(message.data), np.abs(np.array(message.data) - self._last)
        if self.plant.output == "velocity":
            self.require(np.abs(command) <= self._speeds + 1e-9, "keep to the speed limits")
            self.require(change <= self.arm.max_acceleration * LONGEST_GAP + 1e-9, "no velocity steps")
        else:
            self.require(change <= self._speeds * LONGEST_GAP + 1e-9, "no position steps")
        self._last = command
        self.plant.receive(command, self.now)

    def _checked(self, message):
        """Its waypoints and their start, or None if the real controller would refuse it."""
        self.require(sorted(message.joint_names) == sorted(self.names), "name every joint")
        waypoints, start = waypoints_of(message, self.names)
        t, q, v = map(np.array, zip(*waypoints, strict=True))
        self.require((start or self.now) + t[-1] > self.now, "end in the future")
        self.require(v[-1] == 0, "end at rest")
        self.require(np.abs(v) <= self._speeds + 1e-9, "keep to the speed limits")
        accelerations = CubicHermiteSpline(t, q, v)(t, 2)
        self.require(np.abs(accelerations) <= self.arm.max_acceleration, "keep to the acceleration limit")
        offset = (q[0] - self.q + np.pi) % (2 * np.pi) - np.pi
        reach = self._speeds * (t[0] + self.arm.lag + 2 * LONGEST_GAP)
        self.require(np.abs(offset) <= reach, "start where the arm is")
        return None if self.broken else (waypoints, start)

    async def _follow(self, handle):
        controller, result = self.plant.controller, FollowJointTrajectory.Result
        if not (checked := self._checked(handle.request.trajectory)):
            handle.abort()
            return result(error_code=result.INVALID_GOAL)
        controller.take_goal(*checked)
        told = None

        def is_replaced():
            return controller.goals[-1] is not checked[0]

        while controller.has_goal and not (is_replaced() or handle.is_cancel_requested):
            if controller.state is not told:
                time, desired, actual = told = controller.state
                feedback = FollowJointTrajectory.Feedback(
                    header=Header(stamp=time_message(time)),
                    joint_names=self.names,
                    desired=JointTrajectoryPoint(positions=desired.tolist()),
                    actual=JointTrajectoryPoint(positions=actual.tolist()),
                )
                handle.publish_feedback(feedback)
            await self.until(lambda: True)
        if is_replaced():
            handle.abort()
            return result(error_code=result.INVALID_GOAL, error_string="a new goal has come")
        if handle.is_cancel_requested:
            controller.cancel()
        (handle.canceled if handle.is_cancel_requested else handle.succeed)()
        return result()
