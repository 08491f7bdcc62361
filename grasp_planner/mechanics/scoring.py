"""Judge candidate grasps against a load, and rank them."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from grasp_planner.errors import SolverError
from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.closure import solve_epsilons
from grasp_planner.mechanics.contact import Candidate
from grasp_planner.mechanics.equilibrium import max_mass, solve_equilibria, within_limit
from grasp_planner.mechanics.load import Load
from grasp_planner.mechanics.metrics import METRICS
from grasp_planner.mechanics.robustness import estimate_robustness
from grasp_planner.mechanics.score_options import ScoreOptions
from grasp_planner.mechanics.scores import ForceOutcome, Scores, Verdict
from grasp_planner.mechanics.suction import judge_cups
from grasp_planner.mechanics.uncertainty import Uncertainty
from grasp_planner.mechanics.wrench_map import wrench_space_of
from grasp_planner.spatial import Array


def score_grasps(
    candidates: Sequence[Candidate],
    load: Load,
    options: ScoreOptions | None = None,
    uncertainty: Uncertainty | None = None,
) -> list[Verdict]:
    """A verdict on every candidate: the feasible ones first, and the best of them first.

    Contacts are in the object's frame. Raises `InputError`, which names the candidate and contact at fault.
    """
    options = options or ScoreOptions()
    batch = GraspBatch.from_contacts((candidate.contacts for candidate in candidates), options.fidelity)
    return score_batch(batch, load, options, uncertainty).verdicts([c.id for c in candidates])


def score_batch(
    batch: GraspBatch,
    load: Load,
    options: ScoreOptions | None = None,
    uncertainty: Uncertainty | None = None,
    executor: Executor | None = None,
) -> Scores:
    """`score_grasps` on flat arrays. Robustness is estimated when it is asked for or `uncertainty` given."""
    options = options or ScoreOptions()
    limit, center = options.force_limits(batch), load.center_of_mass
    wanted = (options.rank_by, *options.metrics)
    scales = options.torque_scales(batch, load)
    equilibria = solve_equilibria(batch, load.cases(), center, executor=executor)
    force = equilibria.required_force
    epsilon, _ = solve_epsilons(batch, center, scales, options.cone_edges, executor)

    metrics = _shape_metrics(batch, center, scales, options.cone_edges, wanted)
    if uncertainty or options.needs_robustness:
        metrics |= vars(estimate_robustness(batch, load, options, uncertainty, executor=executor))
    with np.errstate(invalid="ignore"):
        ranked = {"margin": np.where(np.isinf(force), -np.inf, limit - force), "epsilon": epsilon, **metrics}
    if "margin" in options.metrics:
        metrics["margin"] = ranked["margin"]

    faults = {
        ForceOutcome.SOLVER_FAILED: np.isnan(force) | (np.isnan(epsilon) & options.require_force_closure),
        ForceOutcome.ESCAPES: np.isinf(force),
        ForceOutcome.TOO_HEAVY: ~within_limit(force, limit),
        ForceOutcome.NO_CLOSURE: (epsilon == 0) & options.require_force_closure,
    }
    outcomes = np.select(list(faults.values()), list(faults), ForceOutcome.HOLDS)
    order = np.lexsort((-epsilon, force, -ranked[options.rank_by], outcomes != ForceOutcome.HOLDS))
    heaviest = max_mass(equilibria, load, limit, executor)
    cups = judge_cups(equilibria, load, limit) if batch.is_cup.any() else None
    return Scores(order, outcomes, equilibria, epsilon, heaviest, metrics, options.max_normal_force, cups)


def _shape_metrics(
    batch: GraspBatch, center: Array, scales: Array, cone_edges: int, wanted: Sequence[str]
) -> dict[str, Array]:
    metrics = {name: np.full(len(batch), np.nan) for name in wanted if name in METRICS}
    for grasp in range(len(batch)) if metrics else ():
        space = wrench_space_of(batch, grasp, center, scales[grasp], cone_edges)
        for name, found in metrics.items():
            with contextlib.suppress(SolverError):
                found[grasp] = METRICS[name](space)
    return metrics
