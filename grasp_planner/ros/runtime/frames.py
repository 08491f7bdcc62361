"""TF look-ups. Transforms wait unread until one needs them, so they cost an idle node almost nothing."""

import bisect
import struct
import threading
import time
from collections import deque

import numpy as np
import tf2_ros
from builtin_interfaces.msg import Time as Stamp
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

from grasp_planner.errors import InputError, brief
from grasp_planner.ros.convert.standard import pose_from_message, seconds_from_message
from grasp_planner.ros.runtime.queues import queue, waiting_messages
from grasp_planner.spatial import Array

_QUEUE, _READING_PERIOD = 3000, 1.0  # messages, and the s in which they are taken off the queue
_MEMORY, _MOST_KEPT = 10.0, 20_000  # s and messages of each sender
_MOST_SENDERS = 1000
_PATIENCE, _POLL = 0.5, 0.005  # s that TF may lag behind a stamp, and between looks
_HEAD = "IiII"  # of a serialized TFMessage: the count, the first stamp, and the length of the first frame_id
_FRAME_ID = 20  # bytes into one


class UnknownFrameError(InputError):
    """TF does not connect two frames, or not yet."""


class Frames:
    """Any thread may use it."""

    def __init__(self, node: Node) -> None:
        kept = QoSProfile(depth=_QUEUE, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._static_queue = queue(node, TFMessage, "/tf_static", kept)
        self._queue = queue(node, TFMessage, "/tf", _QUEUE)
        self._static: dict[str, TransformStamped] = {}
        self._history: dict[
            tuple[int, bytes], deque[tuple[float, bytes]]
        ] = {}  # stamps and messages, by sender
        self._built: tuple[float, tf2_ros.BufferCore] | None = None  # for the last stamp that was asked for
        self._lock = threading.Lock()
        node.create_timer(_READING_PERIOD, self._read, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def lookup(self, target: str, source: str, stamp: Stamp | None = None) -> Array:
        """The pose of `source` in `target` at `stamp`, or else the newest. An empty `source` is `target`."""
        target, source = target.lstrip("/"), source.lstrip("/")
        if source in ("", target):
            return np.eye(4)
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

    def rigid_chain(self, frame: str) -> list[str]:
        """The frame, its parent, and so on, for as long as the transforms are static."""
        self._read()
        chain = [frame.lstrip("/")]
        while (link := self._static.get(chain[-1])) and link.header.frame_id not in chain:
            chain.append(link.header.frame_id)
        return chain

    def _at(self, target: str, source: str, stamp: Stamp) -> TransformStamped:
        """A camera's frame often comes before its transform."""
        when = Time(nanoseconds=max(stamp.sec, 0) * 10**9 + stamp.nanosec)
        deadline = time.monotonic() + _PATIENCE
        while True:
            self._read()
            try:
                return self._buffer(when.nanoseconds * 1e-9).lookup_transform_core(target, source, when)
            except tf2_ros.ExtrapolationException:
                if time.monotonic() > deadline:
                    raise
            time.sleep(_POLL)

    def _read(self) -> None:
        with self._lock:
            for message in waiting_messages(self._static_queue):
                self._static |= {each.child_frame_id: each for each in message.transforms}
                self._built = None
            for data in waiting_messages(self._queue, raw=True):
                if len(data) > _FRAME_ID:
                    self._keep(data)
                    self._built = None

    def _keep(self, data: bytes) -> None:
        """Messages of one length and with the same first frames count as one sender's."""
        order = "<" if data[1] & 1 else ">"
        _, sec, nanosec, parent = struct.unpack_from(order + _HEAD, data, 4)
        child = _FRAME_ID + (parent + 3 & ~3) + 4
        names = data[_FRAME_ID : _FRAME_ID + parent] + data[child : data.find(0, child)]
        history, stamp = self._history.pop((len(data), names), deque(maxlen=_MOST_KEPT)), sec + nanosec * 1e-9
        while history and not stamp - history[-1][0] > 0:  # a clock has been set back
            history.pop()
        while len(history) > 1 and history[0][0] < stamp - _MEMORY:
            history.popleft()
        history.append((stamp, data))
        self._history[len(data), names] = history
        if len(self._history) > _MOST_SENDERS:
            del self._history[next(iter(self._history))]

    def _buffer(self, stamp: float) -> tf2_ros.BufferCore:
        """With each sender's messages round the stamp. For zero, its last, whichever clock stamped it."""
        with self._lock:
            if self._built is None or self._built[0] != stamp:
                buffer = tf2_ros.BufferCore()
                for transform in self._static.values():
                    buffer.set_transform_static(transform, "tf")
                add = buffer.set_transform if stamp else buffer.set_transform_static
                for history in self._history.values():
                    row = (
                        bisect.bisect(history, stamp, key=lambda each: each[0]) if stamp else len(history) + 1
                    )
                    for each in range(max(min(row, len(history) + 1) - 2, 0), min(row + 1, len(history))):
                        for transform in deserialize_message(history[each][1], TFMessage).transforms:
                            add(transform, "tf")
                self._built = stamp, buffer
            return self._built[1]
