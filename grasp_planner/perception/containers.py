"""Bins, totes and trays. Each is known by its rim: a level, closed line, with a hollow inside it."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.perception.support import Plane, inset
from grasp_planner.spatial import Array

_CELL = 0.006  # m, of the height map; a coarser view gets coarser cells
_REACH = 1.0  # m from the middle of the support
_LEVELS, _LEVEL = 4, 0.005  # heights that are tried, and the m either side of each
_LOWEST_RIM = 0.012  # m above the support
_LEAST_SIDE = 0.18  # m: anything smaller is a bowl or a cup, and may be picked
_WIDEST_RIM = 0.03  # m
_LEAST_SEEN = 0.6  # of a rim's length
_THICKEST_FLOOR = 0.04  # m


@dataclass(frozen=True, eq=False)
class Container:
    X_WB: Array
    """The middle of its floor."""
    size: Array
    """Outer length and width, and the height from floor to rim, in m."""
    wall: float
    """The width of its rim, in m."""
    outline: Array
    """Of the rim's outer edge, in B: rows (a, b, c) with a x + b y + c ≤ 0 inside."""

    def locate(self, p_W: Array) -> tuple[Array, Array]:
        """How far each point is inside the rim's inner edge, and how far above the floor, in m."""
        p_B = (p_W - self.X_WB[:3, 3]) @ self.X_WB[:3, :3]
        return inset(self.outline, p_B) - self.wall, p_B[:, 2]

    def walls(self, name: str, margin: float) -> list[Obstacle]:
        """Four boxes, grown by `margin` in m. None unless the rim is a rectangle."""
        found, height = [], self.size[2] + margin
        for axis, sign in itertools.product((0, 1), (-1, 1)) if len(self.outline) == 4 else ():
            size, middle = np.r_[self.size[:2] + 2 * margin, height], np.array([0, 0, height / 2])
            size[axis], middle[axis] = self.wall + 2 * margin, sign * (self.size[axis] - self.wall) / 2
            label = f"{name}/wall{'+' if sign > 0 else '-'}{'xy'[axis]}"
            found.append(Obstacle(label, Box(size), self.X_WB @ spatial.pose(middle)))
        return found


def find_containers(p_S: Array, support: Plane, spacing: float) -> list[Container]:
    """`p_S` holds every seen point in the support's frame, about `spacing` apart."""
    cell = max(_CELL, 1.5 * spacing)
    is_near = (np.abs(p_S[:, 0]) < _REACH) & (np.abs(p_S[:, 1]) < _REACH)
    raised = p_S[is_near & (p_S[:, 2] > _LOWEST_RIM) & (p_S[:, 2] < _REACH)]
    if not len(raised):
        return []
    corner = raised[:, :2].min(axis=0)
    cells = ((raised[:, :2] - corner) / cell).astype(np.intp)
    heights = np.zeros(cells.max(axis=0) + 1)
    np.maximum.at(heights.reshape(-1), np.ravel_multi_index(tuple(cells.T), heights.shape), raised[:, 2])
    counts = np.convolve(np.bincount((heights[heights > 0] / (_LEVEL / 2)).astype(int)), [1, 1, 1], "same")
    found: list[Container] = []
    for _ in range(_LEVELS):
        peak = int(counts.argmax())
        if counts[peak] * cell < 2 * _LEAST_SIDE:
            break
        counts[max(peak - 3, 0) : peak + 4] = 0
        at_level = np.abs(heights - (peak + 0.5) * _LEVEL / 2) < _LEVEL + support.noise
        groups, _ = ndimage.label(ndimage.maximum_filter(at_level, 2), np.ones((3, 3)))
        for index, window in enumerate(ndimage.find_objects(groups), 1):
            if min(side.stop - side.start for side in window) * cell > _LEAST_SIDE:
                is_rim = at_level & (groups == index)
                rim = np.column_stack([corner + (np.argwhere(is_rim) + 0.5) * cell, heights[is_rim]])
                is_known = any(
                    old.locate(spatial.transform_points(support.X_WS, rim))[0].mean() > -0.03 for old in found
                )
                if not is_known and (container := _container(rim, cell, p_S, support)):
                    found.append(container)
    return found


