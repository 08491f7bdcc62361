from .arm import Arm
from .collision import CollisionModel
from .hands import Gripper, Hand, load_gripper
from .limits import LimitOptions
from .presets import RobotPreset, load_robot

__all__ = [
    "Arm",
    "CollisionModel",
    "Gripper",
    "Hand",
    "LimitOptions",
    "RobotPreset",
    "load_gripper",
    "load_robot",
]
