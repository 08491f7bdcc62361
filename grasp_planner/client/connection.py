"""A node, a context and a thread of the client's own, so that the caller's rclpy is left alone."""

import contextlib
import threading
import time
import uuid
from typing import Any

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.task import Future

from grasp_planner.errors import GraspPlannerError, InputError, brief

POLL = 0.02  # s


class NodeUnavailable(GraspPlannerError):
    """A node did not start, has died, or does not answer."""


class Connection:
    def __init__(self, namespace: str) -> None:
        self._context = rclpy.Context()
        self._context.init(args=[], initialize_logging=False)
        name = f"grasp_planner_client_{uuid.uuid4().hex[:8]}"
        try:
            self.node = rclpy.create_node(
                name,
                context=self._context,
                namespace=namespace.rstrip("/") or "/",
                enable_rosout=False,
                start_parameter_services=False,
            )
        except InvalidNamespaceException:
            self._context.shutdown()
            raise InputError(f"{brief(namespace)} is not a ROS namespace") from None
        self._clients: dict[str, Any] = {}
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._is_closed = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        """rclpy's own handler of Ctrl-C, if the caller has installed it, ends every context."""
        return not self._is_closed and self._context.ok()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._context.try_shutdown()
            self._thread.join()
            self.node.destroy_node()

    def client(self, kind: Any, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        return self._clients[service]

    def send(self, kind: Any, service: str, request: Any, patience: float) -> Future:
        """Raises `NodeUnavailable` unless the service is there within `patience` s."""
        client, deadline = self.client(kind, service), time.monotonic() + patience
        while not client.service_is_ready():
            self._pause(deadline, f"nothing offers {self.node.resolve_service_name(service)}")
        return client.call_async(request)

    def call(self, kind: Any, service: str, request: Any, patience: float, timeout: float) -> Any:
        """As `send`, and then the reply, which may take `timeout` s."""
        reply, deadline = self.send(kind, service, request, patience), time.monotonic() + timeout
        while not reply.done():
            is_there = self.client(kind, service).service_is_ready()
            self._pause(deadline * is_there, f"{self.node.resolve_service_name(service)} did not answer")
        return reply.result()

    def _pause(self, deadline: float, fault: str) -> None:
        if time.monotonic() > deadline:
            raise NodeUnavailable(fault)
        time.sleep(POLL)

    def _spin(self) -> None:
        # A context can end at any point of a wait, and rclpy then raises one of several errors.
        while self._context.ok():
            with contextlib.suppress(Exception):
                self._executor.spin_once()