def _container(rim: Array, cell: float, p_S: Array, support: Plane) -> Container | None:
    hull = ConvexHull(rim[:, :2], qhull_options="QJ")
    X_SB, sides = least_rectangle(rim[hull.vertices, :2], hull.equations[:, :2])
    if sides.min() < _LEAST_SIDE:
        return None
    rim = spatial.transform_points(spatial.invert(X_SB), rim)
    outline = ConvexHull(rim[:, :2], qhull_options="QJ").equations
    rim = rim[inset(outline, rim) < _WIDEST_RIM]
    rectangle = _rectangle(sides)
    length = hull.area
    if np.mean(inset(rectangle, rim) < np.median(inset(outline, rim)) + 2 * cell) > 0.8:
        outline, length = rectangle, 2 * sides.sum()  # which also gives the corners that are hidden
    insets, top = inset(outline, rim), float(np.median(rim[:, 2]))
    stretches = int(length / (3 * cell))
    bearings = np.arctan2(*(rim[insets < 2 * cell, :2] / sides).T) / (2 * np.pi) + 0.5
    if len(np.unique((bearings * stretches).astype(int))) < _LEAST_SEEN * stretches:
        return None
    p_B = spatial.transform_points(spatial.invert(X_SB), p_S[:: len(p_S) // 20_000 + 1])
    inside = p_B[inset(outline, p_B) > _WIDEST_RIM, 2]
    if len(inside) < 10 or np.mean(inside < top - 2 * _LEVEL) < 0.25:  # a lid, or a large box
        return None
    wall = 2 * float(np.median(insets)) + cell / 2
    floor = _floor_height(inside, support)
    if outline is rectangle:
        X_SB, sides, wall = _fitted(p_S[np.abs(p_S[:, 2] - top) < _LEVEL], X_SB, sides, wall)
        outline = _rectangle(sides)
    X_WB = support.X_WS @ X_SB @ spatial.pose([0, 0, floor])
    return Container(X_WB, np.r_[sides, top - floor], wall, outline)


def _rectangle(sides: Array) -> Array:
    return np.column_stack([[1, -1, 0, 0], [0, 0, 1, -1], -sides.repeat(2) / 2])


def _fitted(p_S: Array, X_SB: Array, sides: Array, wall: float) -> tuple[Array, Array, float]:
    """A rectangular rim's pose, outer sides and width, by least squares on the points at its height."""
    p_B, edges = spatial.transform_points(spatial.invert(X_SB), p_S), _rectangle(sides - wall)
    offsets = p_B[:, :2] @ edges[:, :2].T + edges[:, 2]
    is_near = np.abs(offsets.max(axis=1)) < wall / 2 + _LEVEL
    (x, y, _), side, offsets = p_B[is_near].T, offsets[is_near].argmax(axis=1), offsets[is_near].max(axis=1)
    terms = np.column_stack([np.eye(4)[side], x * edges[side, 1] - y * edges[side, 0]])
    fit = np.linalg.lstsq(terms, offsets, rcond=None)[0]  # how far each side moves out, and the turn
    wall = 2 * float(np.percentile(np.abs(offsets - terms @ fit), 95))
    X_BC = spatial.pose([*(fit[[0, 2]] - fit[[1, 3]]) / 2, 0], spatial.rotation_from_rotvec([0, 0, fit[4]]))
    return X_SB @ X_BC, -2 * edges[::2, 2] + fit[[0, 2]] + fit[[1, 3]] + wall, wall


def _floor_height(heights: Array, support: Plane) -> float:
    """The lowest level inside the rim. If the contents hide it, that of the support."""
    lowest = heights[heights < np.percentile(heights, 1) + support.band]
    floor = float(np.median(heights[np.abs(heights - np.median(lowest)) < support.band]))
    return floor if -_THICKEST_FLOOR < floor < _THICKEST_FLOOR and len(lowest) > 0.03 * len(heights) else 0.0


def least_rectangle(corners: Array, normals: Array) -> tuple[Array, Array]:
    """The pose and sides of the least rectangle round flat points, with a side across one of `normals`."""
    axes = np.stack([normals, normals[:, ::-1] * [-1, 1]], axis=2)
    along = corners @ axes
    best = np.ptp(along, axis=1).prod(axis=1).argmin()
    R = np.eye(3)
    R[:2, :2] = axes[best]
    middle = axes[best] @ (along[best].min(axis=0) + along[best].max(axis=0)) / 2
    return spatial.pose([*middle, 0], R), np.ptp(along[best], axis=0)
