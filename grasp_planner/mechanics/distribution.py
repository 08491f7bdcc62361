"""Share a load among contacts, as in a two-arm carry or a stance on two feet.

minimise   Σ weight_i ‖λ_i - preferred_i‖²     λ_i: contact i's wrench, with torque over the torque scale
such that  G λ + load = 0,  λ in the exact cones,  min_i ≤ normal force_i ≤ max_i,
           each patch's centre of pressure keeps its margin
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import ConvexHull

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.cones import Cones, contact_wrenches
from grasp_planner.mechanics.conic import ConicProblem
from grasp_planner.mechanics.contact import Contact
from grasp_planner.mechanics.equilibrium import required_force, within_limit
from grasp_planner.mechanics.load import Load
from grasp_planner.mechanics.score_options import ScoreOptions
from grasp_planner.mechanics.share import Share
from grasp_planner.mechanics.tolerances import FORCE_GAP, HOPELESS, LOOSE_RESIDUAL
from grasp_planner.spatial import Array

__all__ = ["Distribution", "Share", "distribute"]


@dataclass(frozen=True, eq=False)
class Distribution:
    """The arrays have a row for each contact, in the object's frame, and none when it is infeasible."""

    feasible: bool
    reason: str
    contact_wrenches: Array = field(default_factory=lambda: np.empty((0, 6)))
    """About each contact's position."""
    normal_forces: Array = field(default_factory=lambda: np.empty(0))
    centers_of_pressure: Array = field(default_factory=lambda: np.empty((0, 3)))
    """A contact's position where it carries nothing."""


def distribute(
    contacts: Sequence[Contact],
    load: Load,
    shares: Sequence[Share] = (),
    options: ScoreOptions | None = None,
) -> Distribution:
    """The contact wrenches that hold `load` and are nearest to the preferred ones. Infeasible is a result.

    `shares` is empty or has one for each contact. The options give the force limit, scale and fidelity.
    Raises `InputError` for a load of several cases, or for a suction cup.
    """
    options, shares = options or ScoreOptions(), shares or [Share()] * len(contacts)
    batch = GraspBatch.from_contacts([contacts], options.fidelity)
    if len(shares) != len(contacts):
        raise InputError(f"expected a share for each of the {len(contacts)} contacts, got {len(shares)}")
    if batch.is_cup.any():
        raise InputError("a suction cup cannot choose its share of a load; use score for cups")
    if len(load.cases()) > 1:
        raise InputError("a distribution is for one load: give no task_wrenches or accelerations")
    scale = options.torque_scales(batch, load)[0]
    units = np.repeat([1.0, 1.0 / scale], 3)
    wrench, preferred = load.cases()[0] * units, np.array([share.preferred for share in shares]) * units
    least = np.array([share.min_normal_force for share in shares])
    most = np.array([share.max_normal_force for share in shares])
    most[np.isinf(most)] = options.max_normal_force
    size = max(np.abs(wrench).max(), np.abs(preferred).max(), least.max()) or 1.0

    cones = Cones.of(batch, 0, load.center_of_mass, scale)
    problem = ConicProblem(cones)
    problem.at_least_zero(problem.normal_forces, -least / size)
    if (is_limited := most < HOPELESS * size).any():
        problem.at_least_zero(-problem.normal_forces[is_limited], most[is_limited] / size * (1 + FORCE_GAP))
    errors, goals = [], []
    for index, (contact, share) in enumerate(zip(contacts, shares, strict=True)):
        amounts, generators = problem.amounts[cones.owners == index], cones.generators[cones.owners == index]
        about_center = generators.reshape(-1, 6).T @ amounts.reshape(-1, problem.size)
        X_CO = spatial.pose((load.center_of_mass - contact.position) / scale)
        errors.append(math.sqrt(share.weight) * spatial.adjoint_inverse(X_CO).T @ about_center)
        goals.append(math.sqrt(share.weight) * preferred[index] / size)
        if share.pressure_margin:
            problem.at_least_zero((_depths(contact) - share.pressure_margin) / scale @ amounts[:, 0])

    force = required_force(batch.contacts(0), load.cases(), load.center_of_mass)
    if math.isinf(force):
        return Distribution(False, "no force holds it")
    if not within_limit(np.array(force), most.max()):
        return Distribution(False, f"too heavy: needs {force:.6g} N, and the limit is {most.max():g} N")
    error, goal = np.vstack(errors), np.concatenate(goals)
    found, _ = problem.solve(wrench / size, -error.T @ goal, error.T @ error)
    if found is None:
        return Distribution(False, f"its bounds and margins forbid it; without them {force:.4g} N holds")
    return _distribution(batch, cones, found * size, idle=LOOSE_RESIDUAL * size)


def _distribution(batch: GraspBatch, cones: Cones, amounts: Array, idle: float) -> Distribution:
    pressed = np.bincount(cones.owners, amounts[:, 0])
    moments = np.add.reduceat(amounts[:, :1] * batch.points, batch.contact_starts[:-1])
    centers = np.divide(moments, pressed[:, None], out=batch.positions, where=pressed[:, None] > idle)
    wrenches = contact_wrenches(batch, cones.point_loads(amounts)[:, :4])
    return Distribution(
        True, f"the largest normal force is {pressed.max():.4g} N", wrenches, pressed, centers
    )


def _depths(contact: Contact) -> Array:
    """How far inside each edge of the patch, or each end of the line, each vertex lies."""
    if len(contact.vertices) == 1:
        raise InputError("pressure_margin is for a patch, not for a point")
    flat = (contact.vertices - contact.position) @ contact.frame[:3, :2]
    _, spread, directions = np.linalg.svd(flat)
    if spread[1] <= 1e-9 * spread[0]:
        along = flat @ directions[0]
        return np.array([along - along.min(), along.max() - along])
    edges = ConvexHull(flat).equations
    return -(edges[:, :2] @ flat.T + edges[:, 2:])
