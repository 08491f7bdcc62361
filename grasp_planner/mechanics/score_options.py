"""The choices that scoring offers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.contact import MAX_LENGTH
from grasp_planner.mechanics.load import Load
from grasp_planner.mechanics.metrics import METRICS
from grasp_planner.mechanics.models import FIDELITIES, MAX_CONE_EDGES
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

ATMOSPHERE = 101_325.0  # Pa
VACUUM_RANGE: dict[str, Any] = {"low": 1000.0, "high": ATMOSPHERE}  # a smaller one was given in kPa or bar
ROBUST_METRICS = ("hold_probability", "mean_epsilon")
RANKINGS = ("margin", "epsilon", *METRICS, *ROBUST_METRICS)


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    """The limits that make a grasp feasible, and the metrics that rank it."""

    max_normal_force: float = option(math.inf, "The most that each contact can press.", unit="N", above=0)
    max_vacuum: float = option(
        ATMOSPHERE,
        "The most that suction cups can draw, below the air's pressure.",
        unit="Pa",
        **VACUUM_RANGE,
    )
    require_force_closure: bool = option(False, "Whether a grasp without force closure is infeasible.")
    torque_scale: float | None = option(
        None,
        "The length that divides torques in the metrics. Unset: the object's radius, or else each grasp's "
        "largest lever arm.",
        unit="m",
        low=1e-9,
        high=MAX_LENGTH,
    )
    cone_edges: int = option(
        8, "Edges of each cone in the metrics. Forces use the exact cones.", low=3, high=MAX_CONE_EDGES
    )
    fidelity: str = option(
        "medium", "For contacts that name no model: frictionless, frictional or soft.", choices=FIDELITIES
    )
    rank_by: str = option("margin", "The metric that orders the feasible grasps.", choices=RANKINGS)
    metrics: tuple[str, ...] = option((), "Further metrics to report.", choices=RANKINGS)

    @property
    def needs_robustness(self) -> bool:
        """Whether a metric that is asked for needs noisy samples."""
        return any(name in ROBUST_METRICS for name in (self.rank_by, *self.metrics))

    def force_limits(self, batch: GraspBatch) -> Array:
        """N for each grasp: `max_normal_force`, or what `max_vacuum` gives its largest cup, if less."""
        areas = batch.cup_areas
        return np.minimum(self.max_normal_force, np.where(areas > 0, self.max_vacuum * areas, np.inf))

    def torque_scales(self, batch: GraspBatch, load: Load) -> Array:
        """The torque scale of each grasp, in m."""
        scale = self.torque_scale or load.radius
        return batch.lever_arms(load.center_of_mass) if scale is None else np.full(len(batch), scale)
