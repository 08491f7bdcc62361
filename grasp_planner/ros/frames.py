"""TF look-ups that never wait."""

import numpy as np
import tf2_ros
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.time import Time

from grasp_planner.errors import InputError, brief
from grasp_planner.ros.convert.standard import pose_from_message
from grasp_planner.spatial import Array


class UnknownFrameError(InputError):
    """TF does not connect two frames, or not yet."""


class Frames:
    def __init__(self, node: Node) -> None:
        self.buffer = tf2_ros.Buffer(node=node)
        self._listener = tf2_ros.TransformListener(self.buffer, node)

    def lookup(self, target: str, source: str) -> Array:
        """The newest pose of `source` in `target`. An empty `source` means `target` itself."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if source in ("", target):
            return np.eye(4)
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
