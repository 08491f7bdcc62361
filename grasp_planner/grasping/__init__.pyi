from .evaluation import evaluate_grasps
from .fingers.fingertips import sample_fingertips
from .grasp import Grasp, GraspCheck, GraspPlan, HandPose, Rejection
from .options import PlanOptions
from .planner import plan_grasps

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
