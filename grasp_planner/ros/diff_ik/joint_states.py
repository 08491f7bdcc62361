"""The newest joint state of each sender. To deserialize one takes longer than a step of the servo."""

import struct
from collections.abc import Callable, Iterable

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from grasp_planner.ros.runtime.queues import queue, waiting_messages

# Best effort hears reliable publishers too. The depth is for all publishers, over a period of standby.
_RECENT = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_LITTLE_ENDIAN, _BIG_ENDIAN = struct.Struct("<I"), struct.Struct(">I")
_FRAME_ID = 12  # bytes into a message: after the encoding and the stamp


class JointStates:
    """They wait in a queue, and never wake the node."""

    def __init__(self, node: Node, topic: str) -> None:
        self._queue = queue(node, JointState, topic, _RECENT)

    def read(self, take: Callable[[JointState], bool]) -> None:
        """Offer the newest that waits for each list of joint names. If `take` refuses it, the one before."""
        for candidates in by_joints(list(waiting_messages(self._queue, raw=True))):
            for data in candidates:
                if take(deserialize_message(data, JointState)):
                    break


def by_joints(messages: list[bytes]) -> Iterable[list[bytes]]:
    """Those that name the same joints, newest first. The group that was heard last comes last."""
    groups: dict[tuple[bytes, ...], list[bytes]] = {}
    for data in messages:
        names = _joint_names(data) if len(messages) > 1 else ()
        groups[names] = [data, *groups.pop(names, ())]
    return groups.values()


def _joint_names(data: bytes) -> tuple[bytes, ...]:
    """Of a serialized `JointState`. In CDR, a string is its length and its bytes, padded to 4 bytes."""
    count_at, names = (_LITTLE_ENDIAN if data[1] & 1 else _BIG_ENDIAN).unpack_from, []
    offset = _FRAME_ID + 4 + (count_at(data, _FRAME_ID)[0] + 3 & ~3)
    count, offset = count_at(data, offset)[0], offset + 4
    for _ in range(count):
        (length,) = count_at(data, offset)
        names.append(data[offset + 4 : offset + 4 + length])
        offset += 4 + (length + 3 & ~3)
    return tuple(names)
