"""Convex hulls of any points, and whether a mesh is its own."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from grasp_planner.spatial import Array

_THICKNESS = 1e-4  # m, given to a flat shape so that it has a hull
_NO_HOLLOW = 0.001  # m: a mesh with no deeper hollow counts as convex
_LARGEST = 10_000  # faces; for a larger mesh, asking would cost more than the answer saves
_PROBES = 250


def convex_hull(points: Array) -> ConvexHull:
    try:
        return ConvexHull(points)
    except QhullError:
        thickened = points[:, None] + _THICKNESS * np.vstack([np.eye(3), -np.eye(3)])
        return ConvexHull(thickened.reshape(-1, 3), qhull_options="QJ")


def hull_if_convex(vertices: Array, faces: np.ndarray) -> ConvexHull | None:
    """None when the triangles leave a hollow or an opening in their hull."""
    if len(faces) > _LARGEST:
        return None
    try:
        hull = ConvexHull(vertices[np.unique(faces)])
    except QhullError:
        return None
    a, b, c = vertices[faces.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    if abs(areas.sum() / hull.area - 1) > 0.01:
        return None
    probed = np.r_[np.argsort(areas)[-_PROBES:], np.arange(0, len(faces), len(faces) // _PROBES + 1)]
    heights = (a + b + c)[probed] / 3 @ hull.equations[:, :3].T + hull.equations[:, 3]
    return hull if heights.max(axis=1).min() > -_NO_HOLLOW else None
