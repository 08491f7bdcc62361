"""diff_ik's force sensor: its readings, its zero, and the payload that the servo and the driver are told."""

import contextlib
import importlib.util
import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.motion import Servo, ServoOptions
from grasp_planner.motion.touch.identification import described_tool
from grasp_planner.options import Options, option
from grasp_planner.robot.wrench_source import FROM_EFFORTS
from grasp_planner.ros.convert.standard import (
    time_message,
    vector_from_message,
    vector_message,
    wrench_message,
)
from grasp_planner.ros.runtime.frames import Frames, UnknownFrameError
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.queues import queue, waiting_messages
from grasp_planner.ros.runtime.safety_clock import SafetyClock
from grasp_planner.spatial import Array
from grasp_planner.srv import SetPayload

_RECENT = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
_NUMBERS = 48  # bytes at the end of a serialized WrenchStamped
_NEW_ZERO, _SLOWEST_DRIVER = 0.05, 1.0  # s after a driver's answer by which it has zeroed; and to answer
_NEGLIGIBLE = 0.05  # kg by which the driver's payload may be off


@dataclass(frozen=True, kw_only=True)
class PayloadOptions(Options):
    payload_service: str = option(
        "", "The driver's `ur_msgs/SetPayload`, which is told of each pick and release."
    )
    hand_mass: float | None = option(
        None, "Of all on the flange, for that service. Empty: the URDF's.", unit="kg", low=0, high=1000
    )


class WrenchInput:
    def __init__(
        self,
        node: Node,
        options: ServoOptions,
        frames: Frames,
        clock: SafetyClock,
        servo: Callable[[], Servo | None],
    ) -> None:
        self._node, self._frames, self._clock, self._servo = node, frames, clock, servo
        self._options, self._told_mass = declare_options(node, PayloadOptions), 0.0
        is_topic = options.wrench_source not in (*FROM_EFFORTS, "none")
        self._queue = queue(node, WrenchStamped, options.wrench_topic, _RECENT) if is_topic else None
        self._located: Servo | None = None
        self._driver: Any = None
        if self._options.payload_service and importlib.util.find_spec("ur_msgs"):
            kind = importlib.import_module("ur_msgs.srv").SetPayload
            self._driver = node.create_client(kind, self._options.payload_service)
        self._publisher = node.create_publisher(WrenchStamped, "~/wrench", 10)
        node.create_service(Trigger, "~/tare", self._on_tare)
        node.create_service(SetPayload, "~/set_payload", self._on_payload)

    def read(self, now: float) -> None:
        """Call it before each step."""
        if self._queue is None or (servo := self._servo()) is None:
            return
        for data in waiting_messages(self._queue, raw=True):
            if self._located is servo or self._locate(
                servo, deserialize_message(data, WrenchStamped).header.frame_id
            ):
                servo.touch.update_wrench(
                    struct.unpack("<6d" if data[1] & 1 else ">6d", data[-_NUMBERS:]), now
                )

    def publish(self) -> None:
        servo = self._servo()
        if servo and self._publisher.get_subscription_count() and (wrench := servo.touch.wrench) is not None:
            header = Header(stamp=time_message(self._clock.stamp()), frame_id=servo.arm.base_frame)
            self._publisher.publish(WrenchStamped(header=header, wrench=wrench_message(wrench)))

    def _locate(self, servo: Servo, named: str) -> bool:
        """Whether the readings' frame is known. A UR's is not in the URDF, so TF places it, at rest."""
        arm, frame = servo.arm, servo.options.wrench_frame or named.lstrip("/") or servo.arm.tool_frame
        try:
            if frame in arm.tree.links:
                servo.touch.locate_sensor(frame)
            elif (q := servo.measured_positions) is None or not servo.is_silent:
                return False
            else:
                X_BS = self._frames.lookup(arm.base_frame, frame)
                servo.touch.locate_sensor(
                    arm.tool_frame, spatial.invert(arm.frame_pose(arm.tool_frame, q)) @ X_BS
                )
        except InputError as error:
            log = self._node.get_logger()
            hint = "; set wrench_frame" if isinstance(error, UnknownFrameError) else ""
            log.warning(f"The force sensor is not used: {error}{hint}", throttle_duration_sec=30.0)
            return False
        self._located = servo
        return True

    def _on_tare(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with _answering(response):
            self._ready().touch.tare()
        return response

    def _on_payload(self, request: SetPayload.Request, response: SetPayload.Response) -> SetPayload.Response:
        with _answering(response):
            servo, p_TC = self._ready(), vector_from_message(request.center_of_mass, "center_of_mass")
            if request.weigh:
                servo.touch.start_weighing()
            else:
                servo.touch.set_payload(request.mass, p_TC)
                self._tell_driver(servo, request.mass, p_TC)
        return response

    def _ready(self) -> Servo:
        if (servo := self._servo()) is None:
            raise InputError("not ready: there is no robot description yet")
        return servo

    def _tell_driver(self, servo: Servo, mass: float, p_TC: Array) -> None:
        """It takes the hand and the load as one, about the flange, and then zeroes its sensor."""
        is_news = abs(mass - self._told_mass) > _NEGLIGIBLE or (self._told_mass and not mass)
        if not (is_news and self._driver and self._driver.service_is_ready()):
            return
        hand, _ = described_tool(servo.arm, servo.arm.tool_frame)
        hand_mass = hand[0] if self._options.hand_mass is None else self._options.hand_mass
        total = max(hand_mass + mass, math.ulp(1.0))
        center = (hand[1:] / (hand[0] or 1.0) * hand_mass + mass * p_TC) / total
        p_FC = spatial.transform_points(servo.arm.tool_offset, np.asarray(center))
        self._told_mass = mass
        servo.touch.expect_new_zero(self._clock.now() + _SLOWEST_DRIVER)

        def on_answer(reply: Any) -> None:
            servo.touch.expect_new_zero(self._clock.now() + _NEW_ZERO, reply.result().success)
            if not reply.result().success:
                self._node.get_logger().error(f"{self._driver.srv_name} refused a payload of {total:.2f} kg")

        request = self._driver.srv_type.Request(mass=float(total), center_of_gravity=vector_message(p_FC))
        self._driver.call_async(request).add_done_callback(on_answer)


@contextlib.contextmanager
def _answering(response: Any) -> Iterator[None]:
    try:
        yield
        response.success = True
    except InputError as error:
        response.message = str(error)
