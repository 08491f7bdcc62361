"""A first look at a robot's description: its arm, what that lacks, and a preset to start from."""

from grasp_planner.robot.checkup.preset import starting_preset
from grasp_planner.robot.checkup.report import Checkup, Choices, check_robot

__all__ = ["Checkup", "Choices", "check_robot", "starting_preset"]
