"""A polytope in six dimensions that grows one vertex at a time, kept as a closed surface of simplices.

A new facet's plane is a positive mix of the two planes that meet at its ridge on the horizon. That solves no
system of equations, so coplanar points, which every friction cone has, do no harm. Whichever facets rounding
lets a point see, the surface stays closed, and it keeps the first simplex's centre inside.
"""

import math
from typing import NamedTuple

from grasp_planner.jit import step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.spatial import Array

_COPLANAR = 1e-12


class Hull(NamedTuple):
    """The work space of a convex hull in six dimensions."""

    points: Array
    normals: Array
    offsets: Array
    """Each facet is normal·x = offset. Infinite in a place that is free."""
    vertices: Indices
    neighbours: Indices
    """The facet that lies across from each vertex."""
    heights: Array
    """Of the newest vertex above each facet whose `seen` is its number."""
    seen: Indices
    free: Indices
    """A stack of places. Its first entry is its length."""
    horizon: Indices
    vertex_points: Indices
    vertex_keys: Indices
    """Random bits for each vertex, whose exclusive or names a set of vertices."""
    ridges: Indices
    """A hash table of new ridges that wait for their second facet: stamp, key and owner."""
    axes: Array
    center: Array


@step
def height(hull: Hull, facet: int, point: int) -> float:
    """Of a point along a facet's outward normal."""
    total = 0.0
    for k in range(6):
        total += hull.normals[facet, k] * hull.points[point, k]
    return total


@step
def _mix(hull: Hull, into: int, a: int, weight_a: float, b: int, weight_b: float) -> None:
    square = 0.0
    for k in range(6):
        hull.normals[into, k] = weight_a * hull.normals[a, k] + weight_b * hull.normals[b, k]
        square += hull.normals[into, k] * hull.normals[into, k]
    per_length = 1.0 / math.sqrt(square)
    for k in range(6):
        hull.normals[into, k] *= per_length
    hull.offsets[into] = (weight_a * hull.offsets[a] + weight_b * hull.offsets[b]) * per_length


@step
def _new_axis(axes: Array, known: int) -> None:
    """A unit vector at right angles to the first `known` axes, which were made so to one another."""
    start, least = 0, math.inf
    for k in range(6):
        covered = 0.0
        for j in range(known):
            covered += axes[j, k] * axes[j, k]
        start, least = (k, covered) if covered < least else (start, least)
    for k in range(6):
        axes[known, k] = 1.0 if k == start else 0.0
    _orthonormalise(axes, known)


@step
def _orthonormalise(axes: Array, row: int) -> None:
    for j in range(2 * row):  # twice, for a row that is nearly dependent
        along, other = 0.0, j if j < row else j - row
        for k in range(6):
            along += axes[row, k] * axes[other, k]
        for k in range(6):
            axes[row, k] -= along * axes[other, k]
    square = 0.0
    for k in range(6):
        square += axes[row, k] * axes[row, k]
    per_length = 1.0 / math.sqrt(square)
    for k in range(6):
        axes[row, k] *= per_length


@step
def start_simplex(hull: Hull, count: int, flat: float) -> bool:
    """Make facets 0 to 6, one dimension at a time. False when the points lie within `flat` of a plane."""
    hull.vertex_points[0] = 0
    for k in range(6):
        hull.normals[0, k], hull.center[k] = 0.0, hull.points[0, k] / 7
    hull.offsets[0] = 1.0
    for vertex in range(1, 7):
        _new_axis(hull.axes, vertex - 1)
        for k in range(6):
            hull.normals[vertex, k] = hull.axes[vertex - 1, k]
        level, apex, reach = height(hull, vertex, 0), 0, 0.0
        for point in range(count):
            distance = abs(height(hull, vertex, point) - level)
            apex, reach = (point, distance) if distance > reach else (apex, reach)
        if reach <= flat:
            return False
        hull.vertex_points[vertex] = apex
        for k in range(6):
            hull.axes[vertex - 1, k] = hull.points[apex, k] - hull.points[0, k]
            hull.center[k] += hull.points[apex, k] / 7
        _orthonormalise(hull.axes, vertex - 1)
        for k in range(6):
            hull.normals[vertex, k] = -hull.axes[vertex - 1, k]
        hull.offsets[vertex] = height(hull, vertex, 0)
        depth = hull.offsets[vertex] - height(hull, vertex, apex)
        for facet in range(vertex):  # tilt each about its ridge with the new base, to meet the apex
            _mix(hull, facet, facet, depth, vertex, height(hull, facet, apex) - hull.offsets[facet])
    for facet in range(7):
        hull.seen[facet] = 0
        for k in range(6):
            hull.vertices[facet, k] = hull.neighbours[facet, k] = k + (k >= facet)
    hull.free[0] = 0
    return True


