"""Equilibrium on the exact friction cones, as a problem for Clarabel."""

from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from grasp_planner.errors import SolverError
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.tolerances import LOOSE_RESIDUAL, RESIDUAL
from grasp_planner.spatial import Array

_SOLVED = (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved)
_INFEASIBLE = (clarabel.SolverStatus.PrimalInfeasible, clarabel.SolverStatus.AlmostPrimalInfeasible)

# Clarabel's own scaling would blow a row of rounding errors up to the size of the others.
_STRICT = {"tol_feas": 1e-12, "tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "equilibrate_enable": False}
_ATTEMPTS: tuple[tuple[float, dict[str, Any]], ...] = (
    (RESIDUAL, _STRICT | {"static_regularization_constant": 1e-12}),
    (RESIDUAL, _STRICT),
    (RESIDUAL, {}),
    (LOOSE_RESIDUAL / 2, _STRICT),
    (LOOSE_RESIDUAL / 2, {}),
)


class ConicSolution(NamedTuple):
    """What Clarabel found."""

    amounts: Array | None
    """None when nothing holds the load."""
    twist: Array
    """The dual."""


class ConicProblem:
    """Variables: the amounts that the points can use, then `extra` more. The cones are already required."""

    def __init__(self, cones: Cones, extra: int = 0) -> None:
        self._cones = cones
        is_used = np.array([[True, *model.is_used] for model in cones.models]) & cones.generators.any(axis=2)
        self.size = int(is_used.sum()) + extra
        self.variables = np.eye(self.size)
        self.amounts = np.zeros((len(cones.models), 4, self.size))
        """points × 4 × variables. Like `wrench` and `normal_forces`, it maps the variables to its name."""
        self.amounts[is_used] = self.variables[: self.size - extra]
        self.wrench = cones.generators.reshape(-1, 6).T @ self.amounts.reshape(-1, self.size)
        self.normal_forces = np.eye(cones.contact_count)[cones.owners].T @ self.amounts[:, 0]
        self._is_coupled = np.array([model.is_coupled for model in cones.models])
        self._is_passive = np.array([model.is_passive for model in cones.models])
        self._constraints: list[tuple[Array, Array, Any]] = []
        for point, (amounts, used) in enumerate(zip(self.amounts, is_used[:, 1:], strict=True)):
            normal, is_coupled = amounts[:1], self._is_coupled[point]
            alone, coupled = amounts[1:][used & ~is_coupled], amounts[1:][used & is_coupled]
            if self._is_passive[point]:
                self.at_least_zero(normal)
                normal = self.normal_forces[cones.owners[point], None]
            if len(alone):
                self.at_least_zero(np.vstack([normal - alone, normal + alone]))
            rows = np.vstack([normal, coupled])
            kind = clarabel.SecondOrderConeT if len(coupled) else clarabel.NonnegativeConeT
            self._constraints.append((rows, np.zeros(len(rows)), kind(len(rows))))

    def at_least_zero(self, rows: Array, offset: Array | float = 0.0) -> None:
        """Require `rows @ x + offset >= 0`."""
        self._constraints.append((rows, np.zeros(len(rows)) + offset, clarabel.NonnegativeConeT(len(rows))))

    def solve(self, load: Array, linear: Array, quadratic: Array | None = None) -> ConicSolution:
        """The amounts that hold a load of about size 1 at least cost. Raises `SolverError` on a breakdown.

        Like the fast solver, it may leave `RESIDUAL` of the load unbalanced. With none at all, a finger that
        is out of line by a rounding error would hold nothing.
        """
        for slack, settings in _ATTEMPTS:
            found = clarabel.DefaultSolver(
                *self.arguments(load, linear, quadratic, slack, **settings)
            ).solve()
            if found.status not in _SOLVED + _INFEASIBLE:
                continue
            twist = np.subtract(found.z[6:12], found.z[:6])
            if found.status in _INFEASIBLE:
                return ConicSolution(None, twist)
            amounts = self._into_cones(self.amounts @ found.x)
            residual = np.abs(np.einsum("pk,pkj->j", amounts, self._cones.generators) + load).max()
            if residual <= LOOSE_RESIDUAL * max(amounts.max(), 1.0):
                return ConicSolution(amounts, twist)
        raise SolverError(f"Clarabel broke down ({found.status})")

    def arguments(
        self,
        load: Array,
        linear: Array,
        quadratic: Array | None = None,
        slack: float = 0.0,
        **settings: object,
    ) -> tuple[Any, ...]:
        """For `clarabel.DefaultSolver`: minimise ½ xᵀ·quadratic·x + linear·x with |G λ + load| ≤ slack."""
        chosen = clarabel.DefaultSettings()
        for name, value in {"verbose": False, "max_threads": 1, **settings}.items():
            setattr(chosen, name, value)
        balance = [(self.wrench, load, clarabel.ZeroConeT(6))]
        if slack:
            balance = [(k * self.wrench, slack + k * load, clarabel.NonnegativeConeT(6)) for k in (1, -1)]
        rows, offsets, cones = zip(*balance, *self._constraints, strict=True)
        cost = sparse.csc_matrix((self.size, self.size) if quadratic is None else np.triu(quadratic))
        return cost, linear, sparse.csc_matrix(-np.vstack(rows)), np.concatenate(offsets), list(cones), chosen

    def _into_cones(self, amounts: Array) -> Array:
        """The amounts, pulled inside the cones that the solver's tolerance let them leave."""
        own, friction, owners = np.maximum(amounts[:, 0], 0.0), amounts[:, 1:], self._cones.owners
        normal = np.where(self._is_passive, np.bincount(owners, own)[owners], own)[:, None]
        coupled = np.linalg.norm(friction * self._is_coupled, axis=1, keepdims=True)
        sizes = np.maximum(np.where(self._is_coupled, coupled, abs(friction)), normal)
        return np.column_stack([own, friction * normal / np.maximum(sizes, 1e-300)])
