"""What scoring returns: arrays for a batch, and a verdict in words for each grasp."""

import enum
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grasp_planner.mechanics.batch import Indices
from grasp_planner.mechanics.equilibrium import Equilibria
from grasp_planner.mechanics.suction import CupVerdicts
from grasp_planner.spatial import Array


class ForceOutcome(enum.IntEnum):
    """Whether a grasp is feasible, or why not."""

    HOLDS = 0
    TOO_HEAVY = 1
    ESCAPES = 2
    NO_CLOSURE = 3
    SOLVER_FAILED = 4


@dataclass(frozen=True, eq=False)
class Verdict:
    """The answer for one candidate."""

    id: str
    index: int
    """The candidate's place in the input."""
    outcome: ForceOutcome
    reason: str
    required_force: float
    """N. Infinite when no force holds the load."""
    max_mass: float
    """kg that the force limit holds."""
    epsilon: float
    contact_wrenches: Array
    """A row for each contact, in the object's axes, about its position. Zero when no force holds."""
    escape_twist: Array | None
    """When no force holds: how the centre of mass gets away, in the object's axes, with length 1."""
    metrics: dict[str, float]
    required_vacuum: float = math.nan
    """Pa below the air's pressure. NaN for a grasp with no suction cup."""
    failure: str = ""
    """How its cups would let go: "pull", "shear", "peel" or "twist". Empty with no cup, or no load."""

    @property
    def feasible(self) -> bool:
        """Whether it holds the load within the limits."""
        return self.outcome is ForceOutcome.HOLDS

    @property
    def force_closure(self) -> bool:
        """Whether some force would hold any load."""
        return self.epsilon > 0


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays in the batch's order, which mean what `Verdict`'s fields do. NaN is a solver's breakdown."""

    order: Indices
    """The grasps' indices, best first."""
    outcomes: Indices
    equilibria: Equilibria
    epsilon: Array
    max_mass: Array
    metrics: dict[str, Array]
    max_normal_force: float
    cups: CupVerdicts | None = None
    """None when the batch has no suction cup."""

    @property
    def feasible(self) -> NDArray[np.bool_]:
        """Which grasps hold the load within the limits."""
        return self.outcomes == ForceOutcome.HOLDS

    @property
    def required_force(self) -> Array:
        """N, as in `Equilibria`."""
        return self.equilibria.required_force

    @functools.cached_property
    def escape_twists(self) -> Array:
        """Zero for the grasps that some force holds."""
        twists = self.equilibria.twists * (self.outcomes == ForceOutcome.ESCAPES)[:, None]
        return twists / np.maximum(np.linalg.norm(twists, axis=1, keepdims=True), 1e-300) + 0.0

    def reasons(self, grasps: Indices | slice = slice(None)) -> list[str]:
        """A sentence on each of these grasps, or on all in the batch's order."""
        twists = (self.escape_twists[grasps].round(3) + 0.0).tolist()
        rows = zip(self.outcomes[grasps].tolist(), self.required_force[grasps].tolist(), twists, strict=True)
        reasons = [_reason(outcome, force, self.max_normal_force, twist) for outcome, force, twist in rows]
        if self.cups is None:
            return reasons
        indices = np.arange(len(self.order))[grasps].tolist()
        return [
            _cup_reason(self.outcomes[i], self.cups, i) or r for i, r in zip(indices, reasons, strict=True)
        ]

    def verdicts(self, ids: Sequence[str], grasps: Indices | None = None) -> list[Verdict]:
        """On these grasps, or else on all, best first."""
        starts, grasps = self.equilibria.batch.grasp_starts, self.order if grasps is None else grasps
        return [
            Verdict(
                id=ids[i],
                index=i,
                outcome=ForceOutcome(self.outcomes[i]),
                reason=reason,
                required_force=float(self.required_force[i]),
                max_mass=float(self.max_mass[i]),
                epsilon=float(self.epsilon[i]),
                contact_wrenches=self.equilibria.contact_wrenches[starts[i] : starts[i + 1]],
                escape_twist=self.escape_twists[i] if self.outcomes[i] == ForceOutcome.ESCAPES else None,
                metrics={name: float(found[i]) for name, found in self.metrics.items()},
                required_vacuum=float(self.cups.required_vacuum[i]) if self.cups else math.nan,
                failure=self.cups.failures[i] if self.cups else "",
            )
            for i, reason in zip(grasps.tolist(), self.reasons(grasps), strict=True)
        ]

    def warnings(self, ids: Sequence[str] | None = None) -> list[str]:
        """Signs that the input is not what was meant, and values that are missing."""
        batch = self.equilibria.batch
        positions, starts = batch.positions, batch.grasp_starts[:-1]
        middles = np.add.reduceat(positions, starts) / np.diff(batch.grasp_starts)[:, None]
        inward = np.einsum("ij,ij->i", batch.at_contacts(middles) - positions, batch.normals)
        inward[batch.is_cup] = 0.0  # cups may pull from any side
        signs = {
            "the normals point away from each other, as inside a cup, so they may be reversed; a normal "
            "points into the object": np.maximum.reduceat(inward, starts) < -1e-9,
            "a solver broke down, so some values are missing": np.isnan(
                [self.required_force, self.epsilon, *self.metrics.values()]
            ).any(axis=0),
        }
        found = [
            f"{_named(np.flatnonzero(where), ids)}: {text}" for text, where in signs.items() if where.any()
        ]
        if not self.required_force.any():
            found.append("the load is zero, so every grasp holds it; check the mass and gravity")
        return found


def _named(indices: NDArray[np.intp], ids: Sequence[str] | None) -> str:
    names = ", ".join(ids[i] if ids else str(i) for i in indices[:5])
    return names if len(indices) <= 5 else f"{names} and {len(indices) - 5:,} more"


def _cup_reason(outcome: int, cups: CupVerdicts, grasp: int) -> str:
    needed = cups.required_vacuum[grasp] / 1e3
    limit = cups.max_vacuum[grasp] / 1e3
    failure = cups.failures[grasp]
    if failure and outcome == ForceOutcome.HOLDS:
        return f"holds with {needed:.4g} kPa of the {limit:.4g} kPa allowed; it would fail by {failure}"
    if failure and outcome == ForceOutcome.TOO_HEAVY:
        return f"too heavy, by {failure}: needs {needed:.6g} kPa, and the limit is {limit:.4g} kPa"
    return ""


def _reason(outcome: int, force: float, limit: float, twist: list[float]) -> str:
    if outcome == ForceOutcome.HOLDS:
        return f"holds with {force:.4g} N" + (f" of the {limit:g} N allowed" if limit < math.inf else "")
    if outcome == ForceOutcome.TOO_HEAVY:
        return f"too heavy: needs {force:.6g} N, and the limit is {limit:g} N"
    if outcome == ForceOutcome.ESCAPES:
        return f"no force holds it: the object escapes along the twist {twist}"
    if outcome == ForceOutcome.NO_CLOSURE:
        return f"no force closure, which is required, though {force:.4g} N holds this load"
    return "unknown: every solver broke down on this grasp"
