"""Antipodal pairs: from a seed on the surface, along a closing axis, to where a finger fits behind."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.clearance.blocks import Blocks
from grasp_planner.jit import inlined, kernel
from grasp_planner.spatial import Array

_FINGER_GAP = 0.01  # m: no finger fits in a narrower gap, so its two sides count as one wall
_OUTWARD = 0.3  # the least cosine between a wall's normal and the axis, for a pad to press on it
_NEAR_NORMALS, _NEAR_BLOCKS = 12, 0.022  # samples that smooth a normal; m over which the outline is judged


class Pairs(NamedTuple):
    seeds: Indices  # which of the given seeds each came from
    centers: Array
    axes: Array
    widths: Array


def closing_axes(blocks: Blocks, tree: KDTree, seeds: Indices, up: Array) -> Array:
    """In turn: the surface normal, that normal made level, and the level way across the local outline.

    The last two find flat things on a table, whose thin edges have no normals to speak of.
    """
    points, normals = blocks.points[seeds], blocks.normals[seeds]
    around = blocks.normals[tree.query(points, k=range(1, min(_NEAR_NORMALS, tree.n) + 1))[1]]
    agreement = np.einsum("nkj,nj->nk", around, normals)
    axes = np.einsum("nk,nkj->nj", agreement * (np.abs(agreement) > 0.8), around)
    level = np.linalg.svd(up[None])[2][1:]
    axes[1::3] = axes[1::3] @ level.T @ level
    axes[2::3] = _across_outline(blocks, points[2::3], level)
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    return np.where(lengths > 1e-3, axes / np.maximum(lengths, 1e-3), normals)


def _across_outline(blocks: Blocks, points: Array, level: Array) -> Array:
    rows, near = (
        KDTree(points)
        .sparse_distance_matrix(KDTree(blocks.centers), _NEAR_BLOCKS, output_type="coo_matrix")
        .nonzero()
    )
    x, y = level @ (blocks.centers[near] - points[rows]).T
    weights = np.diff(blocks.starts)[near]
    n, sx, sy, xx, xy, yy = (
        np.bincount(rows, weights * m, len(points)) for m in (1, x, y, x * x, x * y, y * y)
    )
    along = np.arctan2(2 * (n * xy - sx * sy), n * (xx - yy) - sx * sx + sy * sy) / 2
    return np.column_stack([-np.sin(along), np.cos(along)]) @ level


def find_pairs(
    blocks: Blocks, seeds: Indices, axes: Array, radius: float, max_width: float, oriented: bool
) -> Pairs:
    """A seed may give several pairs: across a mug's wall, and across the whole mug.

    Samples within `radius` of the axis count. Unless `oriented`, the normals' signs are not trusted.
    """
    spans = _spans(blocks, seeds, axes, radius, max_width, oriented)
    rows = np.nonzero(np.isfinite(spans[..., 0]))
    low, high, axes = spans[rows][:, 0], spans[rows][:, 1], axes[rows[0]]
    return Pairs(rows[0], blocks.points[seeds[rows[0]]] + axes * (low + high)[:, None] / 2, axes, high - low)


@kernel
def _spans(blocks: Blocks, seeds: Indices, axes: Array, radius: float, most: float, oriented: bool) -> Array:
    """Up to three spans along each axis, as distances from the seed. Each ends at the seed's own wall."""
    spans = np.full((len(seeds), 3, 2), np.nan)
    for s in range(len(seeds)):
        walls = _walls(blocks, blocks.points[seeds[s]], axes[s], radius, most + _FINGER_GAP)
        own, count = 0, 0
        while walls[own, 1] < 0:
            own += 1
        for other in range(len(walls)):
            first, last = walls[min(own, other)], walls[max(own, other)]
            faces_out = first[2] < -_OUTWARD and last[3] > _OUTWARD
            if count < 3 and last[1] - first[0] < most and (faces_out or not oriented):
                spans[s, count, 0], spans[s, count, 1] = first[0], last[1]
                count += 1
    return spans


@kernel
def _walls(blocks: Blocks, seed: Array, axis: Array, radius: float, reach: float) -> Array:
    """The runs of surface along a line: each one's start and end, and its least and greatest normal·axis."""
    points, normals, starts, centers, radii = blocks
    half = int(reach / _FINGER_GAP) + 1
    cells = np.full((2 * half + 1, 4), np.inf)  # all four as minima, so the second and fourth are negated
    for b in range(len(centers)):
        along, off = _along_and_off(centers, b, seed, axis)
        if off > (radius + radii[b]) ** 2:
            continue
        for i in range(starts[b], starts[b + 1]):
            along, off = _along_and_off(points, i, seed, axis)
            if off <= radius**2 and abs(along) < reach:
                c = int(along / _FINGER_GAP + half)
                facing = normals[i, 0] * axis[0] + normals[i, 1] * axis[1] + normals[i, 2] * axis[2]
                cells[c, 0], cells[c, 1] = min(cells[c, 0], along), min(cells[c, 1], -along)
                cells[c, 2], cells[c, 3] = min(cells[c, 2], facing), min(cells[c, 3], -facing)
    count = 0
    for c in range(len(cells)):
        if cells[c, 0] == np.inf:
            continue
        joins = count > 0 and cells[c, 0] + cells[count - 1, 1] < _FINGER_GAP
        count += not joins
        for k in range(4):
            cells[count - 1, k] = min(cells[count - 1, k], cells[c, k]) if joins else cells[c, k]
    for c in range(count):
        cells[c, 1], cells[c, 3] = -cells[c, 1], -cells[c, 3]
    return cells[:count]


@inlined
def _along_and_off(points: Array, i: int, origin: Array, axis: Array) -> tuple[float, float]:
    """A point's place along a line, and its squared distance from the line."""
    x, y, z = points[i, 0] - origin[0], points[i, 1] - origin[1], points[i, 2] - origin[2]
    along = x * axis[0] + y * axis[1] + z * axis[2]
    return along, x * x + y * y + z * z - along * along
