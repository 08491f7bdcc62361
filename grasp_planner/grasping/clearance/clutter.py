"""A heap and its surroundings, in the forms that `sweep` takes."""

from collections.abc import Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.clearance.blocks import Blocks
from grasp_planner.perception import Heap
from grasp_planner.spatial import Array

SPACING = 0.003  # m between an obstacle's points
_BLOCK = 0.02  # m across a block of points


class Clutter:
    """The objects of a heap, and all else within `reach` of `near`, in m, whose label is -1."""

    def __init__(self, heap: Heap, obstacles: Sequence[Obstacle], near: Array, reach: float) -> None:
        within = np.array([near.min(axis=0) - reach, near.max(axis=0) + reach])
        others, self.poses, self.halves = _points_and_boxes(
            [*heap.obstacles(objects=False), *obstacles], within
        )
        shapes = [thing.surface for thing in heap.objects]
        self.points = np.vstack([*(shape.points for shape in shapes), others])
        self.labels = np.repeat([*range(len(shapes)), -1], [*(len(s.points) for s in shapes), len(others)])
        normals = np.vstack([*(shape.normals for shape in shapes), np.zeros_like(others)])
        self.blocks, self._block_labels = _grouped(self.points, normals, self.labels)

    def blocks_of(self, index: int) -> Blocks:
        first, end = np.searchsorted(self._block_labels, [index, index + 1])
        points, normals, starts, centers, radii = self.blocks
        return Blocks(points, normals, starts[first : end + 1], centers[first:end], radii[first:end])


def _grouped(points: Array, normals: Array, labels: Indices) -> tuple[Blocks, Indices]:
    """Blocks that each hold points of one object, and their labels, which rise."""
    x, y, z = (points.T / _BLOCK).astype(np.int64) & 0xFFFF
    keys = labels << 48 | x << 32 | y << 16 | z
    order = np.argsort(keys, kind="stable")
    points, starts = points[order], np.r_[0, np.flatnonzero(np.diff(keys[order])) + 1, len(points)]
    low, high = (bound.reduceat(points, starts[:-1]) for bound in (np.minimum, np.maximum))
    radii = np.linalg.norm(high - low, axis=1) / 2
    return Blocks(points, normals[order], starts, (low + high) / 2, radii), labels[order[starts[:-1]]]


def _points_and_boxes(obstacles: Sequence[Obstacle], within: Array) -> tuple[Array, Array, Array]:
    """The points of those that are no boxes, inside some bounds; and the boxes' poses and half sizes."""
    points = [np.empty((0, 3))]
    middle = within.mean(axis=0)
    radius = np.linalg.norm(np.ptp(within, axis=0)) / 2
    for each in (each for each in obstacles if not isinstance(each.shape, Box)):
        near = spatial.transform_points(spatial.invert(each.X_WO), middle) + np.array([[-radius], [radius]])
        points.append(spatial.transform_points(each.X_WO, each.shape.obstacle_points(SPACING, near)))
    boxes = [each for each in obstacles if isinstance(each.shape, Box)]
    halves = np.array([box.shape.extents / 2 for box in boxes]).reshape(-1, 3)
    return np.vstack(points), np.array([box.X_WO for box in boxes]).reshape(-1, 4, 4), halves
