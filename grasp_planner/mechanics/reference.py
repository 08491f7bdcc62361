"""Library solvers for one grasp: what the fast ones are tested against, and fall back on."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, QhullError

from grasp_planner.errors import SolverError
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.conic import ConicProblem
from grasp_planner.mechanics.tolerances import CLOSURE, HOPELESS
from grasp_planner.spatial import Array

MAX_HULL_POINTS = 1000  # in six dimensions, more can take minutes and gigabytes


class ReferenceSolution(NamedTuple):
    """A library solver's answer for one grasp and one load."""

    force: float
    """Infinite when no force holds the load."""
    amounts: Array
    twist: Array
    """The dual: its product with the load is the force. Where none holds, the object escapes along it."""


def conic_force(cones: Cones, load: Array) -> ReferenceSolution:
    """The required force on the exact cones, by Clarabel."""
    size = float(np.linalg.norm(load))
    if size == 0:
        return ReferenceSolution(0.0, np.zeros((len(cones.models), 4)), np.zeros(6))
    problem = force_problem(cones)
    amounts, twist = problem.solve(load / size, problem.variables[-1])
    force = math.inf if amounts is None else float(np.bincount(cones.owners, amounts[:, 0]).max())
    if amounts is None or force > HOPELESS:
        return ReferenceSolution(math.inf, np.zeros((len(cones.models), 4)), twist)
    return ReferenceSolution(force * size, amounts * size, twist)


def force_problem(cones: Cones) -> ConicProblem:
    """Its last variable, the one to minimise, bounds every contact's normal force."""
    problem = ConicProblem(cones, extra=1)
    problem.at_least_zero(problem.variables[-1] - problem.normal_forces)
    return problem


def linear_problem(edges: list[Array], load: Array) -> dict[str, Any]:
    """The required force on polyhedral cones, as `linprog` takes it: a weight for each edge, then t."""
    owners = np.repeat(np.eye(len(edges)), [len(rows) for rows in edges], axis=1)
    return {
        "c": np.append(np.zeros(owners.shape[1]), 1.0),
        "A_ub": np.column_stack([owners, -np.ones(len(edges))]),
        "b_ub": np.zeros(len(edges)),
        "A_eq": np.column_stack([*np.concatenate(edges), np.zeros(len(load))]),
        "b_eq": -load,
    }


class LinearSolution(NamedTuple):
    """A force in N, which is infinite if none holds, and the weight of each edge."""

    force: float
    weights: Array


def linear_force(edges: list[Array], load: Array) -> LinearSolution:
    """The required force on polyhedral cones, and each edge's weight, by SciPy."""
    size = float(np.linalg.norm(load)) or 1.0
    weights = solve_linear(**linear_problem(edges, load / size))
    if weights is None:
        return LinearSolution(math.inf, np.zeros(sum(map(len, edges))))
    return LinearSolution(float(weights[-1]) * size, weights[:-1] * size)


def solve_linear(**problem: Any) -> Array | None:
    """The minimiser of a bounded linear programme, or None when it is infeasible."""
    for method in ("highs-ds", "highs-ipm"):
        found = linprog(**problem, method=method)
        if found.status in (0, 2):
            return found.x if found.status == 0 else None
    raise SolverError(f"linprog broke down: {found.message}")


def convex_hull(points: Array) -> ConvexHull | None:
    """None when the points are flat, where Qhull raises and its joggle would invent a thickness."""
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    if len(points) <= points.shape[1] or spread[-1] <= CLOSURE:
        return None
    if len(points) > MAX_HULL_POINTS:
        raise SolverError(f"{len(points):,} cone edges are too many for Qhull")
    for options in (None, "QJ"):
        try:
            return ConvexHull(points, qhull_options=options)
        except QhullError as error:
            problem = str(error).splitlines()[0]
    raise SolverError(f"Qhull broke down: {problem}")


def hull_epsilon(points: Array) -> float:
    """The radius of the largest ball about the origin inside the points' hull, by Qhull."""
    hull = convex_hull(points)
    if hull is None:
        return 0.0
    # Measured on the points themselves, so that a joggle cannot add to it.
    nearest = hull.equations[np.argsort(-hull.equations[:, -1])[:256], :-1]
    radius = float((points @ nearest.T).max(axis=0).min())
    return radius if radius > CLOSURE else 0.0
