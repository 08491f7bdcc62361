"""What the clients of MoveIt Servo expect: its units, its pause, and its choice of one kind of command."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from rclpy.node import Node
from std_srvs.srv import SetBool

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.ros.optional import HAS_MOVEIT
from grasp_planner.ros.runtime.parameters import declare_options, is_given

_UNITS_WARNING = (
    "Commands are read as m/s and rad/s. A joystick node written for MoveIt Servo sends -1 to 1, and "
    "then drives the arm 2.5 times too fast. Set command_in_type to unitless for it, or else to speed_units."
)


class CommandType(IntEnum):
    """With the values of `moveit_msgs/ServoCommandType`."""

    JOINT_JOG = 0
    TWIST = 1
    POSE = 2


@dataclass(frozen=True, kw_only=True)
class UnitOptions(Options):
    command_in_type: str = option(
        "speed_units",
        "Whether twists and jogs are in m/s and rad/s, or from −1 to 1 as is MoveIt Servo's default.",
        choices=("speed_units", "unitless"),
    )
    scale_linear: float = option(0.4, "The tool's speed for a unitless 1.", unit="m/s", above=0)
    scale_rotational: float = option(0.8, "Its turning speed for a unitless 1.", unit="rad/s", above=0)
    scale_joint: float = option(0.5, "A joint's speed for a unitless 1.", unit="rad/s", above=0)


class MoveItServo:
    """Every kind of command is taken until `~/switch_command_type` has chosen one."""

    def __init__(self, node: Node, on_pause: Callable[[Any, Any], Any]) -> None:
        self._node, self._options = node, declare_options(node, UnitOptions)
        self._chosen: CommandType | None = None
        self._must_warn = not is_given(node, "command_in_type")

        def pause(request: SetBool.Request, response: SetBool.Response) -> Any:
            self._warn_of_units()
            return on_pause(request, response)

        node.create_service(SetBool, "~/pause_servo", pause)
        if HAS_MOVEIT:
            from moveit_msgs.srv import ServoCommandType

            node.create_service(ServoCommandType, "~/switch_command_type", self._on_switch)

    def accepts(self, kind: CommandType) -> bool:
        return self._chosen in (None, kind)

    def twist(self, given: Sequence[float]) -> Sequence[float]:
        """In m/s and rad/s. Raises `InputError` if a unitless command is beyond ±1."""
        if self._must_warn and 1.0 in map(abs, given[:3]):  # a stick at its stop
            self._warn_of_units()
        return self._scaled(given, [self._options.scale_linear] * 3 + [self._options.scale_rotational] * 3)

    def jog(self, given: Sequence[float]) -> Sequence[float]:
        """In rad/s. It raises as `twist` does."""
        return self._scaled(given, [self._options.scale_joint] * len(given))

    def _scaled(self, given: Sequence[float], scales: list[float]) -> Sequence[float]:
        if self._options.command_in_type != "unitless":
            return given
        if beyond := [number for number in given if abs(number) > 1]:
            raise InputError(f"command_in_type is unitless, so commands must be within ±1, got {beyond[0]}")
        return [number * scale for number, scale in zip(given, scales, strict=True)]

    def _on_switch(self, request: Any, response: Any) -> Any:
        self._warn_of_units()
        response.success = request.command_type in set(CommandType)
        if response.success:
            self._chosen = CommandType(request.command_type)
            self._node.get_logger().info(f"Taking only {self._chosen.name} commands")
        else:
            self._node.get_logger().warning(f"command_type must be 0, 1 or 2, got {request.command_type}")
        return response

    def _warn_of_units(self) -> None:
        if self._must_warn:
            self._must_warn = False
            self._node.get_logger().warning(_UNITS_WARNING)
