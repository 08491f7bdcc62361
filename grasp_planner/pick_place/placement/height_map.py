"""The top of everything in and round an area, on a grid."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.geometry import Box, Mesh, PointCloud
from grasp_planner.geometry.convexity import convex_hull
from grasp_planner.pick_place.placement.area import Area
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState
from grasp_planner.world.edit import VIEW

NOTHING = -1.0  # the height of a cell with no body beneath it
_FINEST, _MOST_ACROSS = 0.002, 220  # m of a cell, and cells along a side
_AROUND = 0.13  # m beyond the area that a hand may reach
_FLUSH = 0.003  # m within which two tops are one surface, which is then the floor if either is
_POINT = 0.008  # m across a cloud's point
_DIRECTIONS = 200  # of the points that stand for a large hull


class HeightMap:
    """Heights are in the area's frame. `is_floor` marks where the lowest layer may rest.

    A fixed body that begins above `headroom`, such as the next shelf, is left out. `seen` are points in W.
    """

    def __init__(self, area: Area, bodies: Sequence[Body], seen: Array, headroom: float) -> None:
        self.cell = max(_FINEST, 2 * area.half.max() / _MOST_ACROSS)
        self._corner = -area.half - np.ceil(_AROUND / self.cell) * self.cell
        self.shape = tuple(np.ceil(-2 * self._corner / self.cell).astype(int).tolist())
        self.is_inside = (np.abs(self.centers(*np.indices(self.shape))) < area.half).all(axis=-1)
        self.top = np.where(self.is_inside & area.is_floor, 0.0, NOTHING)
        self.is_floor, self.is_loose = self.top == 0, np.zeros(self.shape, bool)
        X_CW = spatial.invert(area.X_WC)
        for body in bodies:
            is_loose = body.state is BodyState.FREE or body.owner == VIEW
            if (
                found := self._top_of(body, X_CW @ body.X_WO, np.inf if is_loose else area.rim + headroom)
            ) is None:
                continue
            cells, top = found
            is_floor = body in area.supports if area.supports else body.state is not BodyState.FREE
            self._add(
                cells, top, is_floor & (top > -2 * self.cell) & (top <= area.rim + 2 * self.cell), is_loose
            )
        if len(seen):
            self._add(np.s_[:, :], self._of_points(spatial.transform_points(X_CW, seen)), False, True)

    def centers(self, rows: np.ndarray, columns: np.ndarray) -> Array:
        return self._corner + (np.stack([rows, columns], axis=-1) + 0.5) * self.cell

    def cell_of(self, p_C: Array) -> np.ndarray:
        return np.floor((p_C - self._corner) / self.cell).astype(int)

    def window(self, low: Array, high: Array) -> np.ndarray:
        """The first and the last offsets, in cells, that a rectangle reaches from the middle of a cell."""
        return np.rint(np.array([low, high]) / self.cell).astype(int)

    def highest(self, window: np.ndarray, top: Array | None = None) -> Array:
        """For each cell, the greatest height within a `window` of it."""
        size = window[1] - window[0] + 1
        highest = ndimage.maximum_filter(self.top if top is None else top, size, mode="nearest")
        return np.roll(highest, -(window[0] + size // 2), axis=(0, 1))

    def _add(
        self, cells: tuple[slice, slice], top: Array, is_floor: np.ndarray | bool, is_loose: bool
    ) -> None:
        is_higher = top > self.top[cells] + np.where(is_floor, -_FLUSH, _FLUSH)
        is_higher &= top > NOTHING
        self.top[cells] = np.maximum(self.top[cells], top)
        self.is_floor[cells] = np.where(is_higher, is_floor, self.is_floor[cells])
        self.is_loose[cells] = np.where(is_higher, is_loose, self.is_loose[cells])

    def _top_of(self, body: Body, X_CO: Array, ceiling: float) -> tuple[tuple[slice, slice], Array] | None:
        """Some cells, and the body's top in each."""
        middle = spatial.transform_points(X_CO, body.shape.bounds.mean(axis=0))
        reach = np.abs(X_CO[:3, :3]) @ body.shape.extents / 2
        low, high = np.clip(
            [self.cell_of((middle - reach)[:2]), self.cell_of((middle + reach)[:2]) + 1], 0, self.shape
        )
        if (low >= high).any() or middle[2] - reach[2] > ceiling:
            return None
        cells = np.s_[low[0] : high[0], low[1] : high[1]]
        if isinstance(body.shape, Mesh | PointCloud) and body.state is not BodyState.FREE:
            around = np.linalg.norm(self._corner) + 1.0
            within = spatial.invert(X_CO)[:3, 3] + np.array([[-around], [around]])
            points = spatial.transform_points(X_CO, body.shape.obstacle_points(_POINT / 2, within))
            return cells, self._of_points(points[points[:, 2] <= ceiling])[cells]
        return cells, _top_of_hull(_planes(body, X_CO), self.centers(*np.mgrid[cells]), self.cell)

    def _of_points(self, p_C: Array) -> Array:
        top, cells = np.full(self.shape, NOTHING), self.cell_of(p_C[:, :2])
        is_near = ((cells >= 0) & (cells < self.shape)).all(axis=1)
        np.maximum.at(top, tuple(cells[is_near].T), p_C[is_near, 2])
        return np.asarray(ndimage.maximum_filter(top, int(_POINT / self.cell) | 1))


def _planes(body: Body, X_CO: Array) -> Array:
    """Rows n, d of its hull, inside which n·p + d ≤ 0."""
    points = body.shape.hull_points()
    if not isinstance(body.shape, Box) and len(points) > _DIRECTIONS:
        directions = np.random.default_rng(0).normal(size=(3, _DIRECTIONS))
        points = points[np.unique((points @ np.hstack([directions, np.eye(3), -np.eye(3)])).argmax(axis=0))]
    return np.unique(convex_hull(spatial.transform_points(X_CO, points)).equations.round(6), axis=0)


def _top_of_hull(planes: Array, centers: Array, cell: float) -> Array:
    """The hull is grown sideways by half a cell, so that a thin wall cannot fall between two."""
    top, bottom = np.full((2, *centers.shape[:2]), [[[np.inf]], [[-np.inf]]])
    for x, y, z, offset in planes.tolist():
        room = 0.49 * cell * (abs(x) + abs(y)) - offset - centers @ [x, y]
        if z > 1e-3:
            np.minimum(top, room / z, out=top)
        elif z < -1e-3:
            np.maximum(bottom, room / z, out=bottom)
        else:
            top[room < 0] = -np.inf
    return np.where(top >= bottom, top, NOTHING)
