"""Sorts the pixels of a view into the support, containers, objects, and all else that is in the way."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.perception import segments
from grasp_planner.perception.completion import STEP, skirt
from grasp_planner.perception.containers import Container, find_containers, measured_floor
from grasp_planner.perception.ground import heights_and_bands
from grasp_planner.perception.heap import Heap, thinned
from grasp_planner.perception.holes import standing_in_holes
from grasp_planner.perception.masks import is_in_box, is_on_bodies, is_over_floor, pixels_in
from grasp_planner.perception.options import HeapOptions
from grasp_planner.perception.sorter import Sorter
from grasp_planner.perception.support import Plane, find_support, leveled, plane_of
from grasp_planner.perception.view import Mask, View
from grasp_planner.spatial import Array

_MOST_OBJECTS, _FEWEST_PIXELS = 200, 4
_BOWED = 0.005  # m from the plane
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
    """The view's world must have z up. A view with no pose is levelled, and the heap's `view` has that pose.

    Only what lies in the box `region` is an object. `target` marks the pixels of one object, as `pixels_in`
    and `pixels_at` give them: it is then the only object, and all else is fixed. What lies on a `known` body
    is no object.
    """
    options = options or HeapOptions()
    if np.array_equal(view.X_WC, np.eye(4)) and region is None and not known:
        view = leveled(view) or view
    focus = target if region is None else pixels_in(view, region)
    support = find_support(view, focus=focus)
    spacing = (
        view.pitch * float(np.percentile(depths[::20], 25))
        if len(depths := view.depth[view.is_seen])
        else STEP
    )
    raised, containers, ground = view.is_seen.copy(), list[Container](), None
    if support:
        heights, bands = ground = heights_and_bands(view, support)
        containers, raised = find_containers(view, support, heights, spacing, focus), heights > bands
        # The walls of a known bin are known, and a part of one would only be fitted worse.
        containers = [c for c in containers if not (c.open_sides and is_over_floor(c.X_WB[:3, 3], known))]
        for container in containers:
            floor = support.local(container.X_WB[:3, 3])[2]
            raised[raised] = (container.locate(view.points[raised])[0] < 0) | (
                (heights - bands)[raised] > floor
            )
    folds = segments.find_folds(view, raised, spacing, support.noise if support else 0.0)
    loose = raised & np.logical_not(view.is_unchanged)
    for container in containers if target is None else ():
        loose &= ~segments.wall_pixels(view, container, raised, folds)
    loose[loose] = ~is_on_bodies(view.points[loose], known)
    labels = segments.segment(view, loose, folds, spacing)
    labels = (
        segments.with_hollows_joined(view, labels, spacing)
        if target is None
        else _singled_out(labels, target)
    )

    sorter = Sorter(view, labels, options, support, containers, ground, known)
    objects = []
    is_fixed = raised.copy()
    for rows, columns in _largest_first(
        labels, max((options.min_object_size / spacing) ** 2, _FEWEST_PIXELS)
    ):
        is_wanted = region is None or focus is None or focus[rows, columns].mean() > 0.5
        if is_wanted and (found := sorter.object_at(rows, columns, is_chosen=target is not None)):
            objects.append(found)
            is_fixed[rows, columns] = False
    margin = options.calibration_error
    walls = [
        wall for index, each in enumerate(containers) for wall in each.walls(f"container_{index}", margin)
    ]
    for wall in walls:
        is_fixed[is_fixed] = ~is_in_box(view.points[is_fixed], wall)
    rest = [thinned(view.points[is_fixed])]
    if support:
        outline = view.points[is_fixed & ~ndimage.binary_erosion(is_fixed & ~folds)]
        rest.append(thinned(skirt(view, thinned(outline, STEP), plane_of(support.X_WS))))
        rest.append(_off_the_plane(view, support, view.is_seen & ~raised, containers, spacing))
        rest.append(standing_in_holes(view, support, np.abs(heights) < bands, spacing))
    slabs = _floors(view, support, containers, margin / 3) + walls  # a tilt moves the floors little
    return Heap(objects, slabs, np.vstack(rest), view, support, containers, sorter.doubtful)


def _largest_first(labels: np.ndarray, least: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows and columns of each segment that has so many pixels."""
    sizes, windows = np.bincount(labels.ravel()), ndimage.find_objects(labels)
    for label in np.argsort(-sizes[1:], kind="stable")[:_MOST_OBJECTS] + 1:
        if sizes[label] >= least:
            rows, columns = np.nonzero(labels[window := windows[label - 1]] == label)
            yield rows + window[0].start, columns + window[1].start


def _off_the_plane(
    view: View, support: Plane, is_low: Mask, containers: list[Container], spacing: float
) -> Array:
    """Points of the ground that the flat slabs do not stand for: beneath them, beside them, or bowed up."""
    skip = max(int(_FAR_SPACING / spacing), 1)
    points = view.points[::skip, ::skip][is_low[::skip, ::skip]]
    p_S = support.local(points)
    is_apart = ((p_S[:, :2] < support.bounds[0]) | (p_S[:, :2] > support.bounds[1])).any(axis=1)
    for container in containers:
        insets, heights = container.locate(points)
        p_S[:, 2] = np.where(insets > 0, heights, p_S[:, 2])
    return points[is_apart | (np.abs(p_S[:, 2]) > max(support.band, _BOWED))]


def one_object(view: View) -> Heap:
    """For a view from which all but one object has been cut away."""
    rows, columns = np.nonzero(view.is_seen)
    if len(rows) < _FEWEST_PIXELS:
        return Heap([], view=view)
    sorter = Sorter(view, view.is_seen.astype(np.int32), HeapOptions())
    return Heap(list(filter(None, [sorter.object_at(rows, columns, is_chosen=True)])), view=view)


def _floors(view: View, support: Plane | None, containers: list[Container], margin: float) -> list[Obstacle]:
    found = []
    if support:
        low, high = support.bounds
        X_SB = spatial.pose([*(low + high) / 2, margin - _SLAB / 2])
        found.append(Obstacle("support", Box([*high - low, _SLAB]), support.X_WS @ X_SB))
    for index, container in enumerate(containers):
        assert support is not None
        X_WO = measured_floor(view, container, support.band) @ spatial.pose([0, 0, margin - _SLAB / 2])
        found.append(Obstacle(f"container_{index}/floor", Box([*container.size[:2], _SLAB]), X_WO))
    return found


def _singled_out(labels: np.ndarray, target: Mask) -> np.ndarray:
    """One label: the segments that lie mostly in `target`, or else its part of the likeliest one."""
    marked = np.bincount(labels[target], minlength=labels.max() + 1)
    marked[0] = 0
    is_chosen = marked > 0.7 * np.bincount(labels.ravel())
    if marked[is_chosen].sum() > marked.sum() / 2:
        return is_chosen[labels].astype(np.int32)
    return (target & (labels == marked.argmax()) & (labels > 0)).astype(np.int32)
