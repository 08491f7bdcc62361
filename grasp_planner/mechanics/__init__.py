"""Whether contacts hold a load, and with how many newtons. See docs/mechanics.md.

Scoring is here. The rest is in `distribution`, `metrics`, `modes` and `planar`, which load more libraries.
"""

from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.closure import has_force_closure, has_form_closure
from grasp_planner.mechanics.compiled import warm_up
from grasp_planner.mechanics.contact import Candidate, Contact
from grasp_planner.mechanics.equilibrium import Equilibria, required_force, solve_equilibria
from grasp_planner.mechanics.load import Load
from grasp_planner.mechanics.robustness import Robustness, estimate_robustness
from grasp_planner.mechanics.score_options import ScoreOptions
from grasp_planner.mechanics.scores import ForceOutcome, Scores, Verdict
from grasp_planner.mechanics.scoring import score_batch, score_grasps
from grasp_planner.mechanics.uncertainty import Uncertainty
from grasp_planner.mechanics.wrench_map import grasp_map, grasp_rank, internal_forces, wrench_space

__all__ = [
    "Candidate",
    "Contact",
    "Equilibria",
    "ForceOutcome",
    "GraspBatch",
    "Load",
    "Robustness",
    "ScoreOptions",
    "Scores",
    "Uncertainty",
    "Verdict",
    "estimate_robustness",
    "grasp_map",
    "grasp_rank",
    "has_force_closure",
    "has_form_closure",
    "internal_forces",
    "required_force",
    "score_batch",
    "score_grasps",
    "solve_equilibria",
    "warm_up",
    "wrench_space",
]
