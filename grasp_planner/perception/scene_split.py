"""Sorts the pixels of a view into the support, containers, objects, and all else that is in the way."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.perception import segments
from grasp_planner.perception.completion import STEP, Patch, far_side, skirt
from grasp_planner.perception.containers import Container, find_containers
from grasp_planner.perception.heap import Heap, SeenObject, thinned
from grasp_planner.perception.masks import is_in_box, is_on_bodies, pixels_in
from grasp_planner.perception.options import HeapOptions
from grasp_planner.perception.support import Plane, find_support, inset
from grasp_planner.perception.view import BORDER, Mask, View
from grasp_planner.spatial import Array

_OVERHANG = 0.03  # m past what was seen of the support, which an object may hide
_STEP_UP = 0.006  # m by which a neighbour must be nearer and higher, to lie on an object
_LONGEST_CUT_OFF = 0.2  # m: anything longer that leaves the picture is furniture
_SLIVER = 0.01  # m from a wall: what lies wholly within it is the wall's noise
_MOST_OBJECTS, _FEWEST_PIXELS = 200, 4
_SLAB = 0.02  # m: the thickness of the support as an obstacle
_FAR_SPACING = 0.012  # m between the points of what lies below the support


def perceive(
    view: View,
    options: HeapOptions | None = None,
    *,
    region: Obstacle | None = None,
    target: Mask | None = None,
    known: Sequence[Obstacle] = (),
) -> Heap:
    """The view's world must have z up; see `leveled`. With no support in view, nothing is taken for one.

    Only what lies in the box `region` is an object. `target` marks the pixels of one object, as `pixels_in`
    and `pixels_at` give them: it is then the only object, and all else is fixed. What lies on a `known` body
    is no object.
    """
    options = options or HeapOptions()
    focus = target if region is None else pixels_in(view, region)
    support = find_support(view, focus=focus)
    raised, is_beneath, containers = view.is_seen.copy(), np.zeros_like(view.is_seen), []
    depths = view.depth[raised]
    spacing = view.pitch * float(np.percentile(depths[::20], 25)) if len(depths) else STEP
    if support:
        p_S = support.local(view.points[view.is_seen])
        containers = find_containers(p_S, support, spacing)
        raised[view.is_seen] = p_S[:, 2] > support.band
        is_apart = ((p_S[:, :2] < support.bounds[0]) | (p_S[:, :2] > support.bounds[1])).any(axis=1)
        is_beneath[view.is_seen] = (p_S[:, 2] < -support.band) | (is_apart & (p_S[:, 2] <= support.band))
        for container in containers:
            insets, heights = container.locate(view.points[raised])
            raised[raised] = (insets < 0) | (heights > support.band)
    folds, loose = (
        segments.find_folds(view, raised, spacing, support.noise if support else 0.0),
        raised.copy(),
    )
    for container in containers if target is None else ():
        loose &= ~segments.wall_pixels(view, container, raised, folds)
    loose[loose] = ~is_on_bodies(view.points[loose], known)
    labels = segments.segment(view, loose, folds, spacing)
    if target is not None:
        labels = _singled_out(labels, target)

    sorter, objects, is_fixed = _Sorter(view, support, containers, labels, options), [], raised.copy()
    sizes, windows = np.bincount(labels.ravel()), ndimage.find_objects(labels)
    for label in np.argsort(-sizes[1:], kind="stable")[:_MOST_OBJECTS] + 1:
        if sizes[label] < max((options.min_object_size / spacing) ** 2, _FEWEST_PIXELS):
            break
        window = windows[label - 1]
        rows, columns = np.nonzero(labels[window] == label)
        rows, columns = rows + window[0].start, columns + window[1].start
        is_wanted = region is None or focus is None or focus[rows, columns].mean() > 0.5
        if is_wanted and (found := sorter.object_at(rows, columns, is_chosen=target is not None)):
            objects.append(found)
            is_fixed[rows, columns] = False
    walls = [
        wall
        for index, each in enumerate(containers)
        for wall in each.walls(f"container_{index}", options.calibration_error)
    ]
    for wall in walls:
        is_fixed[is_fixed] = ~is_in_box(view.points[is_fixed], wall)
    fixed = view.points[is_fixed]
    if support:
        outline = view.points[is_fixed & ~ndimage.binary_erosion(is_fixed & ~folds)]
        fixed = np.vstack([fixed, skirt(view, thinned(outline, STEP), _plane(support.X_WS))])
    skip = max(int(_FAR_SPACING / spacing), 1)
    points = np.vstack([thinned(fixed), view.points[::skip, ::skip][is_beneath[::skip, ::skip]]])
    return Heap(
        objects,
        _floors(support, containers, options.calibration_error / 3) + walls,  # a tilt moves them little
        points,
        view,
        support,
        containers,
    )


def one_object(view: View) -> Heap:
    """For a view from which all but one object has been cut away."""
    rows, columns = np.nonzero(view.is_seen)
    if len(rows) < _FEWEST_PIXELS:
        return Heap([], view=view)
    sorter = _Sorter(view, None, [], view.is_seen.astype(np.int32), HeapOptions())
    return Heap(list(filter(None, [sorter.object_at(rows, columns, is_chosen=True)])), view=view)


def _floors(support: Plane | None, containers: list[Container], margin: float) -> list[Obstacle]:
    found = []
    if support:
        low, high = support.bounds
        X_SB = spatial.pose([*(low + high) / 2, margin - _SLAB / 2])
        found.append(Obstacle("support", Box([*high - low, _SLAB]), support.X_WS @ X_SB))
    for index, container in enumerate(containers):
        X_WO = container.X_WB @ spatial.pose([0, 0, margin - _SLAB / 2])
        found.append(Obstacle(f"container_{index}/floor", Box([*container.size[:2], _SLAB]), X_WO))
    return found


class _Sorter:
    """Tells objects from furniture and noise."""

    def __init__(
        self,
        view: View,
        support: Plane | None,
        containers: list[Container],
        labels: np.ndarray,
        options: HeapOptions,
    ) -> None:
        self._view, self._support, self._containers = view, support, containers
        self._labels, self._options = labels, options

    def object_at(self, rows: np.ndarray, columns: np.ndarray, is_chosen: bool) -> SeenObject | None:
        view, points = self._view, self._view.points[rows, columns]
        holder = next((c for c in self._containers if np.median(c.locate(points[::8])[0]) > 0), None)
        floor = _plane(holder.X_WB) if holder else _plane(self._support.X_WS) if self._support else None
        if not is_chosen and not self._is_object(rows, columns, floor, holder):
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
        estimated = far_side(view, seen, points[is_outline] + beyond, floor)
        return SeenObject(seen, estimated, float(is_under[is_outline].mean()), holder is not None)

    def _is_object(
        self, rows: np.ndarray, columns: np.ndarray, floor: Array | None, holder: Container | None
    ) -> bool:
        points, support = self._view.points[rows, columns], self._support
        centred = points - points.mean(axis=0)
        length = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1][:, 2])
        if length > self._options.max_object_size:
            return False
        if support is None or floor is None:
            return True
        if np.percentile(points @ floor[:3] + floor[3], 90) < 1.5 * support.band:
            return False
        if holder:
            return bool(np.percentile(holder.locate(points)[0], 90) > _SLIVER)
        height, width = self._labels.shape
        margin = min(rows.min(), columns.min(), height - 1 - rows.max(), width - 1 - columns.max())
        if margin <= BORDER + 1 and (self._containers or length > _LONGEST_CUT_OFF):
            return False
        return bool(np.mean(inset(support.outline, support.local(points)) > -_OVERHANG) > 0.3)


def _singled_out(labels: np.ndarray, target: Mask) -> np.ndarray:
    """One label: the segments that lie mostly in `target`, or else its part of the likeliest one."""
    marked = np.bincount(labels[target], minlength=labels.max() + 1)
    marked[0] = 0
    is_chosen = marked > 0.7 * np.bincount(labels.ravel())
    if marked[is_chosen].sum() > marked.sum() / 2:
        return is_chosen[labels].astype(np.int32)
    return (target & (labels == marked.argmax()) & (labels > 0)).astype(np.int32)


def _plane(X_WS: Array) -> Array:
    return np.r_[X_WS[:3, 2], -X_WS[:3, 2] @ X_WS[:3, 3]]
