"""Grasps from a shape: candidates, their filtering with reasons, and their ranking. See docs/grasping.md."""

from typing import TYPE_CHECKING

from grasp_planner import lazy
from grasp_planner.grasping.options import PlanOptions

if TYPE_CHECKING:
    from grasp_planner.grasping.evaluation import evaluate_grasps
    from grasp_planner.grasping.fingers.fingertips import sample_fingertips
    from grasp_planner.grasping.grasp import Grasp, GraspCheck, GraspPlan, HandPose, Rejection
    from grasp_planner.grasping.planner import plan_grasps

__all__ = [
    "Grasp",
    "GraspCheck",
    "GraspPlan",
    "HandPose",
    "PlanOptions",
    "Rejection",
    "evaluate_grasps",
    "plan_grasps",
    "sample_fingertips",
]

__getattr__ = lazy.exports(
    __name__,
    evaluation=("evaluate_grasps",),
    grasp=("Grasp", "GraspCheck", "GraspPlan", "HandPose", "Rejection"),
    planner=("plan_grasps",),
    **{"fingers.fingertips": ("sample_fingertips",)},
)
