"""The simulated position controller of a hand with fingers. The last good command stays in force."""

from typing import Any

import numpy as np
from rclpy.node import Node

from grasp_planner.robot.hands import FingerHand
from grasp_planner.ros.clients.fingers import COMMAND_MESSAGES
from grasp_planner.sim import Simulator


class SimFingerServer:
    def __init__(self, node: Node, sim: Simulator, hand: FingerHand) -> None:
        self._sim, self._driver = sim, hand.driver
        node.create_subscription(
            COMMAND_MESSAGES[hand.driver.command_type], hand.driver.command_topic, self._obey, 1
        )

    def update(self) -> None:
        """It has no goals to report on."""

    def end_goal(self) -> None:
        """Nor any to end."""

    def _obey(self, message: Any) -> None:
        positions = message.position if self._driver.command_type == "joint_state" else message.data
        self._sim.command_gripper(np.array(positions) - self._driver.position_offset)
