"""Finds an arm that is still running on the last command of a sender that died before this node started."""

import math
import time
from collections.abc import Callable, Sequence

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

_DISCOVERY = 0.5  # s from the first joint state, by which a live sender has been heard too
_MOVING = 0.02  # rad/s, above a driver's noise


class RunawayCheck:
    """It looks once, unless it is dismissed first. `stop` gets the joints' velocities."""

    def __init__(
        self, node: Node, topic: str, joints: Sequence[str], stop: Callable[[list[float]], None]
    ) -> None:
        self._node, self._joints, self._stop, self._due = node, joints, stop, math.inf
        self._states = (
            node.create_subscription(JointState, topic, self._on_state, qos_profile_sensor_data)
            if joints
            else None
        )

    def dismiss(self) -> None:
        if self._states:
            self._node.destroy_subscription(self._states)
        self._states = None

    def _on_state(self, message: JointState) -> None:
        speeds = dict(zip(message.name, message.velocity, strict=False))
        if not set(self._joints) <= set(message.name):
            return
        self._due = min(self._due, time.monotonic() + _DISCOVERY)
        if time.monotonic() > self._due:
            self.dismiss()
            velocity = [speeds.get(name, 0.0) for name in self._joints]
            if max(map(abs, velocity)) > _MOVING:
                self._stop(velocity)
