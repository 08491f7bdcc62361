"""The force that each hand needs, the chance that its pick succeeds, and the finished grasps."""

import functools

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import ndtri

from grasp_planner import mechanics, spatial
from grasp_planner.grasping.candidates import Fits, Fitter
from grasp_planner.grasping.grasp import Grasp, Rejection
from grasp_planner.mechanics.equilibrium import within_limit
from grasp_planner.spatial import Array

_CENTER_NOISE, _CLOUD_CENTER_NOISE = 0.002, 0.008  # m; a hull's centroid is a rough guess
_NOISES = 11  # 3 of rotation, 3 of position, friction, 3 of the centre of mass, and mass


def required_forces(fitter: Fitter, fits: Fits) -> Array:
    """N: infinite where no force holds, and NaN where the solver broke down."""
    return _solve(fitter, fits).required_force if len(fits.frames) else np.empty(0)


def force_rejection(force: float, max_force: float) -> Rejection | None:
    if force <= max_force:
        return None
    if np.isnan(force):
        return Rejection.SOLVER_FAILED
    return Rejection.SLIPS if np.isinf(force) else Rejection.TOO_HEAVY


def finish(fitter: Fitter, fits: Fits) -> list[Grasp]:
    """Quality is robustness, less a part of one trial's worth for the cost, which so only breaks ties."""
    if not len(fits.costs):
        return []
    space, held, robustness = fitter.space, _solve(fitter, fits), chances(fitter, fits)
    trials, tie_break = space.options.trials, np.exp(-np.round(fits.costs, 6) / 2)
    quality = (robustness * trials + tie_break) / (trials + 1)
    batch = held.batch.changed(points=held.batch.points + space.p_OL)
    wrenches = held.contact_wrenches.reshape(len(fits.costs), -1, 6)
    return [
        Grasp(
            X_OG=spatial.pose(space.p_OL) @ fits.frames[i],
            width=float(fits.widths[i]),
            opening=float(fits.openings[i]),
            contacts=batch.contacts(i),
            contact_wrenches=wrenches[i],
            required_force=float(held.required_force[i]),
            robustness=float(robustness[i]),
            quality=float(quality[i]),
        )
        for i in range(len(fits.costs))
    ]


def chances(fitter: Fitter, fits: Fits) -> Array:
    """For each hand, the fraction of noisy objects that it reaches, grips, and holds at full force.

    Every hand meets the same errors in its own frame, so that chance favours none of them.
    """
    space, options, load = fitter.space, fitter.space.options, fitter.space.load
    center_noise = options.center_of_mass_noise
    if center_noise is None:
        center_noise = _CLOUD_CENTER_NOISE if space.is_cloud else _CENTER_NOISE
    turn, shift, grip, offset, heft = np.hsplit(_draws(options.trials, options.seed), [3, 6, 7, 10])
    hand, trial = np.divmod(np.arange(len(fits.frames) * options.trials), options.trials)
    sent = fits.take(hand)
    R_LG = sent.frames[:, :3, :3]
    # The object turns about its centre of mass, which displaces a hand that is far from there.
    arms = np.einsum("nij,ni->nj", R_LG, sent.frames[:, :3, 3] - load.center_of_mass) ** 2
    deviations = np.sqrt(
        options.position_noise**2 + options.rotation_noise**2 * (arms.sum(axis=1)[:, None] - arms)
    )
    X_GE = np.tile(np.eye(4), (len(hand), 1, 1))  # E is where the hand is, on the true object
    X_GE[:, :3, :3] = Rotation.from_rotvec(options.rotation_noise * turn).as_matrix()[trial]
    X_GE[:, :3, 3] = deviations * shift[trial]
    friction = space.friction * np.exp(options.friction_noise * grip[trial, 0])
    met, succeeds = fitter.misplaced(sent, sent.frames @ X_GE, friction)

    weights = np.einsum("nij,nj->ni", met.frames[:, :3, :3], load.cases()[0, :3] @ R_LG) * np.exp(
        options.mass_noise * heft[trial]
    )
    wrenches = np.hstack([weights, np.cross(center_noise * offset[trial], weights)])
    if len(rows := np.flatnonzero(succeeds)):
        batch = fitter.contacts(met.take(rows), friction[rows])
        cases, limit = wrenches[rows, None], space.max_force
        forces = mechanics.solve_equilibria(batch, cases, load.center_of_mass, decide_at=limit).required_force
        succeeds[rows] = within_limit(forces, limit)
    return succeeds.reshape(-1, options.trials).mean(axis=1)


@functools.lru_cache(maxsize=8)
def _draws(count: int, seed: int) -> Array:
    """Standard normal, as a Latin hypercube: each noise alone is covered evenly, even by a few trials."""
    ranks = np.random.default_rng(seed).random((count, _NOISES)).argsort(axis=0)
    return ndtri((ranks + 0.5) / count)


def _solve(fitter: Fitter, fits: Fits) -> mechanics.Equilibria:
    load = fitter.space.load
    return mechanics.solve_equilibria(
        fitter.contacts(fits, fitter.space.friction), load.cases(), load.center_of_mass
    )
