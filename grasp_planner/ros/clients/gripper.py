"""A gripper, commanded by width and force: through either standard action, or the Franka Hand's own."""

import importlib.util
from collections.abc import Mapping
from typing import Any

from control_msgs.action import GripperCommand, ParallelGripperCommand
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionClient
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future

from grasp_planner.robot import Gripper

_SEARCH_PERIOD = 0.2  # s
_UNANSWERED = 1.0  # s after which a goal is sent again. The first over a new connection can be lost.


class GripperClient:
    """A `HandClient`."""

    def __init__(self, node: Node, gripper: Gripper) -> None:
        self._node, self._gripper = node, gripper
        self._is_parallel = gripper.action_type == "parallel_gripper_command"
        self._name = node.resolve_topic_name(gripper.action)
        self._client: Any = None
        self._franka = None if self._is_parallel else _FrankaHand(node, gripper)
        self._sent = self._finished = 0
        self.ignores_force = ""
        self._settings = node.create_client(GetParameters, f"{self._name.rpartition('/')[0]}/get_parameters")
        self._answer: Future | None = None
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._search = node.create_timer(_SEARCH_PERIOD, self._connect, clock=steady)
        self._reminder = node.create_timer(_UNANSWERED, self._repeat, clock=steady, autostart=False)
        self._last = 0.0, 0.0, 0  # the width, the force and the number of the command

    def absence(self) -> str:
        is_ready = (
            self._client and self._client.server_is_ready() and (self._answer is None or self._answer.done())
        )
        is_ready = is_ready and not (self._franka and self._franka.is_connecting())
        return (
            "" if is_ready else f"no action server at {self._gripper.action}, for {self._gripper.action_type}"
        )

    def _connect(self) -> None:
        """A driver may serve either action under one name, by how it is launched. The graph says which."""
        kinds = dict(self._node.get_service_names_and_types()).get(f"{self._name}/_action/send_goal")
        has_settings = self._node.count_services(self._settings.service_name)
        if not kinds or (has_settings and not self._settings.service_is_ready()):
            return
        self._search.cancel()
        was_parallel, self._is_parallel = self._is_parallel, "ParallelGripperCommand" in kinds[0]
        self._action = ParallelGripperCommand if self._is_parallel else GripperCommand
        self._client = ActionClient(self._node, self._action, self._name)
        if was_parallel and not self._is_parallel:
            self.ignores_force = f"{self._name} is a GripperCommand, whose controller sends only positions"
        elif self._is_parallel and has_settings:
            self._answer = self._settings.call_async(GetParameters.Request(names=["max_effort_interface"]))
            self._answer.add_done_callback(self._on_settings)

    def _on_settings(self, answer: Future) -> None:
        if any(
            each.type == ParameterType.PARAMETER_STRING and not each.string_value
            for each in answer.result().values
        ):
            self.ignores_force = f"set max_effort_interface in the controller of {self._name}"

    def width(self, positions: Mapping[str, float]) -> float:
        return self._gripper.width(positions[self._gripper.joint])

    @property
    def warning(self) -> str:
        """Why the hand may let go, or "" if there is no reason."""
        return self._franka.warning if self._franka else ""

    @property
    def is_busy(self) -> bool:
        """Whether the last command has yet to end, in whatever way."""
        return self._finished < self._sent

    def command(self, width: float, force: float) -> None:
        """Safe from any thread: the node's own thread does the sending."""
        self._sent += 1
        assert self._node.executor is not None
        self._node.executor.create_task(self._carry_out, width, force, self._sent)

    def _carry_out(self, width: float, force: float, number: int) -> None:
        def finish(_: object) -> None:
            self._finished = max(self._finished, number)

        def follow(reply: Future) -> None:
            if number == self._sent:
                self._reminder.cancel()
            if reply.result().accepted:
                reply.result().get_result_async().add_done_callback(finish)
            else:
                finish(reply)

        if number < self._sent:  # rclpy runs waiting tasks newest first
            return
        if self.warning:
            self._node.get_logger().warning(self.warning, once=True)
        self._last = width, force, number
        self._reminder.reset()
        sender = self._franka.send if self._franka and self._franka.is_ready() else self._send
        sender(width, force).add_done_callback(follow)

    def _repeat(self) -> None:
        """Once only, so that a driver which comes back much later gets no stale command."""
        self._carry_out(*self._last)
        self._reminder.cancel()

    def _send(self, width: float, force: float) -> Any:
        goal, position = self._action.Goal(), self._gripper.joint_position(width)
        effort = self._gripper.effort(force)
        if self._is_parallel:
            goal.command.name = [self._gripper.joint]
            goal.command.position, goal.command.effort = [position], [effort]
        else:
            goal.command.position, goal.command.max_effort = position, effort
        return self._client.send_goal_async(goal)


class _FrankaHand:
    """Its driver serves `grasp` and `move` beside the standard action.

    The hand stops squeezing unless a grasp ends near its given width. Only `grasp` can widen that tolerance.
    """

    def __init__(self, node: Node, gripper: Gripper) -> None:
        self._node, self._gripper = node, gripper
        self._prefix = node.resolve_topic_name(gripper.action).rpartition("/")[0]
        self._clients: dict[str, ActionClient] = {}
        # It comes with that driver, and others have no need of it.
        if importlib.util.find_spec("franka_msgs"):
            self._types = importlib.import_module("franka_msgs.action")
            for name, kind in (("grasp", self._types.Grasp), ("move", self._types.Move)):
                self._clients[name] = ActionClient(node, kind, f"{self._prefix}/{name}")

    @property
    def warning(self) -> str:
        if self._clients or not self._is_offered():
            return ""
        return (
            f"{self._prefix}/grasp needs franka_msgs; install that here, or set the driver's "
            f"default_grasp_epsilon.outer to {self._gripper.max_opening:g}, or else the hand will let go"
        )

    def is_ready(self) -> bool:
        return bool(self._clients) and all(client.server_is_ready() for client in self._clients.values())

    def is_connecting(self) -> bool:
        return bool(self._clients) and self._is_offered() and not self.is_ready()

    def send(self, width: float, force: float) -> Any:
        gripper = self._gripper
        if width > 0:
            goal = self._types.Move.Goal(width=float(min(width, gripper.max_opening)), speed=gripper.speed)
            return self._clients["move"].send_goal_async(goal)
        goal = self._types.Grasp.Goal(speed=gripper.speed, force=gripper.effort(force))
        goal.epsilon.inner = goal.epsilon.outer = gripper.max_opening
        return self._clients["grasp"].send_goal_async(goal)

    def _is_offered(self) -> bool:
        return all(
            self._node.count_services(f"{self._prefix}/{n}/_action/send_goal") for n in ("grasp", "move")
        )
