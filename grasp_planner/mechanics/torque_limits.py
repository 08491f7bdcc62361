"""The force problem of a hand that its motors limit.

minimise   t
such that  G λ + load = 0,  λ in the friction cones,  each normal force ≤ t,  rows · λ ≤ t

A row is one motor's column of the hand's Jacobian, times the hand's greatest force over that motor's greatest
torque. So t is in newtons, it is proportional to the load, and it passes the hand's greatest force exactly
when the load needs more than some motor has. The dual twist is a tangent, as in `solve_equilibria`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from grasp_planner.mechanics.contact import Contact, contact_axes
from grasp_planner.spatial import Array

MODEL = "soft_elliptic"

_SOLVED = (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved)
_INFEASIBLE = (clarabel.SolverStatus.PrimalInfeasible, clarabel.SolverStatus.AlmostPrimalInfeasible)
_UNITS = np.repeat([1.0, 20.0], 3)  # torques count over 5 cm, to be of one size with forces
_WANTED_MARGIN = 0.6  # of the grip force, that each contact would like to press beyond its friction's need


class LeastForces(NamedTuple):
    """Each field has a row for each load."""

    required_force: Array
    """N. Infinite if none holds, and NaN on a breakdown."""
    twists: Array
    """Its product with the load is the force. Where none holds, the object escapes along it."""
    contact_wrenches: Array
    """loads × contacts × 6, about each contact's position."""


class TorqueLimitedGrasp:
    """Point contacts with `soft_elliptic` friction, about `center`. All is in the object's frame.

    `rows` is limits × contacts × 6, and acts on the contacts' wrenches.
    """

    def __init__(self, contacts: Sequence[Contact], center: Array, rows: Array) -> None:
        count, axes = len(contacts), contact_axes(np.array([contact.normal for contact in contacts]))
        friction, torsion = np.array([(c.friction, c.torsion) for c in contacts]).T[..., None]
        # Each contact has four amounts, in a cone of unit width: the push, two slides and the spin.
        self._generators = own = np.zeros((count, 4, 6))
        own[:, 0, :3], own[:, 3, 3:] = axes[..., 2], torsion * axes[..., 2]
        own[:, 1, :3], own[:, 2, :3] = friction * axes[..., 0], friction * axes[..., 1]
        about_center, arms = own.copy(), np.array([contact.vertices[0] for contact in contacts]) - center
        about_center[..., 3:] += np.cross(arms[:, None], own[..., :3])
        self._balance = (about_center * _UNITS).reshape(-1, 6).T
        self._pushes = np.eye(4 * count)[::4]
        self._limits = np.vstack([self._pushes, np.einsum("lci,cki->lck", rows, own).reshape(-1, 4 * count)])

    def hold(self, loads: Array) -> LeastForces:
        """The least grip force for each of `loads`, which are wrenches on the object at the centre."""
        loads, size = np.reshape(loads, (-1, 6)) * _UNITS, self._balance.shape[1]
        forces, twists, amounts = np.zeros(len(loads)), np.zeros(loads.shape), np.zeros((len(loads), size))
        level = np.repeat([0.0, -1.0, 0.0], [6, len(self._limits), size])
        rows = np.column_stack([np.vstack([self._balance, self._limits, -np.eye(size)]), level])
        solver = self._new_solver(np.zeros((size + 1,) * 2), np.eye(size + 1)[-1], rows, bounds := 0 * level)
        for row in np.flatnonzero(scales := np.linalg.norm(loads, axis=1)):
            bounds[:6] = -loads[row] / scales[row]
            solver.update(b=bounds)
            found = solver.solve()
            twists[row] = np.array(found.z[:6]) * _UNITS
            if found.status in _SOLVED:
                *amounts[row], forces[row] = np.array(found.x) * scales[row]
            else:
                forces[row] = np.inf if found.status in _INFEASIBLE else np.nan
        return LeastForces(forces, twists, self._wrenches(amounts))

    def squeeze(self, load: Array, force: float) -> Array | None:
        """The contact wrenches that hold `load` deepest inside their cones, within a grip force in N.

        None if that force is too little.
        """
        count, size = self._pushes.shape
        margins = np.hstack([np.zeros((count, size)), np.eye(count)])
        rows = np.vstack(
            [
                np.pad(np.vstack([self._balance, self._limits]), ((0, 0), (0, count))),
                -margins,
                np.hstack([-np.eye(size), self._pushes.T]),
            ]
        )
        bounds = np.r_[-load * _UNITS / force, np.ones(len(self._limits)), np.zeros(count + size)]
        found = self._new_solver(
            margins.T @ margins, -_WANTED_MARGIN * margins.sum(axis=0), rows, bounds
        ).solve()
        return self._wrenches(np.array(found.x[:size]) * force)[0] if found.status in _SOLVED else None

    def _new_solver(self, quadratic: Array, linear: Array, rows: Array, bounds: Array) -> Any:
        """The rows are the balance, then inequalities, then each contact's cone."""
        count, settings = len(self._pushes), clarabel.DefaultSettings()
        settings.verbose = settings.presolve_enable = settings.iterative_refinement_enable = False
        settings.max_threads = 1
        settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = 1e-6
        cones = [clarabel.ZeroConeT(6), clarabel.NonnegativeConeT(len(rows) - 6 - 4 * count)]
        cones += [clarabel.SecondOrderConeT(4)] * count
        return clarabel.DefaultSolver(
            sparse.csc_matrix(quadratic), linear, sparse.csc_matrix(rows), bounds, cones, settings
        )

    def _wrenches(self, amounts: Array) -> Array:
        return np.einsum("nck,cki->nci", amounts.reshape(-1, len(self._pushes), 4), self._generators)
