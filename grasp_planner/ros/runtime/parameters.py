"""ROS parameters made from `Options` classes."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from grasp_planner.errors import InputError, unknown_name
from grasp_planner.options import Options, OptionSpec, specs

OptionsT = TypeVar("OptionsT", bound=Options)


def declare_options(node: Node, options_class: type[OptionsT], **defaults: object) -> OptionsT:
    """Declare a read-only parameter for each option, and return their values."""
    given = {
        spec.name: _declare(node, dataclasses.replace(spec, default=defaults.get(spec.name, spec.default)))
        for spec in specs(options_class)
    }
    try:
        return options_class(**{name: value for name, value in given.items() if value is not None})
    except InputError as error:
        raise InputError(f"{node.get_name()}: parameter {error}") from None


def declare_settable(node: Node, options_class: type[OptionsT], apply: Callable[[OptionsT], None]) -> None:
    """Declare parameters that may change at any time. `apply` gets them now, and after each change."""
    for spec in specs(options_class):
        _declare(node, spec, read_only=False)
    current = declare_options(node, options_class)
    apply(current)

    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal current
        try:
            current = dataclasses.replace(
                current, **{p.name: p.value for p in parameters if p.name in vars(current)}
            )
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        apply(current)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def is_given(node: Node, name: str) -> bool:
    return name in node._parameter_overrides


def warn_of_unknown_parameters(node: Node) -> None:
    """Only a warning, because a file's `/**` section may be meant for another node."""
    declared = list(node.get_parameters_by_prefix(""))
    for name in node._parameter_overrides:
        if name not in declared and not name.startswith("qos_overrides."):
            node.get_logger().warning(f"Not used: {unknown_name('parameter', name, declared)}")


def _declare(node: Node, spec: OptionSpec, read_only: bool = True) -> object:
    if not node.has_parameter(spec.name):
        # Typing is dynamic so that `rate:=500` works, and one number can stand for a list.
        descriptor = ParameterDescriptor(
            description=f"{spec.doc} [{spec.unit}]" if spec.unit else spec.doc,
            additional_constraints=spec.accepted,
            read_only=read_only,
            dynamic_typing=True,
        )
        default = (list(spec.default) or None) if isinstance(spec.default, tuple) else spec.default
        node.declare_parameter(spec.name, default, descriptor)
    return node.get_parameter(spec.name).value
