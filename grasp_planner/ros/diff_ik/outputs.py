"""diff_ik's one way out to the arm, through whichever of its controllers is active."""

from collections.abc import Sequence

from rclpy.node import Node
from std_msgs.msg import String

from grasp_planner.motion import JointCommand, Reason, Servo
from grasp_planner.robot.controllers import ACTIVE, ControllerRoute, split_joints
from grasp_planner.ros.clients.controller_manager import HANDOVER_TOPIC, WATCHDOG, ControllerWatch
from grasp_planner.ros.diff_ik.controller_action import ControllerAction
from grasp_planner.ros.diff_ik.messages import COMMAND_TYPES, command_messages
from grasp_planner.ros.diff_ik.setup import ControllerOptions
from grasp_planner.ros.runtime.safety_clock import SafetyClock

_BEAT_PERIOD = 0.04  # s


class ServoOutputs:
    """`absence` says why commands would not reach a controller, or is "" if they would."""

    def __init__(
        self, node: Node, routes: Sequence[ControllerRoute], choice: ControllerOptions, clock: SafetyClock
    ) -> None:
        manager = choice.controller_manager
        routes = [route._replace(topic=node.resolve_topic_name(route.topic)) for route in routes]
        self._node, self._clock, self._watch = node, clock, ControllerWatch(node, routes, manager)
        self._axes, self._parts = choice.axes(), list[list[int]]()
        others = [
            ControllerRoute(routes[0].output, node.resolve_topic_name(axis.topic)) for axis in self._axes
        ]
        self._axis_watches = [ControllerWatch(node, [route], manager) for route in others]
        self._axis_routes = others
        # All are made now, since a new publisher's first messages may be lost.
        self._publishers = {
            r: node.create_publisher(COMMAND_TYPES[r.output], r.topic, 10) for r in routes + others
        }
        self._actions: dict[ControllerRoute, ControllerAction] = {}
        self._beats = node.create_publisher(String, HANDOVER_TOPIC, 10)
        self._beat_at: float | None = None
        self.route = self._wanted = routes[0]
        self.absence = _unheard(self._watch)

    @property
    def is_switching(self) -> bool:
        """Another controller is active, and `review` will go over to it once the servo is silent."""
        return self._wanted != self.route

    def send(self, servo: Servo, command: JointCommand, now: float) -> None:
        messages = command_messages(servo, command, self._clock.to_stamp(now), self._parts)
        if not servo.is_stalled(self._clock.now()):  # the watchdog may have stopped the arm meanwhile
            for route, message in zip([self.route, *self._axis_routes], messages, strict=True):
                self._publishers[route].publish(message)

    def beat(self, now: float) -> None:
        """While a controller runs a goal by itself, tell the watchdog that this node still watches it."""
        action = self._actions.get(self.route)
        if action and action.is_running:
            if self._beat_at is None or not 0 <= now - self._beat_at < _BEAT_PERIOD:
                self._beat_at = now
                self._beats.publish(String(data=self.route.action))
        elif self._beat_at is not None:
            self._beat_at = None
            self._beats.publish(String())

    def review(self, servo: Servo | None) -> None:
        self._wanted = self._watch.poll()
        if self.is_switching and (servo is None or servo.is_silent):
            self.route = self._wanted
            self._node.get_logger().info(f"Sending {self.route.output} commands to {self.route.topic}")
        route = self.route
        for watch in self._axis_watches:
            watch.poll()
        # Two controllers that each ran a whole trajectory would not wait for each other.
        if route.action and route not in self._actions and not self._axes:
            self._actions[route] = ControllerAction(self._node, route.action, self._clock)
        if servo:
            self.connect(servo)
        absences = map(_absence, [self._watch, *self._axis_watches], [route, *self._axis_routes])
        self.absence = next(filter(None, absences), "") or self._unready()
        if servo and self._axes:  # with one of them missing, the other would leave the path
            servo.hold(Reason.NO_SUBSCRIBER, bool(self.absence), self.absence)

    def connect(self, servo: Servo) -> None:
        """Raises `InputError` if its arm lacks a joint of the axis controllers."""
        self._parts = split_joints(servo.arm.joint_names, self._axes)
        if servo.options.output != self.route.output:
            servo.set_output(self.route.output)
        servo.has_watchdog = WATCHDOG in self._watch.listeners(self.route)
        action, servo.controller = self._actions.get(self.route), None
        if action and action.client.server_is_ready():
            action.joint_names, servo.controller = servo.arm.joint_names, action

    def _unready(self) -> str:
        route, watch = self.route, self._watch
        if watch.is_unanswered and len(watch.routes) > 1:
            return f"{watch.manager.service_name} has not said which controller is active"
        is_offered = route in self._actions and self._node.count_services(f"{route.action}/_action/send_goal")
        if is_offered and not self._actions[route].client.server_is_ready():
            return f"{route.action} is not connected yet"
        return ""


def _absence(watch: ControllerWatch, route: ControllerRoute) -> str:
    if not watch.is_heard(route):
        return _unheard(watch)
    if (states := watch.states).get(route.controller, ACTIVE) != ACTIVE:
        return ", ".join(
            f"{name} is {states[name]}" for r in watch.routes if (name := r.controller) in states
        )
    return ""


def _unheard(watch: ControllerWatch) -> str:
    return f"no controller listens on {' or '.join(route.topic for route in watch.routes)}"
