"""Reading a subscription's messages when they are wanted, and not as they come."""

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription


class _Never(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


def queue(node: Node, message_type: type, topic: str, qos: QoSProfile | int) -> Subscription:
    """A subscription that never wakes its node."""
    return node.create_subscription(message_type, topic, lambda _: None, qos, callback_group=_Never())


def waiting_messages(subscription: Subscription) -> Iterator[Any]:
    """Oldest first, and no more than its queue holds, however fast they come."""
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, False)
        if taken is None:
            return
        yield taken[0]
