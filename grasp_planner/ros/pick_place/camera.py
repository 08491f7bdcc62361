"""The depth camera of `~/clear_bin`. It is subscribed to only while such a goal runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from grasp_planner.options import Options, option
from grasp_planner.perception import RobotFilter, View
from grasp_planner.pick_place import Outcome, Stop
from grasp_planner.ros.convert.standard import seconds_from_message
from grasp_planner.ros.convert.views import frame_from_cloud, frame_from_image
from grasp_planner.ros.pick_place.link import Link
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.queues import queue, waiting_messages
from grasp_planner.world import World

_POLL = 0.01  # s


@dataclass(frozen=True, kw_only=True)
class CameraOptions(Options):
    depth_topic: str = option("camera/depth/image_rect_raw", "For `~/clear_bin`: 16UC1 or 32FC1 images.")
    camera_info_topic: str = option("camera/depth/camera_info", "Their CameraInfo.")
    cloud_topic: str = option("", "A PointCloud2 in the camera's frame, in place of those two.")


class RosCamera:
    """Make and `close` it on the node's thread. Any thread may `look`."""

    def __init__(self, link: Link, frames: Frames, options: CameraOptions) -> None:
        self._link, self._frames = link, frames
        topics = {Image: options.depth_topic, CameraInfo: options.camera_info_topic}
        wanted = {PointCloud2: options.cloud_topic} if options.cloud_topic else topics
        self._queues = [self._subscribe(kind, topic) for kind, topic in wanted.items()]
        self._newest: dict[Any, Any] = {}

    def close(self) -> None:
        for subscription in self._queues:
            self._link.node.destroy_subscription(subscription)

    def look(self, robot: RobotFilter, world: Callable[[], World]) -> View:
        """A frame that was taken after now. Raises `Stop` if none comes, and `InputError` for a bad one."""
        link, base = self._link, self._link.robot.base_frame
        self._read()
        self._newest.pop(kind := self._queues[0].msg_type, None)
        since, deadline = link.now(), time.monotonic() + link.options.response_timeout
        while fault := self._lack(since):
            if reason := link.stop_reason():
                raise Stop(Outcome.CANCELED, reason)
            if time.monotonic() > deadline:
                raise Stop(Outcome.CAMERA_UNAVAILABLE, fault)
            time.sleep(_POLL)
        message = self._newest[kind]
        if kind is Image:
            frame = frame_from_image(message, self._newest[CameraInfo], self._frames, base)
        else:
            frame = frame_from_cloud(
                message, self._frames.lookup(base, message.header.frame_id, message.header.stamp)
            )
        return frame.without_robot(
            robot, self._frames, base, world(), (link.robot.flange_frame, link.robot.X_FG)
        )

    def _lack(self, since: float) -> str:
        self._read()
        if silent := [each.topic_name for each in self._queues if each.msg_type not in self._newest]:
            return f"nothing on {silent[0]}"
        stamp = seconds_from_message(self._newest[self._queues[0].msg_type].header.stamp)
        age = f"{self._link.now() - stamp:.3g} s old; is the camera on the same clock?"
        return f"the newest frame on {self._queues[0].topic_name} is {age}" if 0 < stamp < since else ""

    def _read(self) -> None:
        for subscription in self._queues:
            for message in waiting_messages(subscription):
                self._newest[subscription.msg_type] = message

    def _subscribe(self, kind: type, topic: str) -> Subscription:
        """Reliably where the camera allows it, since a frame is lost with any one of its many packets."""
        node = self._link.node
        offered = {
            each.qos_profile.reliability
            for each in node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
        }
        reliability = offered.pop() if len(offered) == 1 else ReliabilityPolicy.BEST_EFFORT
        return queue(node, kind, topic, QoSProfile(depth=1, reliability=reliability))
