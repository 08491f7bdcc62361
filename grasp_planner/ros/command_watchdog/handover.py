"""Cancels a trajectory controller's goal when diff_ik, which guards it, falls silent."""

import math
from collections.abc import Callable, Iterable

from action_msgs.srv import CancelGoal
from rclpy.client import Client
from rclpy.node import Node
from std_msgs.msg import String

from grasp_planner.documents.shipped import check_ros_name
from grasp_planner.ros.clients.controller_manager import HANDOVER_TOPIC

_SILENCE = 0.2  # s. Longer than for a stream, since the path is free and a cancel stops the arm abruptly.


class HandoverWatch:
    """The `actions` are connected to now, and any other when it is first heard of."""

    def __init__(
        self, node: Node, actions: Iterable[str], now: Callable[[], float], wake: Callable[[], None]
    ) -> None:
        self._node, self._now, self._wake = node, now, wake
        self._clients: dict[str, Client] = {}
        for action in actions:
            self._client(node.resolve_topic_name(check_ros_name(action)))
        self._running: Client | None = None
        self._heard = -math.inf
        node.create_subscription(String, HANDOVER_TOPIC, self._on_beat, 10)

    @property
    def is_at_rest(self) -> bool:
        return self._running is None

    def step(self) -> None:
        self._heard = min(self._heard, now := self._now())  # a clock may be set back
        if self._running and now - self._heard > _SILENCE and self._running.service_is_ready():
            self._running.call_async(CancelGoal.Request())  # with no id, it is for every goal
            self._node.get_logger().error(
                f"diff_ik fell silent in a trajectory; calling {self._running.srv_name}"
            )
            self._running = None

    def _on_beat(self, message: String) -> None:
        self._running, self._heard = self._client(message.data) if message.data else None, self._now()
        if self._running:
            self._wake()

    def _client(self, action: str) -> Client:
        if action not in self._clients:
            self._clients[action] = self._node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        return self._clients[action]
