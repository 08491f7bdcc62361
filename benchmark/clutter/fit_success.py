"""Holds a hand's `robustness` against the attempts that whole_arm.py logged, and fits its model again.

./run python benchmark/clutter/fit_success.py jaw|cup LOG

Fit on a log that was made with --tuning, and report on one that was not.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from grasp_planner.grasping.jaw import success_model as jaw
from grasp_planner.grasping.suction import success_model as cup

STIFFNESS = 1.0  # holds a weight near its last value where few attempts met its hazard

model = {"jaw": jaw, "cup": cup}[sys.argv[1]].MODEL
rows = [row for row in map(json.loads, Path(sys.argv[2]).read_text().splitlines()) if row["hazards"]]
promised, placed = (np.array([row[key] for row in rows], float) for key in ("robustness", "placed"))
for fifth in np.array_split(np.argsort(promised), 5):
    print(f"{len(fifth)} attempts: promised {promised[fifth].mean():.0%}, placed {placed[fifth].mean():.0%}")

hazards = np.array([[1, *(-row["hazards"][name] for name in model.weights)] for row in rows])
last = np.array([model.safe_odds, *model.weights.values(), model.load_exponent])
bears = np.minimum(promised / expit(hazards @ last[:-1]), 1) ** (1 / model.load_exponent)


def cost(weights):
    chances = (expit(hazards @ weights[:-1]) * bears ** weights[-1]).clip(1e-6, 1 - 1e-6)
    surprise = -np.log(np.where(placed, chances, 1 - chances)).sum()
    return surprise + STIFFNESS * np.sum(np.log(weights / last)[1:] ** 2)


fitted = minimize(cost, last, bounds=[(0.1, None)] * len(last)).x.round(1).tolist()
print(dict(zip(["safe_odds", *model.weights, "load_exponent"], fitted, strict=True)))
