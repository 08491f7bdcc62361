"""The service that makes a scanner take a frame. Its type is whatever its driver offers."""

import time
from typing import Any

from rclpy.node import Node
from rosidl_runtime_py.utilities import get_service

from grasp_planner.errors import InputError
from grasp_planner.ros.runtime.queues import Never

_RETRY = 2.0  # s after an answer, with no frame. A driver publishes only to subscribers that it has noticed.


class Trigger:
    """Its answer is polled, so it may be used from a callback. Make and `close` it on the node's thread."""

    def __init__(self, node: Node, service: str) -> None:
        self._node, self._name = node, node.resolve_service_name(service)
        self._client: Any = None
        self._absence = f"the trigger {self._name} is not offered"
        for kind in dict(node.get_service_names_and_types()).get(self._name, [])[:1]:
            try:
                self._client = node.create_client(get_service(kind), self._name, callback_group=Never())
            except (ImportError, AttributeError):
                self._absence = f"{kind}, the type of {self._name}, is not installed here"
        self.reset()

    def reset(self) -> None:
        """Begin a new frame."""
        self._sequence: int | None = None
        self._answered_at: float | None = None

    def close(self) -> None:
        if self._client:
            self._node.destroy_client(self._client)

    def poll(self, has_frame: bool) -> str:
        """What it waits for, or "" once the driver has answered. Raises `InputError` if that refuses."""
        if not (self._client and self._client.service_is_ready()):
            return self._absence
        if self._answered_at is not None:
            if has_frame or time.monotonic() < self._answered_at + _RETRY:
                return ""
            self.reset()
        kind, handle = self._client.srv_type, self._client.handle
        with handle:
            if self._sequence is None:
                self._sequence = handle.send_request(kind.Request())
            header, reply = handle.take_response(kind.Response)
        if header is None or header.request_id.sequence_number != self._sequence:
            return f"the trigger {self._name} does not answer"
        if not getattr(reply, "success", True):
            raise InputError(f"the trigger {self._name} failed: {getattr(reply, 'message', ''):.200}")
        self._answered_at = time.monotonic()
        return ""
