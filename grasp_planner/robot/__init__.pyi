from .arm import Arm
from .collision import CollisionModel
from .hands import FingerHand, Gripper, Hand, load_gripper
from .limits import LimitOptions
from .presets import RobotPreset, load_robot

__all__ = [
    "Arm",
    "CollisionModel",
    "FingerHand",
    "Gripper",
    "Hand",
    "LimitOptions",
    "RobotPreset",
    "load_gripper",
    "load_robot",
]
