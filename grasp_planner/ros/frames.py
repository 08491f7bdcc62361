"""TF look-ups that never wait."""

import numpy as np
import tf2_ros
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

from grasp_planner.errors import InputError, brief
from grasp_planner.ros.convert.standard import pose_from_message
from grasp_planner.ros.queues import queue, waiting_messages
from grasp_planner.spatial import Array

_QUEUE = 100  # messages


class UnknownFrameError(InputError):
    """TF does not connect two frames, or not yet."""


class Frames:
    """With `on_demand`, transforms stay queued until a look-up needs them, and cost an idle node nothing."""

    def __init__(self, node: Node, on_demand: bool = False) -> None:
        self.buffer, self._queues = tf2_ros.Buffer(node=node), []
        if on_demand:
            kept = QoSProfile(depth=_QUEUE, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._queues = [queue(node, TFMessage, *each) for each in (("/tf_static", kept), ("/tf", _QUEUE))]
        else:
            self._listener = tf2_ros.TransformListener(self.buffer, node)

    def lookup(self, target: str, source: str) -> Array:
        """The newest pose of `source` in `target`. An empty `source` means `target` itself."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if source in ("", target):
            return np.eye(4)
        for message in (message for each in self._queues for message in waiting_messages(each)):
            for transform in message.transforms:  # the last to come counts, whichever clock stamped it
                self.buffer.set_transform_static(transform, "tf")
        try:
            found = self.buffer.lookup_transform_core(target, source, Time())
        except (tf2_ros.TransformException, ValueError):
            raise UnknownFrameError(
                f"unknown frame {brief(source)}: TF has no transform from it to {brief(target)}"
            ) from None
        return pose_from_message(found.transform, f"frame {brief(source)}")

    def resolve(self, target: str, message: PoseStamped, name: str = "pose") -> Array:
        """A stamped pose, in `target`."""
        return self.lookup(target, message.header.frame_id) @ pose_from_message(message.pose, name)
