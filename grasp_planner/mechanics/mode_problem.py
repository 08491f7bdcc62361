"""Whether an assignment of contact modes is feasible, as a linear programme."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics.contact import Contact
from grasp_planner.mechanics.load import within
from grasp_planner.mechanics.models import MODELS, model_name, section
from grasp_planner.mechanics.planar import Contact2D
from grasp_planner.mechanics.reference import solve_linear
from grasp_planner.spatial import Array

Choice = tuple[int, ...] | None
"""The edges that carry a point's force: none as it separates, one or two as it slides. None: it sticks."""

MAX_MODE_EDGES = 16  # each edge adds two sliding modes to every point
_STRICTLY = 1e-6  # a smaller margin is within linprog's own tolerance, so the mode may not exist


@dataclass(frozen=True)
class Point:
    """One Coulomb contact point, with a polyhedral cone."""

    jacobian: Array
    """From the object's twist to the point's velocity."""
    normal: Array
    leans: Array
    """The tangents along which the cone's edges lean, in order around it."""
    friction: float

    @property
    def edges(self) -> Array:
        """The cone's edges, each with normal force 1."""
        return self.normal + self.friction * self.leans

    def choices(self) -> list[Choice]:
        """Every mode that it can have."""
        count = len(self.leans)
        sides = [(k, (k + 1) % count) for k in range(count) if count > 2]
        return [None, (), *((k,) for k in range(count)), *sides]

    def choice_for(self, slip: ArrayLike) -> Choice:
        """Friction takes the edge, or the side between two, that dissipates most."""
        dissipation = -self.leans @ spatial.as_unit(slip, len(self.normal), "a sliding mode's slip")
        if dissipation.max() < 1e-9:
            raise InputError("a sliding mode's slip must not be along the normal")
        return tuple(np.flatnonzero(dissipation > dissipation.max() * (1 - 1e-9)).tolist())

    def slip_of(self, choice: tuple[int, ...]) -> tuple[float, ...]:
        """The unit direction of slip that those edges oppose."""
        slip = -self.leans[list(choice)].sum(axis=0)
        return tuple((np.round(slip / np.linalg.norm(slip), 12) + 0.0).tolist())


class ModeProblem:
    """Variables: the twist, a weight for each edge, and the margin by which strict inequalities hold."""

    def __init__(
        self,
        contacts: Sequence[Contact] | Sequence[Contact2D],
        wrench: ArrayLike,
        support_velocities: ArrayLike | None,
        inertia: ArrayLike | None,
        cone_edges: int,
    ) -> None:
        self.points = [point for contact in contacts for point in _points_of(contact, cone_edges)]
        if len({point.jacobian.shape for point in self.points}) != 1:
            raise InputError("expected at least one contact, and all in the plane or all in space")
        axes, size = self.points[0].jacobian.shape
        shape = (len(self.points), axes)
        supports = np.zeros(shape) if support_velocities is None else support_velocities
        supports = within(supports, shape, "support_velocities")
        mass = np.zeros((size, size)) if inertia is None else within(inertia, (size, size), "inertia")
        if inertia is not None and np.linalg.eigvalsh(mass)[0] <= 0:
            raise InputError("inertia must be positive definite")

        # Lengths, forces and speeds are made about 1, so that one tolerance serves any units.
        arm = max(np.abs(point.jacobian[:, axes:]).max() for point in self.points) or 1.0
        self._units = np.append(np.ones(axes), np.full(size - axes, 1 / arm))
        wrench = within(wrench, (size,), "wrench") * self._units
        self._force = float(np.linalg.norm(wrench)) or 1.0
        self._speed = max(np.abs(supports).max(), self._force / mass[0, 0] if mass.any() else 0.0) or 1.0
        self._wrench, self._supports = wrench / self._force, supports / self._speed
        self._inertia = mass * np.outer(self._units, self._units) * self._speed / self._force

    def solve(self, choices: Sequence[Choice]) -> tuple[Array, Array] | None:
        """A twist and forces for these modes at the first points, or None."""
        size, edges = len(self._wrench), len(self.points[0].leans)
        count = size + edges * len(self.points) + 1
        bounds = np.array([[-np.inf, np.inf]] * size + [[0, np.inf]] * (count - size - 1) + [[0, 1]])
        # Rows multiply the variables followed by a 1.
        pushes = [(point.edges @ point.jacobian * self._units).T for point in self.points]
        zero = [np.column_stack([-self._inertia, *pushes, np.zeros(size), self._wrench])]
        nonnegative, margin = [], np.eye(1, count + 1, count - 1)
        for index, point in enumerate(self.points):
            velocity = np.zeros((len(point.normal), count + 1))
            velocity[:, :size], velocity[:, -1] = point.jacobian * self._units, -self._supports[index]
            parting = point.normal[None] @ velocity
            if index >= len(choices):
                nonnegative.append(parting)
                continue
            choice = choices[index]
            if choice is None:
                zero.append(velocity)
                continue
            idle = [k for k in range(edges) if k not in choice]
            bounds[size + edges * index + np.array(idle), 1] = 0
            if not choice:
                nonnegative.append(parting - margin)
                continue
            shortfall = (point.leans - point.leans[choice[0]]) @ velocity  # in dissipation, of each edge
            zero += [parting, shortfall[list(choice[1:])]]
            nonnegative.append(shortfall[idle] - margin)

        equal, above = np.vstack(zero), np.vstack([margin, *nonnegative])
        x = solve_linear(
            c=-margin[0, :-1],
            A_ub=-above[:, :-1],
            b_ub=above[:, -1],
            A_eq=equal[:, :-1],
            b_eq=-equal[:, -1],
            bounds=bounds,
        )
        if x is None or x[-1] < _STRICTLY:
            return None
        weights = x[size:-1].reshape(-1, edges) * self._force
        forces = [row @ point.edges for row, point in zip(weights, self.points, strict=True)]
        return x[:size] * self._units * self._speed, np.array(forces)


def _points_of(contact: Contact | Contact2D, cone_edges: int) -> list[Point]:
    if isinstance(contact, Contact2D):
        x, y = contact.position
        leans = np.array([contact.tangent, -contact.tangent])
        return [Point(np.array([[1, 0, -y], [0, 1, x]]), contact.normal, leans, contact.friction)]
    name = model_name(contact.model, len(contact.vertices), "medium")
    if MODELS[name].is_passive or MODELS[name].independent or MODELS[name].coupled not in ((), ("fx", "fy")):
        raise InputError(f"modes need Coulomb points, not a {name} contact; model its patch as planar")
    if not 3 <= cone_edges <= MAX_MODE_EDGES:
        raise InputError(f"cone_edges must be from 3 to {MAX_MODE_EDGES} for modes, got {cone_edges}")
    leans = section(MODELS["frictional"], cone_edges)[:, 1:3] @ contact.frame[:3, :2].T
    friction = contact.friction if MODELS[name].coupled else 0.0
    return [
        Point(np.hstack([np.eye(3), -spatial.skew(vertex)]), contact.normal, leans, friction)
        for vertex in contact.vertices
    ]
