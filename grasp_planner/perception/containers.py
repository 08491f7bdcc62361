"""Bins, totes and trays. Each is known by a level, closed rim round a hollow, or else by its walls."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.geometry.footprint import bounding_rectangle
from grasp_planner.perception import walls
from grasp_planner.perception.support import Plane, inset
from grasp_planner.perception.view import Mask, View
from grasp_planner.spatial import Array

_CELL = 0.006  # m, of the height map; a coarser view gets coarser cells
_REACH = 1.0  # m from the middle of the support
_LEVELS, _LEVEL = 4, 0.005  # heights that are tried, and the m either side of each
_LOWEST_RIM = 0.012  # m above the support
_LEAST_SIDE = 0.18  # m: anything smaller is a bowl or a cup, and may be picked
_WIDEST_RIM = 0.03  # m
_LEAST_SEEN = 0.6  # of a rim's length
_LONGEST_CHORD = 0.35  # of a curved rim's hull. Two sides of a rectangle leave over 0.41.
_THICKEST_FLOOR, _HIGHEST_RIM, _USUAL_WALL = 0.04, 0.5, 0.01  # m
_OWN_FLOOR = 0.25  # of its inside at the support's height, from which that is its floor
_WALL_POINTS = 12_000
_FLOOR_POINTS, _FLOOR_ROUNDS, _UPWARD, _PATCH = 40, 4, 0.85, 0.025  # counts, a cosine, and m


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

    feet: Array = field(default_factory=lambda: np.zeros(4))
    """For a rectangle's sides +x, -x, +y and -y: m by which the wall's foot is inside the rim."""
    ribs: float = 0.0
    """m by which parts of a wall stand in front of it."""
    open_sides: tuple[int, ...] = ()
    """Those that are out of the picture. It is taken to end where the view does."""

    def locate(self, p_W: Array) -> tuple[Array, Array]:
        """How far each point is inside the walls, and how far above the floor, in m."""
        p_B = (p_W - self.X_WB[:3, 3]) @ self.X_WB[:3, :3]
        if not self.feet.any():
            return inset(self.outline, p_B) - self.wall, p_B[:, 2]
        lean = np.outer(self.feet, np.clip(1 - p_B[:, 2] / self.size[2], 0, 1))
        return -(self.outline[:, :2] @ p_B[:, :2].T + self.outline[:, 2:] + lean).max(
            axis=0
        ) - self.wall, p_B[:, 2]

    def walls(self, name: str, margin: float) -> list[Obstacle]:
        """A box for each side that is seen, grown by `margin` in m. None unless the rim is a rectangle."""
        found, height = [], self.size[2]
        for side in (
            [side for side in range(4) if side not in self.open_sides] if len(self.outline) == 4 else ()
        ):
            (x, y), axis, foot = walls.OUTWARD[side], side // 2, self.feet[side]
            R_BF = spatial.rotation_from_rotvec(np.arctan2(foot, height) * np.array([-y, x, 0]))
            size, middle = np.r_[self.size[:2] + 2 * margin, np.hypot(height, foot) + margin], np.zeros(3)
            size[axis] = self.wall + 2 * margin
            middle[axis] = (x + y) * (self.size[axis] - self.wall - foot) / 2
            middle[2] = (height + margin) / 2
            label = f"{name}/wall{'+-'[side % 2]}{'xy'[axis]}"
            found.append(Obstacle(label, Box(size), self.X_WB @ spatial.pose(middle, R_BF)))
        return found


def find_containers(
    view: View, support: Plane, heights: Array, spacing: float, focus: Mask | None
) -> list[Container]:
    """`heights` are each pixel's above the ground, and `spacing` the m between two.

    One with no closed rim is sought only round the middle of the `focus`, or else of the picture.
    """
    p_S = support.local(view.points.reshape(-1, 3)).reshape(view.points.shape)
    p_S[..., 2] = heights
    found = _by_rims(p_S[view.is_seen], support, spacing)
    rows, columns = np.nonzero((heights > _LOWEST_RIM) & (heights < _HIGHEST_RIM))
    rows, columns = (each[:: len(each) // _WALL_POINTS + 1] for each in (rows, columns))
    raised, normals = p_S[rows, columns], view.normals(rows, columns) @ support.X_WS[:3, :3]
    found = [_with_feet(each, support, raised, normals) for each in found]
    if focus is None or not focus.any():
        focus = np.zeros_like(view.is_seen)
        focus[*(slice(size // 3, 2 * size // 3) for size in focus.shape)] = True
    if not len(central := p_S[focus & view.is_seen]) or (heading := walls.heading_of(normals)) is None:
        return found
    X_SB = walls.turned(heading, np.median(central, axis=0))
    if any(each.locate((support.X_WS @ X_SB)[None, :3, 3])[0] > 0 for each in found):
        return found
    sides = walls.find_walls(spatial.transform_points(spatial.invert(X_SB), raised), normals @ X_SB[:3, :3])
    return [*found, _between(sides, X_SB, p_S[view.is_seen][::8], support)] if sides else found


def _with_feet(container: Container, support: Plane, p_S: Array, n_S: Array) -> Container:
    """With the slope of each wall whose inner face is seen."""
    if len(container.outline) != 4:
        return container
    X_BS = spatial.invert(container.X_WB) @ support.X_WS
    p_B, n_B, feet, ribs = spatial.transform_points(X_BS, p_S), n_S @ X_BS[:3, :3].T, np.zeros(4), 0.0
    for side, rim in enumerate(container.size[:2].repeat(2) / 2 - container.wall):
        wall = walls.find_face(p_B, n_B, side)
        if wall and abs(wall.foot + wall.slope * container.size[2] - rim) < _WIDEST_RIM / 2:
            feet[side], ribs = max(rim - wall.foot, 0.0), max(ribs, wall.ribs)
    return replace(container, feet=np.where(feet > _LEVEL, feet, 0.0), ribs=ribs)


def _between(sides: list[walls.Wall | None], X_SB: Array, p_S: Array, support: Plane) -> Container:
    p_B, seen = spatial.transform_points(spatial.invert(X_SB), p_S), [wall for wall in sides if wall]
    top = max(wall.top for wall in seen)
    rims = np.array([wall.foot + max(wall.slope, 0) * top if wall else np.inf for wall in sides])
    inside = p_B[(p_B[:, :2] @ walls.OUTWARD.T < rims).all(axis=1) & (p_B[:, 2] > -_THICKEST_FLOOR)]
    ends = np.percentile(inside[:, :2] @ walls.OUTWARD.T, 99.5, axis=0) + _WIDEST_RIM
    rims = np.where(np.isinf(rims), ends, rims)
    feet = np.array([rim - wall.foot if wall else 0.0 for rim, wall in zip(rims, sides, strict=True)])
    size, floor = rims[::2] + rims[1::2] + 2 * _USUAL_WALL, _floor_height(inside[:, 2], support)
    X_WB = support.X_WS @ X_SB @ spatial.pose([*(rims[::2] - rims[1::2]) / 2, floor])
    unseen = tuple(side for side, wall in enumerate(sides) if wall is None)
    ribs = max(wall.ribs for wall in seen)
    return Container(X_WB, np.r_[size, top - floor], _USUAL_WALL, _rectangle(size), feet, ribs, unseen)


def _by_rims(p_S: Array, support: Plane, spacing: float) -> list[Container]:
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
    box = bounding_rectangle(rim[:, :2])
    X_SB, sides = box.pose, box.size
    if sides.min() < _LEAST_SIDE:
        return None
    rim = spatial.transform_points(spatial.invert(X_SB), rim)
    outline = ConvexHull(rim[:, :2], qhull_options="QJ").equations
    rim = rim[inset(outline, rim) < _WIDEST_RIM]
    rectangle = _rectangle(sides)
    length = hull.area
    if np.mean(inset(rectangle, rim) < np.median(inset(outline, rim)) + 2 * cell) > 0.8:
        outline, length = rectangle, 2 * sides.sum()  # which also gives the corners that are hidden
    elif np.linalg.norm(np.diff(hull.points[hull.simplices], axis=1), axis=2).max() > _LONGEST_CHORD * length:
        return None  # two sides of a larger rim, whose other corners are out of the picture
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
    if np.mean(np.abs(heights) < support.band) > _OWN_FLOOR:
        return 0.0
    lowest = heights[heights < np.percentile(heights, 1) + support.band]
    floor = float(np.median(heights[np.abs(heights - np.median(lowest)) < support.band]))
    return floor if -_THICKEST_FLOOR < floor < _THICKEST_FLOOR and len(lowest) > 0.03 * len(heights) else 0.0


def measured_floor(view: View, container: Container, band: float) -> Array:
    """`X_WB`, raised and tilted to the lowest level surface that is seen well inside the walls.

    One plane through a table and a floor a little above it would lie beneath that floor.
    """
    rows, columns = (each[::2] for each in np.nonzero(view.is_seen))
    insets, heights = container.locate(view.points[rows, columns])
    is_low = (insets > _WIDEST_RIM / 2) & (np.abs(heights) < _THICKEST_FLOOR / 2)
    rows, columns, X_WB = rows[is_low], columns[is_low], container.X_WB
    is_level = view.normals(rows, columns) @ X_WB[:3, 2] > _UPWARD
    p_B = spatial.transform_points(spatial.invert(X_WB), view.points[rows, columns][is_level])
    if len(p_B) < _FLOOR_POINTS:
        return X_WB
    terms, is_floor = np.column_stack([p_B[:, :2], np.ones(len(p_B))]), np.ones(len(p_B), bool)
    for _ in range(_FLOOR_ROUNDS):
        A, z = terms[is_floor], p_B[is_floor, 2]
        # A small patch of floor says little of the slope.
        a, b, height = fit = np.linalg.solve(A.T @ A + len(A) * np.diag([_PATCH**2, _PATCH**2, 0]), A.T @ z)
        is_floor = p_B[:, 2] < terms @ fit + band
    return X_WB @ spatial.pose([0, 0, height], spatial.rotation_from_rotvec([b, -a, 0]))
