"""How likely a grasp is to hold when the object is not quite as described."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from grasp_planner import spatial
from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.closure import solve_epsilons
from grasp_planner.mechanics.equilibrium import solve_equilibria, within_limit
from grasp_planner.mechanics.load import Load
from grasp_planner.mechanics.score_options import ScoreOptions
from grasp_planner.mechanics.uncertainty import Uncertainty
from grasp_planner.spatial import Array


@dataclass(frozen=True)
class Robustness:
    """A value for each grasp of a batch."""

    hold_probability: Array
    """The fraction of samples in which each grasp is feasible. NaN where every solver broke down on one."""
    mean_epsilon: Array | None


def estimate_robustness(
    batch: GraspBatch,
    load: Load,
    options: ScoreOptions | None = None,
    uncertainty: Uncertainty | None = None,
    *,
    with_epsilon: bool = True,
    executor: Executor | None = None,
) -> Robustness:
    """Every grasp meets the same noisy objects, so that its answer does not depend on the others.

    Epsilon is most of the cost; `with_epsilon=False` skips it unless force closure is required.
    """
    options, noise = options or ScoreOptions(), uncertainty or Uncertainty()
    limit = options.force_limits(batch)
    decide_at = limit[0] if (limit == limit[0]).all() else None
    per_kilogram, fixed = load.case_parts()
    scales = options.torque_scales(batch, load)
    normals = batch.at_points(batch.normals)
    arms = batch.points - load.center_of_mass
    held, epsilon_sum = np.zeros(len(batch)), np.zeros(len(batch))
    for rotation, shift, grip, center_shift, heft in zip(*noise.draw(noise.samples), strict=True):
        # The object has moved under fingers that have not, so each lands elsewhere on its tangent plane.
        turn = spatial.rotation_from_rotvec(rotation)
        slip = (arms - noise.position_noise * shift) @ turn - arms
        slip -= normals * np.einsum("ij,ij->i", slip, normals)[:, None]
        sample = batch.changed(
            points=batch.points + slip, friction=batch.friction * grip, torsion=batch.torsion * grip
        )
        center = load.center_of_mass + center_shift
        cases = load.mass * heft * per_kilogram + fixed
        cases = (cases.reshape(-1, 3) @ turn).reshape(-1, 6)

        force = solve_equilibria(sample, cases, center, decide_at=decide_at, executor=executor).required_force
        holds = within_limit(force, limit)
        if with_epsilon or options.require_force_closure:
            epsilon, _ = solve_epsilons(sample, center, scales, options.cone_edges, executor)
            epsilon_sum += epsilon
            if options.require_force_closure:
                holds &= epsilon > 0
        held += np.where(np.isnan(force), np.nan, holds)
    return Robustness(held / noise.samples, epsilon_sum / noise.samples if with_epsilon else None)
