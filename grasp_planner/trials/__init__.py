"""The planner, the servo and the simulator in one process, with no ROS. The simulator is the judge."""

from grasp_planner.trials.clearing import ClearTrial, run_clearing
from grasp_planner.trials.perception import Perception, depth_views, exact_model, goal_in_bin
from grasp_planner.trials.sample import Sample
from grasp_planner.trials.simulated_cell import SimulatedCell
from grasp_planner.trials.trial import Trial, run_trial

__all__ = [
    "ClearTrial",
    "Perception",
    "Sample",
    "SimulatedCell",
    "Trial",
    "depth_views",
    "exact_model",
    "goal_in_bin",
    "run_clearing",
    "run_trial",
]
