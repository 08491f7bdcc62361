"""Picking and placing: planning, and apart from it, execution. See docs/pick_place.md."""

from grasp_planner.pick_place.cell import Cell, Reading
from grasp_planner.pick_place.cell_executor import PickExecutor
from grasp_planner.pick_place.context import Score, Services
from grasp_planner.pick_place.execution.executor import Executor, Hooks
from grasp_planner.pick_place.execution.ports import ArmPort, Interrupted, LocalWorld, Ports
from grasp_planner.pick_place.goal import MoveTo, Pick, PickGoal, Place, Straight
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.plan import Follow, Grip, PickPlan, Plan, Release, Track
from grasp_planner.pick_place.planner import PickPlanner

__all__ = [
    "ArmPort",
    "Cell",
    "Executor",
    "Follow",
    "Grip",
    "Hooks",
    "Interrupted",
    "LocalWorld",
    "MoveTo",
    "Outcome",
    "Pick",
    "PickExecutor",
    "PickGoal",
    "PickOptions",
    "PickPlan",
    "PickPlanner",
    "PickResult",
    "Place",
    "Plan",
    "Ports",
    "Progress",
    "Reading",
    "Release",
    "Score",
    "Services",
    "Stop",
    "Straight",
    "Track",
]
