"""TF look-ups. Only one at a stamp waits, and briefly."""

import time

import numpy as np
import tf2_ros
from builtin_interfaces.msg import Time as Stamp
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

from grasp_planner.errors import InputError, brief
from grasp_planner.ros.convert.standard import pose_from_message, seconds_from_message
from grasp_planner.ros.runtime.queues import queue, waiting_messages
from grasp_planner.spatial import Array

_QUEUE = 100  # messages
_PATIENCE, _POLL = 0.5, 0.005  # s that TF may lag behind a stamp, and between looks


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

    def lookup(self, target: str, source: str, stamp: Stamp | None = None) -> Array:
        """The pose of `source` in `target` at `stamp`, or else the newest. An empty `source` is `target`."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if source in ("", target):
            return np.eye(4)
        for message in (message for each in self._queues for message in waiting_messages(each)):
            for transform in message.transforms:  # the last to come counts, whichever clock stamped it
                self.buffer.set_transform_static(transform, "tf")
        try:
            found = self._at(target, source, stamp or Stamp())
        except tf2_ros.ExtrapolationException:
            when = f"{seconds_from_message(stamp or Stamp()):.3f} s"
            raise UnknownFrameError(
                f"TF has no transform from {brief(source)} to {brief(target)} at the stamp {when}; "
                "is it too old, or on another clock?"
            ) from None
        except (tf2_ros.TransformException, ValueError):
            raise UnknownFrameError(
                f"unknown frame {brief(source)}: TF has no transform from it to {brief(target)}"
            ) from None
        return pose_from_message(found.transform, f"frame {brief(source)}")

    def resolve(self, target: str, message: PoseStamped, name: str = "pose") -> Array:
        """A stamped pose, in `target`."""
        return self.lookup(target, message.header.frame_id) @ pose_from_message(message.pose, name)

    def _at(self, target: str, source: str, stamp: Stamp) -> TransformStamped:
        """A frame often comes before its transform, which the caller's own callback may be holding up."""
        when, deadline = (
            Time(nanoseconds=max(stamp.sec, 0) * 10**9 + stamp.nanosec),
            time.monotonic() + _PATIENCE,
        )
        while True:
            try:
                return self.buffer.lookup_transform_core(target, source, when)
            except tf2_ros.ExtrapolationException:
                if self._queues or not when.nanoseconds or time.monotonic() > deadline:
                    raise
            time.sleep(_POLL)
            for message in waiting_messages(self._listener.tf_sub):
                self._listener.callback(message)
