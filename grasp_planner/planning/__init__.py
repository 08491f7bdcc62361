"""Paths of the joints round obstacles, and their timing."""

from grasp_planner.planning.options import MotionOptions
from grasp_planner.planning.planner import MotionPlanner, MotionResult

__all__ = ["MotionOptions", "MotionPlanner", "MotionResult"]
