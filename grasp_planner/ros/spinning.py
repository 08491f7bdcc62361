"""One node, one thread, one process, and an orderly end."""

import gc
import signal
import time
import traceback
from collections.abc import Callable

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from grasp_planner.errors import GraspPlannerError
from grasp_planner.ros.parameters import warn_of_unknown_parameters

WIND_DOWN_LIMIT = 4.0  # s; launch escalates from SIGINT to SIGTERM after 5
_ERRORS_SHOWN = 3


def run_node(factory: Callable[[], Node], status_on_signal: int = 0, signal_delay: float = 0.05) -> int:
    """Spin until a signal, an exception or `SystemExit`, and return the exit status.

    If the node has `wind_down() -> bool`, it is then called between callbacks until it returns true, so that
    a stop still reaches the wire. rclpy's own signal handlers would close the context first.
    If it has a `side_thread`, that runs for as long.
    Python handles a signal only when the executor wakes, which it does at least every `signal_delay` seconds.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = factory()
    except GraspPlannerError as error:
        get_logger("grasp_planner").fatal(str(error))
        rclpy.shutdown()
        return 2
    warn_of_unknown_parameters(node)
    node.create_timer(signal_delay, lambda: None, clock=Clock(clock_type=ClockType.STEADY_TIME))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    side = getattr(node, "side_thread", None)
    if side:
        side.start()
    gc.freeze()  # a full collection over the loaded libraries would stall a control loop
    errors: list[Exception] = []
    status = _spin(executor, errors, until=lambda: bool(signals))
    status = status or (status_on_signal if signals else 0)

    wind_down = getattr(node, "wind_down", lambda: True)
    deadline = time.monotonic() + WIND_DOWN_LIMIT
    while _spin(executor, errors, until=lambda: time.monotonic() > deadline or wind_down()):
        status = status or 1
    for text in dict.fromkeys(map(_describe, errors[:_ERRORS_SHOWN])):  # slow, so not before the stop
        node.get_logger().fatal(text)
    if side:
        side.stop()
    node.destroy_node()
    rclpy.shutdown()
    for number in (signal.SIGINT, signal.SIGTERM):  # a late one must not change the exit status
        signal.signal(number, signal.SIG_IGN)
    return status


def _spin(executor: SingleThreadedExecutor, errors: list[Exception], until: Callable[[], bool]) -> int:
    try:
        while not until():
            executor.spin_once()
    except SystemExit as request:
        return int(request.code or 0)
    except Exception as error:
        errors.append(error)
        return 2 if isinstance(error, GraspPlannerError) else 1
    return 0


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, GraspPlannerError) else "".join(traceback.format_exception(error))
