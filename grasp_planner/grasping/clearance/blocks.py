"""Surface samples grouped into small blocks, so that a kernel can skip most of them at a glance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grasp_planner.geometry.cloud import voxels
from grasp_planner.geometry.repair import Indices, group_means
from grasp_planner.jit import inlined
from grasp_planner.spatial import Array

Mask = NDArray[np.bool_]

_SAMPLES_ACROSS = 6


class Blocks(NamedTuple):
    """Block b holds the rows from `starts[b]` up to `starts[b + 1]`, within `radii[b]` of `centers[b]`."""

    points: Array
    normals: Array
    starts: Indices
    centers: Array
    radii: Array


def make_blocks(points: Array, normals: Array, spacing: float) -> Blocks:
    """The rows are rounded and sorted, so that neither round-off nor their order affects a plan."""
    if not len(points):
        return Blocks(np.empty((0, 3)), np.empty((0, 3)), np.zeros(1, np.intp), np.empty((0, 3)), np.empty(0))
    points = np.round(points, 7)
    block = voxels(points, _SAMPLES_ACROSS * spacing)[1]
    order = np.lexsort((points @ [1.0, np.e, np.pi], block))
    points, block = points[order], block[order]
    starts = np.r_[0, np.cumsum(np.bincount(block))]
    centers = group_means(block, points)
    radii = np.maximum.reduceat(np.linalg.norm(points - centers[block], axis=1), starts[:-1])
    return Blocks(points, np.round(normals[order], 5), starts, centers, radii)


@inlined
def in_frame(frames: Array, f: int, points: Array, i: int) -> tuple[float, float, float]:
    """The coordinates of `points[i]` in `frames[f]`."""
    a, b, c = points[i, 0] - frames[f, 0, 3], points[i, 1] - frames[f, 1, 3], points[i, 2] - frames[f, 2, 3]
    return (
        a * frames[f, 0, 0] + b * frames[f, 1, 0] + c * frames[f, 2, 0],
        a * frames[f, 0, 1] + b * frames[f, 1, 1] + c * frames[f, 2, 1],
        a * frames[f, 0, 2] + b * frames[f, 1, 2] + c * frames[f, 2, 2],
    )
