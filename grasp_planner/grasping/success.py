"""The chance that a grasp on a seen object lifts it: a logistic model of named hazards.

`benchmark/clutter/fit_success.py` fits each hand's weights to attempts in the simulator.
"""

from collections.abc import Mapping
from typing import NamedTuple

from scipy.special import expit

from grasp_planner.spatial import Array


class SuccessModel(NamedTuple):
    safe_odds: float
    """The log-odds with no hazard."""
    weights: Mapping[str, float]
    """The log-odds that each hazard costs, when it is 1."""
    load_exponent: float = 1.0
    """Of the chance that the grasp bears the weight. Above 1, a heavy object is also often pinned or long."""

    def chances(self, hazards: Array) -> Array:
        """`hazards` has a column for each weight."""
        return expit(self.safe_odds - hazards @ list(self.weights.values()))
