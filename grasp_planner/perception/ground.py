"""A support that may bend, as a tote's floor does, and as any table seems to in a real depth image."""

import numpy as np
from scipy import ndimage

from grasp_planner.perception.support import Plane
from grasp_planner.perception.view import View
from grasp_planner.spatial import Array

_CELL, _REACH = 0.02, 1.5  # m of the grid, and from the support's middle
_NEAR, _FAR, _FAR_WEIGHT = 1.0, 3.5, 0.03  # cells over which heights are averaged; the far ones fill holes
_ROUNDS, _SAMPLES = 12, 12_000
_MOST_BEND = 0.05  # m from the plane
_LEVEL = 0.85  # the least cosine of a normal that is the ground's


def heights_and_bands(view: View, support: Plane) -> tuple[Array, Array]:
    """For each pixel, its height above the ground, and how far from the ground its noise reaches, in m.

    The ground grows from the plane over all that has no step, so it takes in a swell and stops at an object.
    """
    p_S = support.local(view.points.reshape(-1, 3))
    usual = float((support.X_WS[:3, 3] - view.eye) @ view.X_WC[:3, 2])
    bands = support.band * np.clip(np.nan_to_num(view.depth / usual), 1, 2) ** 2
    near = np.flatnonzero((np.abs(p_S[:, 2]) < _MOST_BEND) & (np.abs(p_S[:, :2]) < _REACH).all(axis=1))
    some = near[:: len(near) // _SAMPLES + 1]
    some = some[view.normals(*np.divmod(some, view.depth.shape[1])) @ support.X_WS[:3, 2] > _LEVEL]
    if not len(some):
        return p_S[:, 2].reshape(bands.shape), bands
    corner, heights, band = p_S[some, :2].min(axis=0), p_S[some, 2], bands.ravel()[some]
    at = ((p_S[some, :2] - corner) / _CELL).T
    shape = tuple(np.rint(at).max(axis=1).astype(int) + 1)
    cells, errors = np.ravel_multi_index(tuple(np.rint(at).astype(int)), shape), heights
    for _ in range(_ROUNDS):
        # Nothing lies beneath it, so it sinks more readily.
        is_ground = (errors < band) & (errors > -2 * band)
        ground = _smoothed(cells[is_ground], heights[is_ground], shape)
        errors = heights - ndimage.map_coordinates(ground, at, order=1, mode="nearest")
    seen = np.flatnonzero(view.is_seen)
    at = ((p_S[seen, :2] - corner) / _CELL).T
    p_S[seen, 2] -= ndimage.map_coordinates(ground, at, order=1, mode="nearest")
    return p_S[:, 2].reshape(bands.shape), bands


def _smoothed(cells: np.ndarray, heights: Array, shape: tuple[int, ...]) -> Array:
    def blurred(weights: Array | None) -> Array:
        sums = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)
        return np.asarray(
            ndimage.gaussian_filter(sums, _NEAR) + _FAR_WEIGHT * ndimage.gaussian_filter(sums, _FAR)
        )

    return blurred(heights) / (blurred(None) + 1e-6)
