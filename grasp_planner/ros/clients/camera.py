"""A depth camera's driver. Its topics are subscribed to only while frames are wanted."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from grasp_planner.documents.shipped import shipped_names
from grasp_planner.errors import InputError
from grasp_planner.options import Options, option, specs
from grasp_planner.perception import View
from grasp_planner.perception.camera_presets import CameraOptions, load_camera
from grasp_planner.perception.depth_files import read_depth
from grasp_planner.ros.clients.trigger import Trigger
from grasp_planner.ros.convert.standard import seconds_from_message, time_message
from grasp_planner.ros.convert.views import Frame, frame_from_cloud, frame_from_image
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.parameters import declare_options, is_given
from grasp_planner.ros.runtime.queues import queue, waiting_messages

_POLL = 0.01  # s
_NAMING = ("camera", "depth_topic", "cloud_topic")


@dataclass(frozen=True, kw_only=True)
class CameraChoice(Options):
    camera: str = option("", "A camera preset's name or file. Empty: the preset whose topic is published.")
    camera_timeout: float = option(10.0, "How long a frame may take to come.", unit="s", above=0)


PARAMETERS = (CameraChoice, CameraOptions)


class RosCamera:
    """Use `open` and `close` on the node's thread. Between them, any one thread may take frames.

    `stamp()` is the time of the clock that stamps the frames.
    """

    def __init__(self, node: Node, frames: Frames, stamp: Callable[[], float]) -> None:
        self._node, self._frames, self._stamp = node, frames, stamp
        choice = declare_options(node, CameraChoice)
        preset = load_camera(choice.camera) if choice.camera else CameraOptions()
        self._options = declare_options(node, CameraOptions, **vars(preset))
        self._timeout = choice.camera_timeout
        given = {
            s.name: getattr(self._options, s.name) for s in specs(CameraOptions) if is_given(node, s.name)
        }
        is_named = choice.camera or given.keys() & _NAMING
        others = [] if is_named else [load_camera(name) for name in shipped_names("camera")]
        self._candidates = [self._options, *(dataclasses.replace(each, **given) for each in others)]
        empty = self._options.empty_view
        self._empty_depth = read_depth(empty, self._options.depth_scale) if empty else None
        self._queues: list[Subscription] = []
        self._newest: dict[int, Any] = {}  # by the place of its topic
        self._trigger: Trigger | None = None

    @property
    def is_published(self) -> bool:
        return self._published() is not None

    def open(self) -> None:
        self._options = options = self._published() or self._candidates[0]
        kinds = [PointCloud2] if options.cloud_topic else [Image, CameraInfo, Image]
        self._queues = [
            self._subscribe(kind, topic) for kind, topic in zip(kinds, options.topics, strict=False)
        ]
        self._trigger = Trigger(self._node, options.trigger_service) if options.trigger_service else None

    def close(self) -> None:
        for subscription in self._queues:
            self._node.destroy_subscription(subscription)
        if self._trigger:
            self._trigger.close()
        self._queues, self._newest, self._trigger = [], {}, None

    def frame(self, world_frame: str, check: Callable[[], None] = lambda: None) -> Frame:
        """One that is taken after now. Raises `InputError` for none or a bad one. `check` may raise too."""
        self._read()
        self._newest = {row: message for row, message in self._newest.items() if row == 1}
        since, deadline = self._stamp(), time.monotonic() + self._timeout
        if self._trigger:
            self._trigger.reset()
        while fault := self._lack(since):
            check()
            if time.monotonic() > deadline:
                raise InputError(fault + self._hint())
            time.sleep(_POLL)
        message, options = self._newest[0], self._options
        if self._trigger:  # a scanner stamps a frame when it has processed it, and the arm may have moved
            message.header.stamp = time_message(since)
        if options.cloud_topic:
            header = message.header
            return frame_from_cloud(message, self._frames.lookup(world_frame, header.frame_id, header.stamp))
        form = options.is_rectified(self._queues[0].topic_name), options.depth_scale, self._newest.get(2)
        frame = frame_from_image(message, self._newest[1], self._frames, world_frame, *form)
        return frame if self._empty_depth is None else self._compared_with_empty(frame)

    def _compared_with_empty(self, frame: Frame) -> Frame:
        assert frame.lens is not None and self._empty_depth is not None
        if self._empty_depth.shape != frame.pixels.shape:
            raise InputError(
                f"empty_view has {self._empty_depth.shape} pixels, and a frame {frame.pixels.shape}"
            )
        empty = View.from_depth(self._empty_depth, **frame.lens._asdict())
        return frame._replace(view=frame.view.compared_with(empty))

    def _lack(self, since: float) -> str:
        self._read()
        if self._trigger:
            if unmatched := [each.topic_name for each in self._queues if not each.get_publisher_count()]:
                return f"nothing on {unmatched[0]}"
            if waiting := self._trigger.poll(has_frame=len(self._newest) == len(self._queues)):
                return waiting
        if silent := [each.topic_name for row, each in enumerate(self._queues) if row not in self._newest]:
            return f"nothing on {silent[0]}"
        stamp = seconds_from_message(self._newest[0].header.stamp)
        if self._trigger or not 0 < stamp < since:
            return ""
        age = f"{self._stamp() - stamp:.3g} s old; is the camera on the same clock?"
        return f"the newest frame on {self._queues[0].topic_name} is {age}"

    def _hint(self) -> str:
        if self._queues[0].get_publisher_count():
            return ""
        topics = self._node.get_topic_names_and_types()
        images = [name for name, kinds in topics if "sensor_msgs/msg/Image" in kinds and "depth" in name]
        found = [name for name in images if self._node.count_publishers(name)][:3]
        return f"; set camera or depth_topic. These are published: {', '.join(found)}" if found else ""

    def _published(self) -> CameraOptions | None:
        def is_there(options: CameraOptions) -> bool:
            return all(
                self._node.count_publishers(self._node.resolve_topic_name(t)) for t in options.topics[:2]
            )

        return next(filter(is_there, self._candidates), None)

    def _read(self) -> None:
        for row, subscription in enumerate(self._queues):
            for message in waiting_messages(subscription):
                self._newest[row] = message

    def _subscribe(self, kind: type, topic: str) -> Subscription:
        """Reliably where the camera allows it, since a frame is lost with any one of its many packets."""
        publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
        offered = {each.qos_profile.reliability for each in publishers}
        reliability = offered.pop() if len(offered) == 1 else ReliabilityPolicy.BEST_EFFORT
        return queue(self._node, kind, topic, QoSProfile(depth=1, reliability=reliability))
