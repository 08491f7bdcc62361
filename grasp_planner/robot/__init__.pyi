from .arm import Arm
from .collision import CollisionModel
from .hands import FingerHand, Gripper, Hand, load_gripper
from .limits import LimitOptions
from .preset_file import load_cell, load_robot
from .presets import RobotPreset

__all__ = [
    "Arm",
    "CollisionModel",
    "FingerHand",
    "Gripper",
    "Hand",
    "LimitOptions",
    "RobotPreset",
    "load_cell",
    "load_gripper",
    "load_robot",
]
