"""diff_ik's subscriptions: each converts a message and hands it to the servo."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from control_msgs.msg import JointJog
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.motion import Reason, Servo
from grasp_planner.motion.servo.watchdog import stops_topic
from grasp_planner.msg import CompliantCommand
from grasp_planner.robot.wrench_source import FROM_EFFORTS
from grasp_planner.ros.convert.standard import pose_from_message, seconds_from_message
from grasp_planner.ros.convert.touch import compliance_from_message
from grasp_planner.ros.diff_ik.joint_states import JointStates
from grasp_planner.ros.diff_ik.moveit_servo import CommandType, MoveItServo
from grasp_planner.ros.runtime.frames import Frames, UnknownFrameError
from grasp_planner.ros.runtime.safety_clock import SafetyClock

# A best-effort subscription hears reliable and best-effort publishers alike.
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class ServoInputs:
    """Messages that arrive while `servo` is None are dropped. `wake` is called after each command."""

    def __init__(
        self,
        node: Node,
        frames: Frames,
        joint_states_topic: str,
        command_topic: str,
        clock: SafetyClock,
        moveit: MoveItServo,
        wake: Callable[[], None],
    ) -> None:
        self.servo: Servo | None = None
        self._frames, self._clock, self._moveit, self._wake = frames, clock, moveit, wake
        self._joint_states = JointStates(node, joint_states_topic)
        node.create_subscription(Empty, stops_topic(command_topic), self._on_stop, _NEWEST)
        for message_type, topic, kind, command in (
            (TwistStamped, "~/delta_twist_cmds", CommandType.TWIST, self._command_twist),
            (JointJog, "~/delta_joint_cmds", CommandType.JOINT_JOG, self._command_jog),
            (PoseStamped, "~/pose_target_cmds", CommandType.POSE, self._command_pose),
            (CompliantCommand, "~/compliant_cmds", None, self._command_compliance),
            (
                CompliantCommand,
                "~/_compliant_cmds",
                None,
                functools.partial(self._command_compliance, is_owner=True),
            ),
        ):
            node.create_subscription(message_type, topic, self._receiver(kind, command), _NEWEST)

    def read_joint_states(self, now: float) -> None:
        """Call it before each step."""

        def take(message: JointState) -> bool:
            if (servo := self.servo) is None:
                return True
            is_used = servo.update_joints(
                message.name, message.position, now, stamp := self._stamp_of(message)
            )
            if is_used and servo.options.wrench_source in FROM_EFFORTS:
                _pass_efforts(servo, message, now, stamp)
            return is_used

        self._joint_states.read(take)

    def _stamp_of(self, message: Any) -> float:
        return self._clock.from_stamp(seconds_from_message(message.header.stamp))

    def _on_stop(self, _: Empty) -> None:
        if self.servo:
            self.servo.note_watchdog_stop(self._clock.now())

    def _receiver(
        self, kind: CommandType | None, command: Callable[[Servo, Any, float, float], None]
    ) -> Callable[[Any], None]:
        def receive(message: Any) -> None:
            if not self.servo or not (kind is None or self._moveit.accepts(kind)):
                return
            now = self._clock.now()
            try:
                command(self.servo, message, now, self._stamp_of(message))
            except InputError as error:
                reason = (
                    Reason.UNKNOWN_FRAME if isinstance(error, UnknownFrameError) else Reason.INVALID_COMMAND
                )
                self.servo.refuse(reason, str(error), now)
            self._wake()

        return receive

    def _command_twist(self, servo: Servo, message: TwistStamped, now: float, stamp: float) -> None:
        v, w, frame = message.twist.linear, message.twist.angular, message.header.frame_id.lstrip("/")
        twist = self._moveit.twist([v.x, v.y, v.z, w.x, w.y, w.z])
        if not frame or frame in servo.arm.frames:  # these come from the URDF, since TF is often only 20 Hz
            servo.command_twist(twist, now, frame, stamp)
        else:
            R_BF = self._frames.lookup(servo.arm.base_frame, frame)[:3, :3]
            servo.command_twist(
                spatial.reexpress(R_BF, spatial.as_array(twist, (6,), "the twist")), now, "", stamp
            )

    def _command_jog(self, servo: Servo, message: JointJog, now: float, stamp: float) -> None:
        if any(message.displacements):
            raise InputError("a jog takes velocities; leave its displacements empty")
        servo.command_jog(message.joint_names, self._moveit.jog(message.velocities), now, stamp)

    def _command_pose(self, servo: Servo, message: PoseStamped, now: float, stamp: float) -> None:
        X_FT, frame = pose_from_message(message.pose, "the pose target"), message.header.frame_id.lstrip("/")
        X_FT = X_FT @ servo.arm.tool_offset if self._moveit.targets_the_link else X_FT
        if not frame or frame in servo.arm.frames:
            servo.command_pose(X_FT, now, frame, stamp)
        else:
            servo.command_pose(self._frames.lookup(servo.arm.base_frame, frame) @ X_FT, now, "", stamp)

    def _command_compliance(
        self, servo: Servo, message: CompliantCommand, now: float, stamp: float, is_owner: bool = False
    ) -> None:
        arm, frame, q = servo.arm, message.header.frame_id.lstrip("/"), servo.measured_positions
        X_BF = (
            arm.frame_pose(frame, q)
            if frame in arm.frames and q is not None
            else self._frames.lookup(arm.base_frame, frame)
        )
        servo.command_compliant(compliance_from_message(message, X_BF[:3, :3]), now, stamp, is_owner)


def _pass_efforts(servo: Servo, message: JointState, now: float, stamp: float) -> None:
    """Of a report that has all three for every joint of the arm."""
    names, columns = list(message.name), (message.position, message.velocity, message.effort)
    if all(len(column) == len(names) for column in columns) and set(servo.arm.joint_names) <= set(names):
        q, v, efforts = np.array(columns)[:, [names.index(name) for name in servo.arm.joint_names]]
        servo.touch.update_efforts(q, v, efforts, now, stamp)
