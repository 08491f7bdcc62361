"""The simulated cup's valve and part-present signal, in the forms that its file names."""

from typing import Any

from rclpy.action import ActionServer
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node

from grasp_planner.robot.hands import SuctionCup
from grasp_planner.ros.clients.vacuum import SENSORS, VALVES
from grasp_planner.sim import Simulator

_SENSOR_PERIOD = 0.02  # s


class SimVacuumServer:
    def __init__(self, node: Node, sim: Simulator, cup: SuctionCup) -> None:
        self._sim, self._cup, self._told_at = sim, cup, 0.0
        self._kind = VALVES[cup.valve.type].load(cup.valve)
        if hasattr(self._kind, "Goal"):
            self._server = ActionServer(node, self._kind, cup.valve.name, self._on_goal)
        else:
            node.create_service(self._kind, cup.valve.name, self._on_request)
        if sensor := cup.part_present:
            self._reading = SENSORS[sensor.type].load(sensor)
            self._publisher = node.create_publisher(self._reading, sensor.name, 10)

    def update(self) -> None:
        sensor = self._cup.part_present
        if sensor is None or abs(self._sim.time - self._told_at) < _SENSOR_PERIOD:
            return
        self._told_at = self._sim.time
        has_part = self._sim.gripper_width > 0
        message = self._reading()
        if sensor.type == "io_states":
            from ur_msgs.msg import Digital

            message.digital_in_states = [Digital(pin=sensor.pin, state=has_part)]
        elif sensor.type == "bool":
            message.data = has_part
        else:
            message.status = (
                message.OBJECT_DETECTED_AT_MAX_PRESSURE if has_part else message.NO_OBJECT_DETECTED
            )
        self._publisher.publish(message)

    def end_goal(self) -> None:
        """Every command ends at once."""

    def _on_request(self, request: Any, response: Any) -> Any:
        valve = self._cup.valve
        for is_on in (True, False):  # any other request is for another pin, where nothing is wired
            if request == VALVES[valve.type].convert(self._kind, is_on, valve.pin):
                self._switch(is_on)
        response.success = True
        return response

    def _on_goal(self, goal: ServerGoalHandle) -> Any:
        self._switch(goal.request.command.position > 0.5)
        goal.succeed()
        return self._kind.Result(position=goal.request.command.position, reached_goal=True)

    def _switch(self, is_on: bool) -> None:
        self._sim.command_gripper(0.0 if is_on else self._cup.max_opening)
