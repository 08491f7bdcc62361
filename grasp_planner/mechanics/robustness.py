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
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array


@dataclass(frozen=True, kw_only=True)
class Uncertainty(Options):
    """Standard deviations of independent noise. Friction and mass are log-normal, so they stay positive."""

    samples: int = option(100, "How many noisy copies of each grasp are tried.", low=1, high=100_000)
    seed: int = option(0, "Seed of the noise.", low=0, high=2**32 - 1)
    position_noise: float = option(
        0.002, "Of the object's position, on each axis.", unit="m", low=0, high=1e3
    )
    rotation_noise: float = option(0.03, "Of its rotation, about each axis.", unit="rad", low=0, high=3.2)
    friction_noise: float = option(0.15, "Of friction and torsion, as a fraction.", low=0, high=1)
    mass_noise: float = option(0.1, "Of the mass, as a fraction.", low=0, high=1)
    center_of_mass_noise: float = option(
        0.002, "Of the centre of mass, on each axis.", unit="m", low=0, high=1e3
    )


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
    for draw in np.random.default_rng(noise.seed).standard_normal((noise.samples, 11)):
        # The object has moved under fingers that have not, so each lands elsewhere on its tangent plane.
        turn = spatial.rotation_from_rotvec(noise.rotation_noise * draw[:3])
        slip = (arms - noise.position_noise * draw[3:6]) @ turn - arms
        slip -= normals * np.einsum("ij,ij->i", slip, normals)[:, None]
        grip = np.exp(noise.friction_noise * draw[6])
        sample = batch.changed(
            points=batch.points + slip, friction=batch.friction * grip, torsion=batch.torsion * grip
        )
        center = load.center_of_mass + noise.center_of_mass_noise * draw[7:10]
        cases = load.mass * np.exp(noise.mass_noise * draw[10]) * per_kilogram + fixed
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
