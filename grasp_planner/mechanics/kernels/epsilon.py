"""Epsilon for a batch, each proved, or else left NaN for Qhull.

Only the facet nearest to the origin is pushed outward, so most of the hull is never built. The points'
support along any direction bounds epsilon from above, and a closed surface about the origin from below.
"""

import math
from typing import NamedTuple

from grasp_planner.jit import batch_kernel, step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.mechanics.kernels.force import Simplex
from grasp_planner.mechanics.kernels.generators import Grasps, fill_generators
from grasp_planner.mechanics.kernels.hull import Hull, add_vertex, height, start_simplex
from grasp_planner.spatial import Array


class Edges(NamedTuple):
    """The polyhedral cones of some grasps."""

    sections: Array
    """Of every model that is not passive, like `section_starts`."""
    section_starts: Indices
    passive: Array
    """The wrenches of each grasp's passive contacts, like `passive_starts`, counted from the first grasp."""
    passive_starts: Indices
    zero: float
    """The epsilon that reads as none, and the error allowed in any other: see `tolerances.py`."""
    tolerance: float


@step
def clears_ball(hull: Hull, used: int, radius: float) -> bool:
    """Whether every facet, judged by its vertices, passes outside both the ball and the inner point.

    Then no facet parts the origin from that point, so the surface, and the hull, enclose the ball.
    """
    for facet in range(used):
        if hull.offsets[facet] == math.inf:
            continue
        inner = 0.0
        for k in range(6):
            inner += hull.normals[facet, k] * hull.center[k]
        is_clear = True
        for k in range(6):
            level = height(hull, facet, hull.vertex_points[hull.vertices[facet, k]])
            is_clear &= (level >= radius) & (level > inner)
        if not is_clear:
            return False
    return True


@step
def _inradius(hull: Hull, count: int, zero: float, tolerance: float, stamp: int) -> float:
    if not start_simplex(hull, count, zero):
        return 0.0
    used, upper = 7, math.inf
    for vertex in range(7, len(hull.vertex_points)):
        nearest, lower = 0, math.inf
        for facet in range(used):
            if hull.offsets[facet] < lower:
                nearest, lower = facet, hull.offsets[facet]
        farthest, reach = 0, -math.inf
        for point in range(count):
            level = height(hull, nearest, point)
            farthest, reach = (point, level) if level > reach else (farthest, reach)
        if not (lower < math.inf and reach > -math.inf):
            break
        upper = min(upper, reach)
        if upper <= zero:
            return 0.0
        if upper - lower <= tolerance / 100:
            return upper if clears_ball(hull, used, max(upper - tolerance, zero)) else math.nan
        hull.vertex_points[vertex] = farthest
        used = add_vertex(hull, used, vertex, nearest, stamp + vertex)
    return math.nan


@batch_kernel
def solve_epsilons(
    grasps: Grasps, edges: Edges, work: Simplex, hull: Hull, out: Array, first: int, last: int
) -> None:
    """Fill `out` for the grasps from `first` up to `last`."""
    for grasp in range(first, last):
        count, contact = 0, grasps.grasp_starts[grasp]
        for edge in range(edges.passive_starts[grasp - first], edges.passive_starts[grasp - first + 1]):
            for k in range(6):
                hull.points[count, k] = edges.passive[edge, k]
            count += 1
        for p in range(fill_generators(grasps, grasp, work)):
            contact += work.vertices[p] >= grasps.contact_starts[contact + 1]
            model = grasps.models[contact]
            for edge in range(edges.section_starts[model], edges.section_starts[model + 1]):
                for k in range(6):
                    entry = 0.0
                    for j in range(4):
                        entry += edges.sections[edge, j] * work.generators[p, j, k]
                    hull.points[count, k] = entry
                count += 1
        out[grasp] = _inradius(hull, count, edges.zero, edges.tolerance, grasp * len(hull.vertex_points))
