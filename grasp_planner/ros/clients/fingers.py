"""The position controller of a hand with fingers."""

from collections.abc import Mapping

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from grasp_planner.robot.hands import FingerHand
from grasp_planner.world.finger_grip import Posture

COMMAND_MESSAGES = {"float64_multi_array": Float64MultiArray, "joint_state": JointState}


class FingerClient:
    """A `HandClient`. The driver keeps the last posture, so the hand holds on if this node dies."""

    ignores_force = warning = ""
    is_busy = False

    def __init__(self, node: Node, hand: FingerHand) -> None:
        self._hand, self._kind = hand, COMMAND_MESSAGES[hand.driver.command_type]
        self._commands = node.create_publisher(self._kind, hand.driver.command_topic, 10)

    def absence(self) -> str:
        return (
            ""
            if self._commands.get_subscription_count()
            else f"nothing listens on {self._commands.topic_name}"
        )

    def width(self, positions: Mapping[str, float]) -> float:
        return self._hand.model.width(self._hand.posture_in(positions))

    def command(self, width: Posture, force: float) -> None:
        hand = self._hand
        joints = hand.vector(width).clip(hand.model.lower, hand.model.upper)
        positions = (joints + hand.driver.position_offset).tolist()
        is_named = self._kind is JointState
        self._commands.publish(
            JointState(name=hand.joints, position=positions)
            if is_named
            else Float64MultiArray(data=positions)
        )
