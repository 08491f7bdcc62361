"""What a required force means for suction cups: the vacuum that they need, and how they would let go."""

from typing import NamedTuple

import numpy as np

from grasp_planner.mechanics.equilibrium import Equilibria
from grasp_planner.mechanics.load import Load
from grasp_planner.spatial import Array

FAILURES = ("pull", "shear", "peel", "twist")


class CupVerdicts(NamedTuple):
    """A value for each grasp of a batch: NaN or "" for one with no cup."""

    required_vacuum: Array
    """Pa below the air's pressure, in every cup."""
    max_vacuum: Array
    failures: list[str]
    """The one of `FAILURES` that takes the largest part of that vacuum."""


def judge_cups(equilibria: Equilibria, load: Load, force_limits: Array) -> CupVerdicts:
    """`equilibria` is the answer for the cases of `load`, and `force_limits` has each grasp's, in N.

    The required force is the load's power along the dual twist. At the cups' centre, that power is a sum of
    four parts: of the force along their normal and across it, and of the torque across it and about it.
    """
    batch, starts = equilibria.batch, equilibria.batch.grasp_starts[:-1]
    weights = (batch.radius**2 * batch.is_cup)[:, None]
    total = np.maximum(np.add.reduceat(weights, starts), 1e-300)
    arms = np.add.reduceat(weights * batch.positions, starts) / total - load.center_of_mass
    normals = np.add.reduceat(weights * batch.normals, starts)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)

    force, torque = np.hsplit(load.cases()[equilibria.worst_case], 2)
    velocity, spin = np.hsplit(equilibria.twists, 2)
    torque, velocity = torque - np.cross(arms, force), velocity + np.cross(spin, arms)
    pull, twist = _dot(force, normals) * _dot(velocity, normals), _dot(torque, normals) * _dot(spin, normals)
    parts = np.array([pull, _dot(force, velocity) - pull, _dot(torque, spin) - twist, twist])

    areas = np.where(batch.cup_areas > 0, batch.cup_areas, np.nan)
    vacuum = equilibria.required_force / areas
    failures = np.where(vacuum > 0, np.array(FAILURES)[parts.argmax(axis=0)], "")
    return CupVerdicts(vacuum, force_limits / areas, failures.tolist())


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->i", first, second)
