"""One node, one thread, one process, and an orderly end."""

import faulthandler
import gc
import inspect
import math
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable

import rclpy
from ament_index_python.packages import get_package_share_path
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from grasp_planner.errors import GraspPlannerError
from grasp_planner.ros.runtime.parameters import warn_of_unknown_parameters

WIND_DOWN_LIMIT = 4.0  # s; launch escalates from SIGINT to SIGTERM after 5
_EXIT_LIMIT = 8  # s after the wind-down
_WIND_DOWN_PERIOD = 0.05  # s between calls of `wind_down`, at most
_LOG_PERIOD = 1.0  # s
_logged_at = -math.inf


def run_node(
    factory: Callable[[], Node],
    status_on_signal: int = 0,
    ends_on: type[Exception] | tuple[()] = (),
) -> int:
    """Spin until a signal, `SystemExit` or an exception of the kind `ends_on`, and return the exit status.

    Any other exception in a callback is logged, after it has gone to the node's `on_error` if it has one.
    If the node has `wind_down() -> bool`, it is called at the end, between callbacks, until it returns true,
    so that a stop still reaches the wire. rclpy's own signal handlers would close the context first.
    If it has a `side_thread`, that runs for as long. Its `helpers` are nodes that spin with it.
    The caller must then exit: a process that lingers prints its stacks and is ended by SIGALRM.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    _avoid_shared_memory()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = factory()
    except GraspPlannerError as error:
        get_logger("grasp_planner").fatal(str(error))
        rclpy.shutdown()
        return 2
    warn_of_unknown_parameters(node)
    executor = SingleThreadedExecutor()
    for each in (node, *getattr(node, "helpers", ())):
        executor.add_node(each)
    _wake_on_signals(executor)
    side = getattr(node, "side_thread", None)
    if side:
        side.start()
    # rclpy inspects the stack for each log line. The first time takes over 0.1 s, so let it be now.
    inspect.stack()
    gc.freeze()  # a full collection over the loaded libraries would stall a control loop
    status = _spin(executor, node, ends_on, until=lambda: bool(signals))
    status = status or (status_on_signal if signals else 0)

    wind_down = getattr(node, "wind_down", lambda: True)
    deadline = time.monotonic() + WIND_DOWN_LIMIT
    node.create_timer(_WIND_DOWN_PERIOD, lambda: None, clock=Clock(clock_type=ClockType.STEADY_TIME))
    while _spin(executor, node, ends_on, until=lambda: time.monotonic() > deadline or wind_down()):
        status = status or 1
    # Leaving can hang in native code, where no Python handler or thread would run.
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.alarm(_EXIT_LIMIT)
    if side:
        side.stop()
    node.destroy_node()
    rclpy.shutdown()
    for number in (signal.SIGINT, signal.SIGTERM):  # a late one must not change the exit status
        signal.signal(number, signal.SIG_IGN)
    return status


def log_error(node: Node, error: Exception) -> None:
    """One a second at most, and only then formatted, since it may come at every step of a control loop."""
    global _logged_at
    if time.monotonic() > _logged_at + _LOG_PERIOD:
        _logged_at, is_ours = time.monotonic(), isinstance(error, GraspPlannerError)
        node.get_logger().error(str(error) if is_ours else "".join(traceback.format_exception(error)))


def _avoid_shared_memory() -> None:
    """In Fast DDS's, a killed process can leave its successor deaf, or a sender blocked for ever."""
    if "FASTDDS_BUILTIN_TRANSPORTS" not in os.environ:  # the user's own choice stands
        profile = get_package_share_path("grasp_planner") / "config" / "fast_dds.xml"
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(profile))


def _wake_on_signals(executor: SingleThreadedExecutor) -> None:
    """Python handles a signal only once the executor has woken."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)

    def wake() -> None:
        os.read(reader, 1)
        executor.create_task(lambda: None)  # `spin_once` returns only after some work

    threading.Thread(target=wake, daemon=True).start()


def _spin(
    executor: SingleThreadedExecutor,
    node: Node,
    ends_on: type[Exception] | tuple[()],
    until: Callable[[], bool],
) -> int:
    while True:
        try:
            while not until():
                executor.spin_once()
            return 0
        except SystemExit as request:
            return int(request.code or 0)
        except ends_on as error:
            log_error(node, error)
            return 2 if isinstance(error, GraspPlannerError) else 1
        except Exception as error:
            getattr(node, "on_error", lambda _: None)(error)
            log_error(node, error)
