"""Where to set down an object in a bin that is filling up. B is the middle of that bin's floor."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle
from grasp_planner.perception.heap import thinned
from grasp_planner.pick_place.routes.keyframes import turn_between
from grasp_planner.spatial import Array
from grasp_planner.world import BodyState, World

_CELL = 0.015  # m of the height map, and the least gap at the side
_AROUND = 0.3  # m beyond the walls that the hand may reach
_MOST_ACROSS = 1.0  # m of a large surface that are used
_GAP = 0.003  # m beneath the object, for the error of its estimated shape
_HAND_GAP = 0.002  # m beneath the hand
_HIGHER = 0.05  # m of a second try, where the arm does not fit
_PER_DISTANCE, _PER_TURN = 0.03, 0.006  # m of height that are worth a m of travel, and a rad of turning


class BinSpots:
    def __init__(self, room: Obstacle, seen: Array, placed: Array) -> None:
        """`room` is a box from the floor to the rim. The points are in W, wherever they lie."""
        contents = np.vstack([seen, placed])
        self._X_WB = room.X_WO @ spatial.pose([0, 0, -room.shape.extents[2] / 2])
        self.rim = float(self._X_WB[2, 3] + room.shape.extents[2])
        half = np.minimum(room.shape.extents[:2], _MOST_ACROSS) / 2
        self._middle = ((half + _AROUND) / _CELL).astype(int)
        x, y = (np.abs(np.arange(-n, n + 1)) * _CELL for n in self._middle)
        is_inside = (x[:, None] < half[0] - _CELL / 2) & (y < half[1] - _CELL / 2)
        heights = np.where(is_inside, 0.0, room.shape.extents[2])
        p_B = spatial.transform_points(spatial.invert(self._X_WB), contents)
        cells = np.rint(p_B[:, :2] / _CELL).astype(int)
        is_near = (np.abs(cells) <= self._middle).all(axis=1)
        np.maximum.at(heights, tuple((cells[is_near] + self._middle).T), p_B[is_near, 2])
        self._under_hand = ndimage.maximum_filter(heights, 3)
        self._under_object = np.where(ndimage.binary_erosion(is_inside), heights, np.inf)
        self._spots = np.argwhere(np.isfinite(self._under_object))

    def poses(self, points: Array, X_WG: Array, boxes: Array, allow_drop: bool) -> Iterator[Array]:
        """Motions in W that set an object's points down, lowest first. The hand's `boxes` are in G."""
        middle, hand = points.mean(axis=0), spatial.transform_points(X_WG, _front_faces(boxes))
        points, found = thinned(points, _CELL / 2), []
        ways = np.linalg.norm(self._in_world(self._spots) - middle[:2], axis=1)
        swing = turn_between(middle, self._X_WB[:3, 3])
        for turn in swing + np.radians([0, -45, 45, -90, 90]) if len(self._spots) else ():
            R_BW = self._X_WB[:3, :3].T @ spatial.rotation_from_rpy([0, 0, turn])
            landed = self._rest(self._under_object, (points - middle) @ R_BW.T) + _GAP
            heights = np.maximum(landed, self._rest(self._under_hand, (hand - middle) @ R_BW.T) + _HAND_GAP)
            if not allow_drop:
                heights[heights > landed] = np.inf
            costs = heights + _PER_DISTANCE * ways + _PER_TURN * abs(turn - swing)
            if np.isfinite(costs[best := costs.argmin()]):
                p_B = [*(self._spots[best] - self._middle) * _CELL, heights[best]]
                found.append((costs[best], self._X_WB @ spatial.pose(p_B, R_BW) @ spatial.pose(-middle)))
        best_two = [X for _, X in sorted(found, key=lambda pair: pair[0])[:2]]
        for rise, X in itertools.product((0.0, _HIGHER) if allow_drop else (0.0,), best_two):
            yield spatial.pose([0, 0, rise]) @ X

    def _rest(self, heights: Array, offsets: Array) -> Array:
        """For each spot, the least height of a body's origin at which it is above the map."""
        offsets = offsets[np.argsort(offsets[:, 2])]
        cells = np.rint(offsets[:, :2] / _CELL).astype(int)
        lowest = np.unique(cells @ [1000, 1], return_index=True)[1]
        rows, columns = (self._spots[:, None, k] + cells[lowest, k] for k in (0, 1))
        below = heights[rows.clip(0, heights.shape[0] - 1), columns.clip(0, heights.shape[1] - 1)]
        return np.asarray((below - offsets[lowest, 2]).max(axis=1))

    def _in_world(self, cells: np.ndarray) -> Array:
        return (cells - self._middle) * _CELL @ self._X_WB[:2, :2].T + self._X_WB[:2, 3]


def placed_points(world: World) -> Array:
    """Points in W on the objects that were set down, which a camera may not see."""
    bodies = (body for body in world.obstacles if body.state is BodyState.FREE)
    clouds = (spatial.transform_points(body.X_WO, body.shape.sample(_CELL / 2).points) for body in bodies)
    return np.vstack([np.empty((0, 3)), *clouds])


def _front_faces(boxes: Array) -> Array:
    """Points over both ends of each box, along the approach."""
    grids = (
        np.meshgrid(*(np.linspace(a, b, int((b - a) / _CELL) + 2) for a, b in box.T[:2]), box[:, 2])
        for box in boxes
    )
    return np.vstack([np.reshape(grid, (3, -1)).T for grid in grids])
