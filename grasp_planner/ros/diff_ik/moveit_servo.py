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
from grasp_planner.ros.runtime.parameters import declare_options

_UNITS_WARNING = (
    "Commands are read as m/s and rad/s. A joystick node written for MoveIt Servo sends -1 to 1: "
    "call switch_command_type first, or set command_in_type to unitless or to speed_units."
)


class CommandType(IntEnum):
    """With the values of `moveit_msgs/ServoCommandType`."""

    JOINT_JOG = 0
    TWIST = 1
    POSE = 2


@dataclass(frozen=True, kw_only=True)
class UnitOptions(Options):
    command_in_type: str = option(
        "auto",
        "In m/s and rad/s, or from −1 to 1. `auto`: the latter after `~/switch_command_type`.",
        choices=("auto", "speed_units", "unitless"),
    )
    pose_target: str = option(
        "auto",
        "What a pose places: the tool point, or `tool_frame`. `auto`: the latter after that service.",
        choices=("auto", "tool", "link"),
    )
    scale_linear: float = option(0.4, "The tool's speed for a unitless 1.", unit="m/s", above=0)
    scale_rotational: float = option(0.8, "Its turning speed for a unitless 1.", unit="rad/s", above=0)
    scale_joint: float = option(0.5, "A joint's speed for a unitless 1.", unit="rad/s", above=0)


class MoveItServo:
    """Every kind of command is taken until `~/switch_command_type` has chosen one.

    Only MoveIt Servo's clients call that, so it also brings in MoveIt's units and its tip link.
    """

    def __init__(self, node: Node, on_pause: Callable[[Any, Any], Any]) -> None:
        self._node, self._options = node, declare_options(node, UnitOptions)
        self._chosen: CommandType | None = None
        self._must_warn = self._options.command_in_type == "auto"

        node.create_service(SetBool, "~/pause_servo", on_pause)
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

    @property
    def targets_the_link(self) -> bool:
        """Whether a pose target is for `tool_frame` itself."""
        return self._is_as_in_moveit(self._options.pose_target, "link")

    def _is_as_in_moveit(self, setting: str, moveits: str) -> bool:
        return setting == moveits or (setting == "auto" and self._chosen is not None)

    def _scaled(self, given: Sequence[float], scales: list[float]) -> Sequence[float]:
        if not self._is_as_in_moveit(self._options.command_in_type, "unitless"):
            return given
        if beyond := [number for number in given if abs(number) > 1]:
            raise InputError(f"command_in_type is unitless, so commands must be within ±1, got {beyond[0]}")
        return [number * scale for number, scale in zip(given, scales, strict=True)]

    def _on_switch(self, request: Any, response: Any) -> Any:
        response.success = request.command_type in set(CommandType)
        if response.success:
            self._chosen, self._must_warn = CommandType(request.command_type), False
            units = (
                "from -1 to 1"
                if self._is_as_in_moveit(self._options.command_in_type, "unitless")
                else "in m/s and rad/s"
            )
            self._node.get_logger().info(f"Taking only {self._chosen.name} commands, with speeds {units}")
        else:
            self._node.get_logger().warning(f"command_type must be 0, 1 or 2, got {request.command_type}")
        return response

    def _warn_of_units(self) -> None:
        if self._must_warn:
            self._must_warn = False
            self._node.get_logger().warning(_UNITS_WARNING)
