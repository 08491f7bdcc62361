"""The driver of each kind of hand, behind one interface."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from rclpy.node import Node

from grasp_planner.robot import Hand
from grasp_planner.ros.clients.fingers import FingerClient
from grasp_planner.ros.clients.gripper import GripperClient
from grasp_planner.ros.clients.vacuum import VacuumClient


class HandClient(Protocol):
    ignores_force: str
    """Why the driver would grip with a force of its own, or "" if nothing says so."""

    def absence(self) -> str:
        """Which part of the driver cannot be found, or "" if all is there."""

    @property
    def warning(self) -> str:
        """Why the hand may let go, or "" if there is no reason."""

    @property
    def is_busy(self) -> bool: ...

    def width(self, positions: Mapping[str, float]) -> float:
        """As `HandPort.read` gives it. `positions` has those of the hand's `joints`."""

    def command(self, width: Any, force: float) -> None: ...


CLIENTS: dict[str, Callable[[Node, Any], HandClient]] = {
    "parallel_jaw": GripperClient,
    "suction_cup": VacuumClient,
    "fingers": FingerClient,
}


def connect(node: Node, hand: Hand) -> HandClient:
    return CLIENTS[hand.kind](node, hand)
