"""Fetches the world's large bodies in pieces. One huge message would hold up the joint states behind it."""

import time

from rclpy.node import Node

from grasp_planner.errors import InputError
from grasp_planner.ros.runtime.queues import Never
from grasp_planner.srv import FetchBody

_PATIENCE = 5.0  # s for a piece, while the world node may be taking in the next shape
_POLL = 0.001  # s


class LargeBodies:
    def __init__(self, host: Node, service: str) -> None:
        self._client = host.create_client(FetchBody, service, callback_group=Never())

    def fetch(self, digest: bytes) -> bytearray:
        """It waits for the whole, so that no request is answered without it. Raises `InputError`."""
        data = bytearray()
        while (reply := self._ask(FetchBody.Request(digest=list(digest), offset=len(data)))).size:
            data += reply.piece
            if len(data) == reply.size:
                return data
        raise InputError("a large body was replaced while it was being read")

    def _ask(self, request: FetchBody.Request) -> FetchBody.Response:
        handle, deadline = self._client.handle, time.monotonic() + _PATIENCE
        with handle:
            sent = handle.send_request(request)
            while self._client.service_is_ready() and time.monotonic() < deadline:
                info, reply = handle.take_response(FetchBody.Response)
                if info is None:
                    time.sleep(_POLL)
                elif info.request_id.sequence_number == sent:
                    return reply
        raise InputError(f"no answer from {self._client.srv_name}")
