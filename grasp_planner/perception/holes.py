"""Where a table returns no depth, as under glass, something unseen may stand."""

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.perception.support import Plane, inset
from grasp_planner.perception.view import Mask, View
from grasp_planner.spatial import Array

_NARROWEST = 0.025  # m: anything less is a dropout
_ON_THE_TABLE = 0.6  # of a hole's outline. Beside a raised thing, it is that thing's stereo shadow.
_TALLEST, _SLENDER = 0.25, 4.0  # m, and times the hole's width
_SPACING = 0.008  # m


def standing_in_holes(view: View, support: Plane, is_ground: Mask, spacing: float) -> Array:
    """Points in W, wherever a thing could be that stands in a hole and hides nothing outside it."""
    is_hole = ~(view.is_seen | view.is_removed)
    size = int(_NARROWEST / spacing) | 1
    labels, _ = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(is_hole, size), size))
    found = [np.empty((0, 3))]
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if any(side.start == 0 or side.stop == end for side, end in zip(window, labels.shape, strict=True)):
            continue
        around = tuple(slice(max(side.start - 3, 0), side.stop + 3) for side in window)
        own = labels[around] == label
        ring = ndimage.maximum_filter(own, 7) & ~is_hole[around]
        if ring.any() and is_ground[around][ring].mean() > _ON_THE_TABLE:
            width = 2 * spacing * ndimage.distance_transform_edt(own).max()
            edge = support.local(view.points[around][ring & is_ground[around]])
            found.append(_column(view, support, labels == label, edge, min(_SLENDER * width, _TALLEST)))
    return np.vstack(found)


def _column(view: View, support: Plane, is_hole: Mask, edge: Array, height: float) -> Array:
    low, high = edge.min(axis=0), edge.max(axis=0)
    p_S = np.mgrid[low[0] : high[0] : _SPACING, low[1] : high[1] : _SPACING, 0:height:_SPACING]
    p_S = np.moveaxis(p_S, 0, -1)
    p_W = spatial.transform_points(support.X_WS, p_S.reshape(-1, 3))
    is_hidden = is_hole[view.pixels_of(p_W)[:2]] & (inset(support.outline, p_S.reshape(-1, 3)) > 0)
    is_solid = np.logical_and.accumulate(is_hidden.reshape(p_S.shape[:3]), axis=2)
    return p_W[(is_solid & ~ndimage.binary_erosion(is_solid)).ravel()]
