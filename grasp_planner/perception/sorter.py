"""Tells objects from furniture, from pieces of wall, and from swells of the support."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from grasp_planner.geometry import Obstacle
from grasp_planner.perception.completion import Patch, far_side
from grasp_planner.perception.containers import Container
from grasp_planner.perception.heap import SeenObject, thinned
from grasp_planner.perception.masks import is_over_floor, known_floor
from grasp_planner.perception.options import HeapOptions
from grasp_planner.perception.support import Plane, inset, plane_of
from grasp_planner.perception.view import BORDER, Mask, View
from grasp_planner.spatial import Array

_OVERHANG = 0.03  # m past what was seen of the support, which an object may hide
_STEP_UP = 0.006  # m by which a neighbour must be nearer and higher, to lie on an object
_LONGEST_CUT_OFF = 0.2  # m: anything longer that leaves the picture is furniture
_SLIVER = 0.01  # m from a wall: what lies wholly within it is the wall's noise
_LOW = 0.008  # m above the noise, below which only an edge or a colour makes an object
_EDGE, _SHARP = 1.2, 0.55  # times the noise, and of its height, by which a low object steps up at its edge
_SWELL = 0.006  # m: the swells of real, empty bins were lower
_OTHER_COLOR = 0.2  # in RGB from 0 to 1
_SHEET, _BESIDE_WALL = 0.02, 0.05  # m: so thin a piece, so high and so near a wall, is a part of that
_UPRIGHT = 0.7  # the most upward part of such a piece's normal
_FEWEST_LOW = 50  # pixels
_SAME_FLOOR = 0.005  # m above a known floor, within which a fitted one is the same
_FLAT = 0.01  # m from a wall's plane
_FRAGMENT = 0.03  # m from furniture, within which most of a piece of it lies


class _Furniture:
    """What is too large to be an object. Holes in the depth cut pieces off it."""

    def __init__(self) -> None:
        self._trees, self._planes = list[KDTree](), list[Array]()

    def add(self, points: Array, normal: Array) -> None:
        self._trees.append(KDTree(thinned(points, _FRAGMENT / 3)))
        offset = np.median(points @ normal)
        if abs(normal[2]) < _UPRIGHT and np.mean(np.abs(points @ normal - offset) < _FLAT) > 0.9:
            self._planes.append(np.r_[normal, -offset])

    def has(self, points: Array) -> bool:
        """Whether they lie close to a piece, or in the plane of a wall."""
        near = (np.isfinite(tree.query(points, distance_upper_bound=_FRAGMENT)[0]) for tree in self._trees)
        on = (np.abs(points @ plane[:3] + plane[3]) < _FLAT for plane in self._planes)
        return any(each.mean() > 0.5 for each in near) or any(each.mean() > 0.8 for each in on)


class Sorter:
    """`heights` above the ground and `bands` of noise are each pixel's, in m, where there is a support."""

    def __init__(
        self,
        view: View,
        labels: np.ndarray,
        options: HeapOptions,
        support: Plane | None = None,
        containers: list[Container] | None = None,
        ground: tuple[Array, Array] | None = None,
        known: Sequence[Obstacle] = (),
    ) -> None:
        self._view, self._support, self._containers = view, support, containers or []
        self._labels, self._options, self._known = labels, options, known
        self._heights, self._bands = ground or (np.zeros(labels.shape), np.zeros(labels.shape))
        self._furniture = _Furniture()
        self.doubtful: list[Array] = []

    def object_at(self, rows: np.ndarray, columns: np.ndarray, is_chosen: bool) -> SeenObject | None:
        view, points = self._view, self._view.points[rows, columns]
        holder = next((c for c in self._containers if np.median(c.locate(points[::8])[0]) > 0), None)
        if not is_chosen and not self._is_object(rows, columns, holder):
            return None
        (is_outline, is_under), outward = np.zeros((2, len(rows)), bool), np.zeros((len(rows), 2))
        for i, j in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            ends = self._labels[rows + i, columns + j] != self._labels[rows, columns]
            is_outline[ends], outward[ends] = True, outward[ends] + (j, i)
        for i, j in ((0, 3), (0, -3), (3, 0), (-3, 0)):
            beside = rows + i, columns + j
            is_other = (self._labels[beside] > 0) & (self._labels[beside] != self._labels[rows, columns])
            is_nearer = view.depth[beside] < view.depth[rows, columns] - _STEP_UP
            is_under |= is_other & is_nearer & (view.points[beside][:, 2] > points[:, 2] + _STEP_UP)
        seen = Patch(points, view.normals(rows, columns))
        # On average the true edge lies half a pixel beyond the last pixel.
        beyond = (
            outward[is_outline] @ view.X_WC[:3, :2].T * (view.pitch / 2 * view.depth[rows[0], columns[0]])
        )
        estimated = far_side(view, seen, points[is_outline] + beyond, self._floor_under(points, holder))
        return SeenObject(seen, estimated, float(is_under[is_outline].mean()), holder is not None)

    def _floor_under(self, points: Array, holder: Container | None) -> Array | None:
        """A known floor is truer than a fitted one, unless the fitted one is something that lies on it."""
        seen = plane_of(holder.X_WB) if holder else plane_of(self._support.X_WS) if self._support else None
        known, middle = known_floor(points[::8], self._known), np.r_[points.mean(axis=0), 1]
        if known is None or seen is None:
            return seen
        return known if (known - seen) @ middle < _SAME_FLOOR else seen

    def _is_object(self, rows: np.ndarray, columns: np.ndarray, holder: Container | None) -> bool:
        """Call it for the largest first."""
        points, support = self._view.points[rows, columns], self._support
        centred = points - points.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred)[1]
        thickness, breadth, length = np.ptp(centred @ axes, axis=0)
        if length > self._options.max_object_size:
            self._furniture.add(points, axes[:, 0])
            return False
        if support is None:
            return True
        floor = support.local(holder.X_WB[:3, 3])[2] if holder else 0.0
        heights, band = self._heights[rows, columns] - floor, float(np.median(self._bands[rows, columns]))
        top = float(np.percentile(heights, 90))
        if top < 1.5 * band:
            return False
        if top < band + _LOW and not self._stands_out(rows, columns, top, band):
            if top > _SWELL and len(rows) >= _FEWEST_LOW and self._is_on_a_floor(points, holder):
                self.doubtful.append(points.mean(axis=0))
            return False
        if holder:
            reach = np.percentile(holder.locate(points)[0], 90) - holder.ribs
            is_sheet = thickness < _SHEET and (abs(axes[2, 0]) < _UPRIGHT or breadth < _SHEET)
            return bool(reach > (_BESIDE_WALL if is_sheet and top > _BESIDE_WALL else _SLIVER))
        height, width = self._labels.shape
        margin = min(rows.min(), columns.min(), height - 1 - rows.max(), width - 1 - columns.max())
        if margin <= BORDER + 1 and (self._containers or length > _LONGEST_CUT_OFF):
            return False
        if is_over_floor(np.median(points, axis=0), self._known):
            return True
        if any(
            each.open_sides or abs(support.local(each.X_WB[:3, 3])[2]) < band for each in self._containers
        ):
            return False  # what was taken for a table is the floor of this bin and of its neighbours
        is_over = np.mean(inset(support.outline, support.local(points)) > -_OVERHANG) > 0.3
        return bool(is_over) and not self._furniture.has(points[::4])

    def _is_on_a_floor(self, points: Array, holder: Container | None) -> bool:
        """Of a container, and clear of its walls."""
        if holder:
            return bool(np.median(holder.locate(points)[0]) - holder.ribs > _SLIVER)
        return is_over_floor(np.median(points, axis=0), self._known)

    def _stands_out(self, rows: np.ndarray, columns: np.ndarray, top: float, band: float) -> bool:
        """Whether a low thing has a step round most of its outline, or another colour than the ground."""
        window = np.s_[
            rows.min() - BORDER : rows.max() + BORDER + 1, columns.min() - BORDER : columns.max() + BORDER + 1
        ]
        own: Mask = self._labels[window] == self._labels[rows[0], columns[0]]
        heights, color = self._heights[window], self._view.color
        outside = ndimage.maximum_filter(own, 7) & ~ndimage.maximum_filter(own, 3)
        is_ground = outside & (heights < band)
        if is_ground.sum() < 0.5 * outside.sum() or len(rows) < _FEWEST_LOW:
            return False
        if color is not None:
            contrast = np.median(color[window][own], axis=0) - np.median(color[window][is_ground], axis=0)
            if np.linalg.norm(contrast) > _OTHER_COLOR:
                return True
        inside = own & ~ndimage.minimum_filter(own, 7)
        step = np.percentile(heights[inside], 65) - np.percentile(heights[is_ground], 65)
        return bool(step > max(_EDGE * band, _SHARP * top) * (1.0 if color is None else 1.3))
