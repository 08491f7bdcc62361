"""What a gripper is to the layers above, and each kind of it."""

from grasp_planner.robot.hands.cup import SuctionCup
from grasp_planner.robot.hands.fingers import FingerHand
from grasp_planner.robot.hands.hand import Hand, HandControl, HandError, HandOptions, HandPort, HandReading
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.robot.hands.kinds import load_gripper

__all__ = [
    "FingerHand",
    "Gripper",
    "Hand",
    "HandControl",
    "HandError",
    "HandOptions",
    "HandPort",
    "HandReading",
    "SuctionCup",
    "load_gripper",
]
