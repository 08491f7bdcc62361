"""Arms, grippers and presets. Names load on first use, so that a gripper's sizes do not cost Pinocchio."""

from typing import TYPE_CHECKING

from grasp_planner import lazy

if TYPE_CHECKING:
    from grasp_planner.robot.arm import Arm
    from grasp_planner.robot.collision import CollisionModel
    from grasp_planner.robot.hands import Gripper, Hand, load_gripper
    from grasp_planner.robot.limits import LimitOptions
    from grasp_planner.robot.presets import RobotPreset, load_robot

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

__getattr__ = lazy.exports(
    __name__,
    arm=("Arm",),
    collision=("CollisionModel",),
    hands=("Gripper", "Hand", "load_gripper"),
    limits=("LimitOptions",),
    presets=("RobotPreset", "load_robot"),
)
