"""Which of an arm's controllers takes commands, by the controller manager's word and by the graph."""

from collections.abc import Sequence

from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers
from rclpy.node import Node
from rclpy.task import Future

from grasp_planner.robot.controllers import ControllerRoute, choose_route

WATCHDOG = "command_watchdog"
HANDOVER_TOPIC = f"{WATCHDOG}/_handover"  # the action that runs a goal of diff_ik's, or "" once none does
_PATIENCE = 10  # polls to wait for an answer, before asking again


class ControllerWatch:
    """`controllers` is None until a controller manager has answered."""

    def __init__(self, node: Node, routes: Sequence[ControllerRoute], manager: str) -> None:
        self._node, self.routes = node, routes
        self.manager = node.create_client(ListControllers, f"{manager}/list_controllers")
        self.controllers: list[ControllerState] | None = None
        self._asked: Future | None = None
        self._waited = 0

    @property
    def states(self) -> dict[str, str]:
        return {controller.name: controller.state for controller in self.controllers or ()}

    @property
    def is_unanswered(self) -> bool:
        return self.controllers is None and self._asked is not None

    def poll(self) -> ControllerRoute:
        """Ask again, and return the route by the last answer."""
        self._waited += 1
        if self._asked and not self._asked.done() and self._waited > _PATIENCE:
            self.manager.remove_pending_request(self._asked)
            self._asked = None
        if (self._asked is None or self._asked.done()) and self.manager.service_is_ready():
            self._asked, self._waited = self.manager.call_async(ListControllers.Request()), 0
            self._asked.add_done_callback(self._on_answer)
        return choose_route(
            self.routes, self.states, [route for route in self.routes if self.is_heard(route)]
        )

    def is_heard(self, route: ControllerRoute) -> bool:
        return any(not name.startswith(WATCHDOG) for name in self.listeners(route))

    def listeners(self, route: ControllerRoute) -> list[str]:
        """The nodes that take the route's kind of message on its topic."""
        kind = "JointTrajectory" if route.output == "trajectory" else "Float64MultiArray"
        found = self._node.get_subscriptions_info_by_topic(self._node.resolve_topic_name(route.topic))
        return [each.node_name for each in found if each.topic_type.endswith(kind)]

    def _on_answer(self, done: Future) -> None:
        """A gripper's driver may run a second manager of the same name, which knows nothing of the arm."""
        listed, ours = list(done.result().controller), {route.controller for route in self.routes}
        if any(controller.name in ours for controller in listed) or not ours & self.states.keys():
            self.controllers = listed
