"""The outline of a shape in a plane."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from grasp_planner.spatial import Array


class Rectangle(NamedTuple):
    center: Array
    axes: Array  # a rotation, whose columns are along its sides
    size: Array
    fill: float  # the share of it that the points' hull covers

    @property
    def pose(self) -> Array:
        """Of its centre, in the plane z = 0."""
        X = np.eye(4)
        X[:2, :2], X[:2, 3] = self.axes, self.center
        return X


def bounding_rectangle(points: Array) -> Rectangle:
    """The least one round points in a plane. Of its four rotations, it has the one nearest to none."""
    try:
        hull = ConvexHull(points)
    except QhullError:  # a point or a line
        return Rectangle(
            (points.min(axis=0) + points.max(axis=0)) / 2, np.eye(2), np.ptp(points, axis=0), 0.0
        )
    angles = (np.arctan2(hull.equations[:, 1], hull.equations[:, 0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    angles = angles[np.argsort(np.abs(angles))]
    axes = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)
    local = points[hull.vertices] @ axes
    low, high = local.min(axis=1), local.max(axis=1)
    areas = (high - low).prod(axis=1)
    best = int(np.argmax(areas <= areas.min() * (1 + 1e-6)))
    center = axes[best] @ (low[best] + high[best]) / 2
    return Rectangle(center, axes[best], high[best] - low[best], float(hull.volume / areas[best]))


class Outline(NamedTuple):
    corners: Array
    edges: Array  # rows n, d, inside which n·p + d ≤ 0. A point or a line has none.

    def depth_of(self, point: Array) -> float:
        """How far inside it a point is."""
        return float(-(self.edges @ [*point, 1]).max()) if len(self.edges) else 0.0


def outline(points: Array) -> Outline:
    """The convex hull of points in a plane."""
    try:
        hull = ConvexHull(points)
    except QhullError:
        return Outline(points[[points.sum(axis=1).argmin(), points.sum(axis=1).argmax()]], np.empty((0, 3)))
    return Outline(points[hull.vertices], hull.equations)
