"""Force closure, form closure, and Ferrari and Canny's epsilon for a batch."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grasp_planner.errors import SolverError
from grasp_planner.mechanics import compiled
from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.contact import Contact
from grasp_planner.mechanics.equilibrium import required_force
from grasp_planner.spatial import Array


class Epsilons(NamedTuple):
    """A value for each grasp of a batch."""

    epsilon: Array
    """NaN where every solver broke down."""
    used_fallback: NDArray[np.bool_]
    """Where Qhull had to give it."""


def solve_epsilons(
    batch: GraspBatch, center: Array, scales: Array, cone_edges: int, executor: Executor | None = None
) -> Epsilons:
    """Each grasp's L1 epsilon, with torque about `center` and divided by its one of `scales`, in m."""
    epsilon = compiled.epsilons(batch, center, scales, cone_edges, executor)
    used_fallback = np.isnan(epsilon)
    for grasp in np.flatnonzero(used_fallback).tolist():
        from grasp_planner.mechanics.reference import hull_epsilon  # slow to import, and seldom needed

        edges = Cones.of(batch, grasp, center, scales[grasp]).edges(cone_edges)
        with contextlib.suppress(SolverError):
            epsilon[grasp] = hull_epsilon(np.concatenate(edges))
    return Epsilons(epsilon, used_fallback)


def has_force_closure(contacts: Sequence[Contact]) -> bool:
    """Whether some force holds every wrench, on the exact cones."""
    batch = GraspBatch.from_contacts([contacts])
    center = batch.points.mean(axis=0)
    spanning = np.vstack([np.eye(6), -np.ones(6)])  # every wrench is a positive sum of these
    spanning[:, 3:] *= batch.lever_arms(center)
    return bool(np.isfinite(required_force(contacts, spanning, center)))


def has_form_closure(contacts: Sequence[Contact]) -> bool:
    """Whether the contacts block every motion, to first order, with no friction at all."""
    return has_force_closure([Contact(None, c.normal, None, 0.0, 0.0, vertices=c.vertices) for c in contacts])
