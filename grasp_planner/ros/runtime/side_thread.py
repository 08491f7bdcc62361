"""A second thread for a node whose own must never wait, and calls from each to the other."""

import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from rclpy.executors import ExternalShutdownException, ShutdownException, SingleThreadedExecutor
from rclpy.node import Node

T = TypeVar("T")

_SWITCH_INTERVAL = 0.0002  # s that the node's thread waits for the interpreter's lock; Python's own is 5 ms


class SideThread:
    """Whatever is created on `node`, a hidden twin of the main one, is read and answered on this thread.

    Names must be resolved by the main node, since only that has the user's remappings.
    """

    def __init__(self, main: Node) -> None:
        self._main = main
        self.node = Node(
            f"_{main.get_name()}_side",
            namespace=main.get_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._is_stopping = False

    def start(self) -> None:
        sys.setswitchinterval(_SWITCH_INTERVAL)
        self._thread.start()

    def stop(self) -> None:
        self._is_stopping = True
        self._executor.wake()
        self._thread.join(1.0)  # first, since a shutdown destroys what a running callback still uses
        self._executor.shutdown(timeout_sec=0)

    def soon(self, function: Callable[[], object]) -> None:
        """Call it on the side thread."""
        self._executor.create_task(function)

    def on_main(self, function: Callable[[], T]) -> T:
        """From the side thread: call it between two of the main node's callbacks, and wait for it."""
        outcome: Future[T] = Future()

        def call() -> None:
            try:
                outcome.set_result(function())
            except Exception as error:
                outcome.set_exception(error)

        assert self._main.executor is not None
        self._main.executor.create_task(call)
        return outcome.result()

    def _spin(self) -> None:
        while not self._is_stopping:
            try:
                self._executor.spin_once()
            except (ExternalShutdownException, ShutdownException):
                return
            except Exception:  # one bad request must not end the answers to all others
                if not self._is_stopping:
                    self._main.get_logger().error(traceback.format_exc())
