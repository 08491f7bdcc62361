"""A suction cup's valve and its part-present signal, commanded and read as a jaw is: by a width."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future

from grasp_planner.errors import InputError
from grasp_planner.robot.hands.cup import Signal, SuctionCup

_DIGITAL_OUTPUT = 1  # SetIO's function
_EPICK_STATUS = {1: True, 2: True, 3: False}  # and 0 is unknown, while it draws the vacuum


class _Interface(NamedTuple):
    module: str
    name: str
    convert: Callable[..., Any]

    def load(self, signal: Signal) -> Any:
        try:
            return getattr(importlib.import_module(self.module), self.name)
        except ImportError:
            package = self.module.partition(".")[0]
            raise InputError(
                f"the cup's {signal.type} at {signal.name} needs the package {package}"
            ) from None


def _pin_state(message: Any, pin: int) -> bool | None:
    return next((bool(each.state) for each in message.digital_in_states if each.pin == pin), None)


def _epick_goal(kind: Any, is_on: bool, pin: int) -> Any:
    goal = kind.Goal()
    goal.command.position = float(is_on)
    return goal


VALVES = {
    "set_bool": _Interface("std_srvs.srv", "SetBool", lambda kind, is_on, pin: kind.Request(data=is_on)),
    "set_io": _Interface(
        "ur_msgs.srv",
        "SetIO",
        lambda kind, is_on, pin: kind.Request(fun=_DIGITAL_OUTPUT, pin=pin, state=float(is_on)),
    ),
    "gripper_command": _Interface("control_msgs.action", "GripperCommand", _epick_goal),
}
SENSORS = {
    "bool": _Interface("std_msgs.msg", "Bool", lambda message, pin: bool(message.data)),
    "io_states": _Interface("ur_msgs.msg", "IOStates", _pin_state),
    "object_detection_status": _Interface(
        "epick_msgs.msg", "ObjectDetectionStatus", lambda message, pin: _EPICK_STATUS.get(message.status)
    ),
}


class VacuumClient:
    """A `HandClient`. Where no sensor says otherwise, a cup holds its part until the valve has vented it."""

    warning = ignores_force = ""

    def __init__(self, node: Node, cup: SuctionCup) -> None:
        self._node, self._cup = node, cup
        self._kind = VALVES[cup.valve.type].load(cup.valve)
        self._is_action = hasattr(self._kind, "Goal")
        name = cup.valve.name
        self._client: Any = (
            ActionClient(node, self._kind, name) if self._is_action else node.create_client(self._kind, name)
        )
        self._is_on = True  # another process may have left it so
        self._has_part: bool | None = None
        self._sent = self._finished = 0
        if sensor := cup.part_present:
            kind = SENSORS[sensor.type].load(sensor)
            self._sensor = node.create_subscription(
                kind, sensor.name, self._on_sensor, qos_profile_sensor_data
            )

    def absence(self) -> str:
        valve, sensor, client = self._cup.valve, self._cup.part_present, self._client
        if not (client.server_is_ready() if self._is_action else client.service_is_ready()):
            return f"no {valve.type} server at {valve.name}"
        if sensor and not self._sensor.get_publisher_count():
            return f"no {sensor.type} publisher on {sensor.name}"
        return ""

    @property
    def is_busy(self) -> bool:
        """A command that the driver refused never ends, so that the wait for it fails."""
        return self._finished < self._sent

    def width(self, positions: Mapping[str, float]) -> float:
        is_known = self._has_part is not None and self._sensor.get_publisher_count()
        return self._cup.max_opening * bool(self._has_part if is_known else self._is_on)

    def command(self, width: float, force: float) -> None:
        """Safe from any thread: the node's own thread does the sending."""
        self._sent += 1
        assert self._node.executor is not None
        self._node.executor.create_task(self._switch, width <= 0, self._sent)

    def _switch(self, is_on: bool, number: int) -> None:
        valve = self._cup.valve

        def finish(reply: Future) -> None:
            # An action may stay open for as long as it draws, or abort on a part, so accepting it is enough.
            if not (reply.result().accepted if self._is_action else reply.result().success):
                self._node.get_logger().error(f"{valve.name} refused to switch the vacuum")
            elif number > self._finished:
                self._is_on, self._finished = is_on, number

        request = VALVES[valve.type].convert(self._kind, is_on, valve.pin)
        send = self._client.send_goal_async if self._is_action else self._client.call_async
        send(request).add_done_callback(finish)

    def _on_sensor(self, message: Any) -> None:
        """A status that says nothing, as while the vacuum rises, leaves the last that did."""
        sensor = self._cup.part_present
        if sensor and (has_part := SENSORS[sensor.type].convert(message, sensor.pin)) is not None:
            self._has_part = has_part
