"""Grasps in the plane. A wrench is (fx, fy, τ), and a friction cone has exactly two edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics.contact import DEFAULT_FRICTION, MAX_FRICTION, MAX_LENGTH, bounded
from grasp_planner.mechanics.load import within
from grasp_planner.mechanics.metrics import WrenchSpace, epsilon_l1
from grasp_planner.mechanics.reference import linear_force, solve_linear
from grasp_planner.mechanics.tolerances import CLOSURE
from grasp_planner.spatial import Array

__all__ = ["Contact2D", "closure_weights", "equilibrium", "has_force_closure", "wrench_space"]


@dataclass(init=False, eq=False)
class Contact2D:
    """A point contact. The normal points into the object; with no friction it is frictionless."""

    position: Array
    normal: Array
    friction: float

    def __init__(self, position: ArrayLike, normal: ArrayLike, friction: float = DEFAULT_FRICTION) -> None:
        self.position = within(position, (2,), "position", MAX_LENGTH)
        self.normal = spatial.as_unit(normal, 2, "normal")
        self.friction = bounded(friction, "friction", MAX_FRICTION)

    @property
    def tangent(self) -> Array:
        """The normal, turned a quarter clockwise."""
        return np.array([self.normal[1], -self.normal[0]])


class Equilibrium2D(NamedTuple):
    """The least grip that holds a load in the plane."""

    required_force: float
    """N. Infinite when none holds."""
    contact_forces: Array
    """Each contact's (fx, fy)."""


def wrench_space(
    contacts: Sequence[Contact2D], center: ArrayLike = (0, 0), torque_scale: float | None = None
) -> WrenchSpace:
    """G and the cones' edges, for the functions in `metrics`. The scale defaults to the longest lever arm."""
    arms, longest = _lever_arms(contacts, center)
    if torque_scale is not None and not bounded(torque_scale, "torque_scale", MAX_LENGTH):
        raise InputError("torque_scale must be above 0")
    columns, edges = [], []
    for contact, (x, y) in zip(contacts, arms / (torque_scale or longest), strict=True):
        along, into = np.array([contact.tangent, contact.normal]) @ [[1, 0, -y], [0, 1, x]]
        columns += [along, into] if contact.friction else [into]
        edges.append(into + np.outer([1, -1] if contact.friction else [0], contact.friction * along))
    return WrenchSpace(np.column_stack(columns), edges)


def equilibrium(
    contacts: Sequence[Contact2D], wrench: ArrayLike, center: ArrayLike = (0, 0)
) -> Equilibrium2D:
    """The least grip that holds the wrench (fx, fy, τ), which acts at `center`."""
    _, longest = _lever_arms(contacts, center)
    edges = wrench_space(contacts, center).contact_edges
    force, weights = linear_force(edges, within(wrench, (3,), "wrench") / [1, 1, longest])
    starts = np.cumsum([0, *map(len, edges[:-1])])
    return Equilibrium2D(force, np.add.reduceat(weights[:, None] * np.concatenate(edges)[:, :2], starts))


def has_force_closure(contacts: Sequence[Contact2D]) -> bool:
    """Without friction, this is form closure."""
    return epsilon_l1(wrench_space(contacts, contacts[0].position if contacts else (0, 0))) > 0


def closure_weights(wrenches: ArrayLike) -> Array | None:
    """The least weights, each at least 1, with which the rows cancel. None unless they span positively."""
    rows = spatial.as_array(wrenches, (-1, -1), "wrenches")
    if not rows.size or np.linalg.matrix_rank(rows, tol=CLOSURE) < rows.shape[1]:
        return None
    return solve_linear(c=np.ones(len(rows)), A_eq=rows.T, b_eq=np.zeros(rows.shape[1]), bounds=(1, None))


def _lever_arms(contacts: Sequence[Contact2D], center: ArrayLike) -> tuple[Array, float]:
    if not contacts:
        raise InputError("a grasp needs at least one contact")
    arms = np.array([contact.position for contact in contacts]) - within(center, (2,), "center", MAX_LENGTH)
    return arms, float(np.linalg.norm(arms, axis=1).max()) or 1.0
