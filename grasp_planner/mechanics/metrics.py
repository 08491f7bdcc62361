"""Measures of a grasp's wrench space, in the plane or in space. More is better in each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.mechanics.tolerances import CLOSURE
from grasp_planner.spatial import Array

MAX_LINF_POINTS = 1000  # in six dimensions, Qhull can take minutes over more


@dataclass(frozen=True)
class WrenchSpace:
    """What one grasp can exert, about the centre of mass, with torque divided by the torque scale."""

    grasp_map: Array
    """G: a column for each force or torque that the contacts can pass on."""
    contact_edges: list[Array]
    """For each contact, a row for each edge of its cone, with normal force 1."""

    @property
    def edges(self) -> Array:
        """Those of all contacts."""
        return np.concatenate(self.contact_edges)


# The solvers are imported where they are used: most scoring needs none of them, and they load slowly.


def epsilon_l1(space: WrenchSpace) -> float:
    """The least wrench that cannot be resisted when the normal forces add up to 1."""
    from grasp_planner.mechanics.reference import hull_epsilon

    return hull_epsilon(space.edges)


def epsilon_linf(space: WrenchSpace) -> float:
    """The least wrench that cannot be resisted when each normal force is at most 1."""
    from grasp_planner.mechanics.reference import hull_epsilon

    sums = np.zeros((1, space.edges.shape[1]))
    for edges in space.contact_edges:
        if len(sums) * (len(edges) + 1) > MAX_LINF_POINTS:
            raise InputError(
                f"epsilon_linf is limited to {MAX_LINF_POINTS} sums of cone edges, such as 3 frictional "
                "contacts with 8 edges or 4 with 4; use fewer contacts or cone_edges"
            )
        sums = np.vstack([sums, *(sums + edge for edge in edges)])
    return hull_epsilon(sums) if epsilon_l1(space) > 0 else 0.0


def min_weight(space: WrenchSpace) -> float:
    """The largest least weight of a mean of the edges that is zero, times their number. 1 at best."""
    from grasp_planner.mechanics.reference import solve_linear

    edges = space.edges
    count, dimension = edges.shape
    if np.linalg.matrix_rank(edges, tol=CLOSURE) < dimension:
        return 0.0
    # Each weight is a part of its own plus the least weight, which is the last variable over the count.
    rows = np.vstack([edges.T, np.ones(count)])
    weights = solve_linear(
        c=-np.eye(1, count + 1, count)[0],
        A_eq=np.column_stack([rows, rows.mean(axis=1)]),
        b_eq=np.eye(dimension + 1)[-1],
    )
    return 0.0 if weights is None else max(float(weights[-1]), 0.0)


def volume(space: WrenchSpace) -> float:
    """Of the hull of the edges."""
    from grasp_planner.mechanics.reference import convex_hull

    hull = convex_hull(space.edges)
    return 0.0 if hull is None else float(hull.volume)


def least_singular_value(space: WrenchSpace) -> float:
    """Of G, and 0 when it lacks full rank."""
    singular = np.linalg.svd(space.grasp_map, compute_uv=False)
    return float(singular[-1]) if len(singular) == len(space.grasp_map) and singular[-1] > CLOSURE else 0.0


def isotropy(space: WrenchSpace) -> float:
    """G's least singular value over its greatest."""
    return least_singular_value(space) / float(np.linalg.norm(space.grasp_map, 2))


METRICS: dict[str, Callable[[WrenchSpace], float]] = {
    "epsilon_linf": epsilon_linf,
    "min_weight": min_weight,
    "volume": volume,
    "least_singular_value": least_singular_value,
    "isotropy": isotropy,
}
