"""Distances from one movable shape to some that stand still."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle, Surface
from grasp_planner.geometry.proximity.pieces import geometry_of, pack
from grasp_planner.geometry.proximity.search import Shapes, measure
from grasp_planner.spatial import Array

_CONTACT = 2e-4  # m
_LONGEST_FALL = 5.0  # m
_STRIDE = 0.002  # m: the least step of a fall beside a wall


class Landing(NamedTuple):
    height: float  # m fallen
    obstacle: Obstacle


class Probe:
    def __init__(self, shape: Surface, obstacles: Sequence[Obstacle]) -> None:
        self.obstacles = obstacles
        own, others = geometry_of(shape), [geometry_of(obstacle.shape) for obstacle in obstacles]
        pieces, root = pack([own, own.hull, *others])
        roots = np.array([root[geometry] for geometry in (own, *others)])
        self._shapes = Shapes(pieces, roots, np.r_[root[own.hull], roots[1:]])
        self._poses = np.array([np.eye(4), *(obstacle.X_WO for obstacle in obstacles)])
        self._pairs = np.column_stack([np.zeros(len(others), np.int64), 1 + np.arange(len(others))])

    def distances(self, X_WS: Array, within: float = np.inf) -> Array:
        """In m to each obstacle, negative where they overlap. Past `within`, only a lower bound."""
        poses = np.concatenate([X_WS[None], self._poses[1:]])
        return measure(self._shapes, poses, self._pairs, np.full(len(self._pairs), within))[0]

    def fall(self, X_WS: Array, limit: float = _LONGEST_FALL) -> Landing | None:
        """What the shape meets on its way straight down, or None if it meets nothing within `limit`."""
        height = 0.0
        while len(self.obstacles) and height <= limit:
            distances = self.distances(spatial.pose([0, 0, -height]) @ X_WS, limit - height)
            nearest = int(distances.argmin())
            gap = float(distances[nearest])
            if gap < _CONTACT:
                return Landing(max(height + gap, 0.0), self.obstacles[nearest])
            height += max(gap, _STRIDE)
        return None
