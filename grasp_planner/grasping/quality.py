"""The force that each hand needs, the chance that its pick succeeds, and the finished grasps."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_planner import mechanics
from grasp_planner.grasping.candidates import Candidates, Fitter
from grasp_planner.grasping.grasp import Grasp, Rejection
from grasp_planner.grasping.rejections import Tally
from grasp_planner.mechanics.equilibrium import within_limit
from grasp_planner.spatial import Array


class ForceCheck(NamedTuple):
    """The one check of forces, for surfaces and heaps."""

    model: str  # of the hand's contacts
    friction: float
    limit: float  # N

    @classmethod
    def of(cls, fitter: Fitter) -> "ForceCheck":
        space = fitter.space
        return cls(fitter.model, space.friction, space.options.force_limit(space.hand))

    def contacts(self, found: Candidates, friction: Array | None = None) -> mechanics.GraspBatch:
        """`friction` has a value for each hand."""
        contacts, vertices = found.vertices.shape[1:3]
        return mechanics.GraspBatch(
            found.vertices,
            found.normals,
            contacts,
            self.model,
            self.friction if friction is None else friction.repeat(contacts),
            vertex_counts=vertices,
            radius=found.radii.ravel(),
            preload=found.preloads.ravel(),
        )

    def weighed(self, found: Candidates, cases: Array, centers: Array) -> Candidates:
        """With the forces that hold the wrenches `cases`, at one centre or at one for each hand."""
        if not len(found.frames):
            return found
        centered = found._replace(vertices=found.vertices - centers.reshape(-1, 1, 1, 3))
        held = mechanics.solve_equilibria(self.contacts(centered), cases, np.zeros(3))
        wrenches = held.contact_wrenches.reshape(found.wrenches.shape)
        return found._replace(forces=held.required_force, wrenches=wrenches)

    def rejection(self, force: float) -> Rejection | None:
        if force <= self.limit:
            return None
        if np.isnan(force):
            return Rejection.SOLVER_FAILED
        return Rejection.SLIPS if np.isinf(force) else Rejection.TOO_HEAVY

    def holding(self, found: Candidates, rejected: Tally) -> Candidates:
        """Those that need no more than the limit. It counts the others."""
        holds = found.forces <= self.limit
        failed = found.take(~holds)
        rejected.add_each(list(map(self.rejection, failed.forces)), failed.frames, failed.objects)
        rejected.least_force = float(np.fmin.reduce(failed.forces, initial=rejected.least_force))
        return found.take(holds)

    def grasps(self, found: Candidates, qualities: Array) -> list[Grasp]:
        if not len(found.frames):
            return []
        batch = self.contacts(found)
        return [
            Grasp(
                X_OG=found.frames[row],
                width=float(found.widths[row]),
                opening=float(found.openings[row]),
                contacts=batch.contacts(row),
                contact_wrenches=found.wrenches[row],
                required_force=float(found.forces[row]),
                robustness=float(found.robustness[row]),
                quality=float(quality),
            )
            for row, quality in enumerate(qualities)
        ]


def with_forces(fitter: Fitter, found: Candidates) -> Candidates:
    load = fitter.space.load
    found = found._replace(masses=np.full(len(found.frames), load.mass))
    return ForceCheck.of(fitter).weighed(found, load.cases(), load.center_of_mass)


def finish(fitter: Fitter, found: Candidates) -> list[Grasp]:
    """Quality is robustness, less a part of one trial's worth for the cost, which so only breaks ties."""
    found, trials = with_robustness(fitter, found), fitter.space.options.trials
    qualities = (found.robustness * trials + np.exp(-np.round(found.costs, 6) / 2)) / (trials + 1)
    return ForceCheck.of(fitter).grasps(found.shifted(fitter.space.p_OL), qualities)


def with_robustness(fitter: Fitter, found: Candidates) -> Candidates:
    """For each hand, the fraction of noisy objects that it reaches, grips, and holds at full force.

    Every hand meets the same errors in its own frame, so that chance favours none of them.
    """
    if not len(found.frames):
        return found
    space, check = fitter.space, ForceCheck.of(fitter)
    options, load = space.options, space.load
    errors = options.draw(options.trials, space.is_cloud)
    hand, trial = np.divmod(np.arange(len(found.frames) * options.trials), options.trials)
    sent = found.take(hand)
    R_LG = sent.frames[:, :3, :3]
    # The object turns about its centre of mass, which displaces a hand that is far from there.
    arms = np.einsum("nij,ni->nj", R_LG, sent.frames[:, :3, 3] - load.center_of_mass) ** 2
    deviations = np.sqrt(
        options.position_noise**2 + options.rotation_noise**2 * (arms.sum(axis=1)[:, None] - arms)
    )
    X_GE = np.tile(np.eye(4), (len(hand), 1, 1))  # E is where the hand is, on the true object
    X_GE[:, :3, :3] = Rotation.from_rotvec(errors.rotations).as_matrix()[trial]
    X_GE[:, :3, 3] = deviations * errors.unit_shifts[trial]
    friction = space.friction * errors.friction_factors[trial]
    met, succeeds = fitter.misplaced(sent, sent.frames @ X_GE, friction)

    weights = np.einsum("nij,nj->ni", met.frames[:, :3, :3], load.cases()[0, :3] @ R_LG)
    weights *= errors.mass_factors[trial, None]
    wrenches = np.hstack([weights, np.cross(errors.center_shifts[trial], weights)])
    if len(rows := np.flatnonzero(succeeds)):
        batch = check.contacts(met.take(rows), friction[rows])
        held = mechanics.solve_equilibria(
            batch, wrenches[rows, None], load.center_of_mass, decide_at=check.limit
        )
        succeeds[rows] = within_limit(held.required_force, check.limit)
    return found._replace(robustness=succeeds.reshape(-1, options.trials).mean(axis=1))
