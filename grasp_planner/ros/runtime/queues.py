"""Reading a subscription's messages when they are wanted, and not as they come.

Each wake-up of rclpy's executor costs far more than a message, and more for each thing that a node serves.
"""

import threading
from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock

from grasp_planner.ros.runtime.safety_clock import SafetyClock


class Never(ReentrantCallbackGroup):
    """Its entities never wake the node."""

    def can_execute(self, entity: object) -> bool:
        return False


def queue(node: Node, message_type: type, topic: str, qos: QoSProfile | int) -> Subscription:
    """A subscription that never wakes its node."""
    return node.create_subscription(message_type, topic, lambda _: None, qos, callback_group=Never())


def waiting_messages(subscription: Subscription, raw: bool = False) -> Iterator[Any]:
    """Oldest first, and no more than its queue holds, however fast they come. `raw` gives their bytes."""
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, raw)
        if taken is None:
            return
        yield taken[0]


class OnDemandClock(SafetyClock):
    """Simulated time is then read only through this, and drives none of the node's timers, until `follow`."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._ticks, self._lock = [s for s in node.subscriptions if s.msg_type is Clock], threading.Lock()
        self._is_following = False
        self.follow(False)

    def follow(self, is_following: bool) -> None:
        """Whether each message of simulated time wakes the node. Call it on the node's own thread."""
        self.catch_up()
        with self._lock:  # two readers could set the time out of order
            self._is_following = is_following
        for subscription in self._ticks:
            handlers: Any = subscription.event_handlers  # an unread message would wake those too
            for entity in (subscription, *handlers):
                entity.callback_group = ReentrantCallbackGroup() if is_following else Never()

    def catch_up(self) -> None:
        with self._lock:
            for subscription in () if self._is_following else self._ticks:
                for message in waiting_messages(subscription):
                    subscription.callback(message)

    def stamp(self) -> float:
        if self._ticks:
            self.catch_up()
        return super().stamp()
