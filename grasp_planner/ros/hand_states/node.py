"""Joint states for a hand whose driver has only a service for them. See docs/nodes/hand_states.md."""

import time
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.task import Future
from rosidl_runtime_py.utilities import get_service
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.robot import load_robot
from grasp_planner.robot.hands import FingerHand
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.spinning import run_node

_PATIENCE = 0.5  # s for an answer, before asking again


@dataclass(frozen=True, kw_only=True)
class HandStatesOptions(Options):
    robot: str = option("", "A preset's name or file. Its hand must have a `position_service`.")
    rate: float = option(50.0, "How often to ask. Commands share the hand's bus.", unit="Hz", low=5, high=90)


PARAMETERS = (HandStatesOptions,)


class HandStates(Node):
    def __init__(self) -> None:
        super().__init__("hand_states")
        options = declare_options(self, HandStatesOptions)
        hand = load_robot(options.robot).gripper
        if not (isinstance(hand, FingerHand) and hand.driver.position_service):
            raise InputError(f"the gripper '{hand.name}' has no position_service")
        self._hand, self._service = hand, self.resolve_service_name(hand.driver.position_service)
        self._client: Any = None
        self._asked: Future | None = None
        self._asked_at = 0.0
        self._states = self.create_publisher(JointState, hand.joint_states_topic, 10)
        self.create_timer(1 / options.rate, self._ask)

    def _ask(self) -> None:
        if self._client is None:  # its type is the driver's own, and forks name that differently
            if types := dict(self.get_service_names_and_types()).get(self._service):
                self._client = self.create_client(get_service(types[0]), self._service)
            return
        if self._asked and not self._asked.done():
            if time.monotonic() < self._asked_at + _PATIENCE:
                return
            self._client.remove_pending_request(self._asked)
        self._asked = self._client.call_async(self._client.srv_type.Request())
        self._asked_at = time.monotonic()
        self._asked.add_done_callback(self._publish)

    def _publish(self, reply: Future) -> None:
        hand, positions = self._hand, getattr(reply.result(), "position", ())
        if len(positions) != len(hand.joints):
            raise InputError(f"{self._service} gave {len(positions)} positions for {len(hand.joints)} joints")
        self._states.publish(
            JointState(
                header=Header(stamp=self.get_clock().now().to_msg()),
                name=hand.joints,
                position=[position - hand.driver.position_offset for position in positions],
            )
        )


def main() -> int:
    return run_node(HandStates)