@step
def add_vertex(hull: Hull, used: int, vertex: int, visible: int, stamp: int) -> int:
    """Replace the facets that the vertex sees, `visible` among them, by a cone from it to their horizon.

    Returns how many places for facets are now in use, or 0 on failure. `stamp` must be new on every call.
    """
    point, free, horizon, heights = hull.vertex_points[vertex], hull.free, hull.horizon, hull.heights
    free_count = free[0]
    free[free_count + 1], hull.seen[visible] = visible, vertex
    heights[visible] = height(hull, visible, point) - hull.offsets[visible]
    at, end, ridge_count = free_count + 1, free_count + 2, 0
    while at < end:  # the facets that are seen queue up on top of the free stack
        facet = free[at]
        at += 1
        for k in range(6):
            other = hull.neighbours[facet, k]
            if hull.seen[other] != vertex:
                hull.seen[other] = vertex
                heights[other] = height(hull, other, point) - hull.offsets[other]
                free[end] = other
                end += heights[other] > _COPLANAR
            horizon[ridge_count] = 8 * facet + k
            ridge_count += heights[other] <= _COPLANAR
    if used + ridge_count >= len(hull.offsets) or 8 * ridge_count > len(hull.ridges):
        return 0

    mask = 255
    while mask < 16 * ridge_count and 2 * mask < len(hull.ridges):
        mask = 2 * mask + 1
    unmatched, left = 0, free_count
    for ridge in range(ridge_count):
        old, slot = horizon[ridge] >> 3, horizon[ridge] & 7
        kept = hull.neighbours[old, slot]
        new = free[left] if left else used
        left, used = (left - 1, used) if left else (0, used + 1)
        _mix(hull, new, kept, heights[old], old, max(-heights[kept], 0.0))
        hull.seen[new] = 0
        key = back = 0
        for k in range(5):
            corner = hull.vertices[old, k + (k >= slot)]
            hull.vertices[new, k] = corner
            key ^= hull.vertex_keys[corner]
        for k in range(6):
            back = k if hull.neighbours[kept, k] == old else back
        hull.vertices[new, 5], hull.neighbours[new, 5], hull.neighbours[kept, back] = vertex, kept, new
        for k in range(5):
            name = key ^ hull.vertex_keys[hull.vertices[new, k]]
            unmatched += _join(hull, name, 8 * new + k, mask, stamp)

    for at in range(free_count + 1, end):
        left += 1
        free[left] = free[at]
        hull.offsets[free[at]] = math.inf
    free[0] = left
    return used if unmatched == 0 and ridge_count else 0


@step
def _join(hull: Hull, key: int, owner: int, mask: int, stamp: int) -> int:
    """Make neighbours of the two facets that share a ridge. 1 if this is the first of them, else -1."""
    ridges, at = hull.ridges, key & mask
    while ridges[at, 0] == stamp:
        if ridges[at, 1] == key:
            other, ridges[at, 1] = ridges[at, 2], 0
            hull.neighbours[owner >> 3, owner & 7] = other >> 3
            hull.neighbours[other >> 3, other & 7] = owner >> 3
            return -1
        at = (at + 1) & mask
    ridges[at, 0], ridges[at, 1], ridges[at, 2] = stamp, key, owner
    return 1
