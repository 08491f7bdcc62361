"""What a gripper is to the layers above, and each kind of it."""

from grasp_planner.robot.hands.hand import Hand, HandControl, HandError, HandOptions, HandPort, HandReading
from grasp_planner.robot.hands.jaw import Gripper, load_gripper

__all__ = [
    "Gripper",
    "Hand",
    "HandControl",
    "HandError",
    "HandOptions",
    "HandPort",
    "HandReading",
    "load_gripper",
]
