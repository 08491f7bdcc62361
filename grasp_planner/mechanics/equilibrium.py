"""The least grip that holds a load: the smallest possible value of the largest normal force."""

import contextlib
import functools
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grasp_planner.errors import InputError, SolverError
from grasp_planner.mechanics import compiled
from grasp_planner.mechanics.batch import GraspBatch, Indices
from grasp_planner.mechanics.cones import Cones, contact_wrenches
from grasp_planner.mechanics.contact import MAX_LENGTH, Contact
from grasp_planner.mechanics.load import Load, within
from grasp_planner.mechanics.models import LIP_LOAD_RATIO
from grasp_planner.mechanics.tolerances import FORCE_TOLERANCE
from grasp_planner.spatial import Array

_MAX_MASS_STEPS = 60  # Newton's method takes under ten; past this it has stalled, and the mass is unknown


@dataclass(frozen=True)
class Equilibria:
    """For each grasp of a batch, the answer for the wrench that is hardest to hold."""

    batch: GraspBatch
    required_force: Array
    """N: a normal force, or the largest cup's vacuum force. Infinite if none holds; NaN on a breakdown."""
    worst_case: Indices
    """Which of the wrenches needs that force."""
    twists: Array
    """The motion of the centre that the grasp resists least. Where no force holds, it is an escape."""
    used_fallback: NDArray[np.bool_]
    """Where the fast answer failed its check, so that a library solver gave this one."""
    point_loads: Array
    """For each vertex: the force in the object's axes, and the torque about the normal."""
    tilting_torques: Array | None = None
    """For each vertex: the torque about the contact's x and y axes, which only a cup has."""

    @functools.cached_property
    def contact_wrenches(self) -> Array:
        """A row for each contact, in the object's axes, about its position. Zero where no force holds."""
        return contact_wrenches(self.batch, self.point_loads, self.tilting_torques)


def required_force(contacts: Sequence[Contact], wrenches: ArrayLike, center: ArrayLike = (0, 0, 0)) -> float:
    """The force, in newtons, that holds each of `wrenches` in turn. Infinite when none does.

    The wrenches act on the object at `center`, in the contacts' axes. `Load.cases()` makes them.
    Raises `InputError` for bad input, and `SolverError` if every solver breaks down.
    """
    force = solve_equilibria(GraspBatch.from_contacts([contacts]), wrenches, center).required_force[0]
    if math.isnan(force):
        raise SolverError("no solver found this grasp's required force")
    return float(force)


def solve_equilibria(
    batch: GraspBatch,
    wrenches: ArrayLike,
    center: ArrayLike = (0, 0, 0),
    *,
    decide_at: float | None = None,
    executor: Executor | None = None,
) -> Equilibria:
    """`required_force` for a batch. `wrenches` is one, a set for all grasps, or a set for each.

    With `decide_at`, the solver stops as soon as it knows on which side of that force the answer lies, and
    only that side is meaningful. A thread pool as `executor` spreads the work over its threads.
    """
    center = within(center, (3,), "center", MAX_LENGTH)
    cases = _as_cases(wrenches, len(batch))
    scales = batch.lever_arms(center)
    force, worst, twists, point_loads = compiled.forces(batch, cases, center, scales, decide_at, executor)
    used_fallback = np.isnan(force)
    for grasp in np.flatnonzero(used_fallback).tolist():
        from grasp_planner.mechanics.reference import conic_force  # slow to import, and seldom needed

        cones = Cones.of(batch, grasp, center, scales[grasp])
        units = np.repeat([1.0, 1.0 / scales[grasp]], 3)
        points = slice(*batch.point_starts[grasp : grasp + 2])
        point_loads[points] = twists[grasp] = 0.0
        with contextlib.suppress(SolverError):  # the force stays NaN, and the other grasps keep their answers
            solutions = [conic_force(cones, case * units) for case in cases[grasp % len(cases)]]
            worst[grasp] = np.argmax([solution.force for solution in solutions])
            force[grasp], amounts, twist = solutions[worst[grasp]]
            twists[grasp], point_loads[points] = twist * units, cones.point_loads(amounts)
    return Equilibria(batch, force, worst, twists, used_fallback, point_loads[:, :4], point_loads[:, 4:])


def within_limit(force: Array, limit: float | Array) -> NDArray[np.bool_]:
    """A force that equals the limit, to the solver's tolerance, is within it."""
    return np.isfinite(force) & (force <= limit * (1 + FORCE_TOLERANCE / 5))


def max_mass(
    nominal: Equilibria, load: Load, limit: float | Array, executor: Executor | None = None
) -> Array:
    """The greatest mass that each grasp holds within the force limit, or 0. NaN where that is unknown."""
    per_kilogram, fixed = load.case_parts()
    force, batch = nominal.required_force, nominal.batch
    if load.mass > 0 and per_kilogram.any() and not fixed.any():
        with np.errstate(invalid="ignore"):
            return np.where(np.isinf(force), 0.0, load.mass * limit / force)
    if np.isinf(limit).any() or not per_kilogram.any():
        return np.full(len(batch), np.nan)

    # The force is convex in the mass and each dual twist gives a tangent, so Newton's method descends to
    # the answer from a mass that no contact forces within the limit could carry.
    per_newton = np.hypot(1.0, 2 * batch.friction) * np.where(batch.is_cup, 1 + LIP_LOAD_RATIO, 1.0)
    strongest = limit * np.add.reduceat(per_newton, batch.grasp_starts[:-1])
    mass = 2 * (strongest + np.linalg.norm(fixed, axis=1).max()) / np.linalg.norm(per_kilogram, axis=1).max()
    is_open = np.ones(len(batch), dtype=bool)
    for _ in range(_MAX_MASS_STEPS):
        cases = (mass[:, None, None] * per_kilogram + fixed) * is_open[:, None, None]
        found = solve_equilibria(batch, cases, load.center_of_mass, executor=executor)
        mass[np.isnan(found.required_force)] = np.nan
        is_open &= found.required_force > limit * (1 + FORCE_TOLERANCE)
        if not is_open.any():
            return mass
        slope = np.einsum("ij,ij->i", found.twists, per_kilogram[found.worst_case])
        offset = np.einsum("ij,ij->i", found.twists, fixed[found.worst_case])
        margin = np.where(np.isinf(found.required_force), 0.0, limit) - offset
        lighter = np.divide(margin, slope, out=np.zeros(len(batch)), where=(slope > 0) & (margin > 0))
        mass[is_open] = np.minimum(lighter, mass * (1 - FORCE_TOLERANCE))[is_open]
        is_open &= mass > 0
    return np.where(is_open, np.nan, mass)


def _as_cases(wrenches: ArrayLike, grasps: int) -> Array:
    try:
        dimensions = min(max(np.ndim(wrenches), 1), 3)
    except ValueError:
        raise InputError("wrenches must have 6 numbers each") from None
    cases = within(wrenches, (grasps, -1, 6)[-dimensions:], "wrenches", 1e30)
    if not cases.size:
        raise InputError("there must be at least one wrench to hold")
    return np.ascontiguousarray(cases.reshape((1,) * (3 - dimensions) + cases.shape))
