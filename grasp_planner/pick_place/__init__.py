"""Picking and placing: planning, and apart from it, execution. See docs/pick_place.md."""

from grasp_planner.pick_place.context import Score, Services
from grasp_planner.pick_place.execution.executor import Executor, Hooks
from grasp_planner.pick_place.execution.ports import ArmPort, ArmReading, LocalWorld, MotionEnd, Ports
from grasp_planner.pick_place.goal import (
    CloseHand,
    MoveTo,
    OpenHand,
    PalletPattern,
    Pick,
    PickGoal,
    Place,
    Straight,
)
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Attempt, Fault, Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.plan import CellState, Follow, Grip, Plan, Release, Site
from grasp_planner.pick_place.planner import PickPlanner

__all__ = [
    "ArmPort",
    "ArmReading",
    "Attempt",
    "CellState",
    "CloseHand",
    "Executor",
    "Fault",
    "Follow",
    "Grip",
    "Hooks",
    "LocalWorld",
    "MotionEnd",
    "MoveTo",
    "OpenHand",
    "Outcome",
    "PalletPattern",
    "Pick",
    "PickGoal",
    "PickOptions",
    "PickPlanner",
    "PickResult",
    "Place",
    "Plan",
    "Ports",
    "Progress",
    "Release",
    "Score",
    "Services",
    "Site",
    "Stop",
    "Straight",
]
