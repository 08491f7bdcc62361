"""A point cloud."""

import itertools
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from grasp_planner.errors import InputError
from grasp_planner.geometry.raster import rasterize
from grasp_planner.geometry.repair import Indices, group_means
from grasp_planner.geometry.surface import (
    Samples,
    Surface,
    as_rows,
    check_coordinates,
    hull_centroid,
    hull_vertices,
)
from grasp_planner.spatial import Array, as_array

MAX_POINTS = 10_000_000

_DENSE, _WIDEST_WEB = 0.012, 0.15  # m between points: no finger passes; and no surface is assumed
_WEB_NEIGHBOURS, _WEB_REACH = 8, 1.8  # and how many times the usual spacing away they may be
_SPACING_SAMPLES, _MOST_WEBBED = 24, 200_000
_NEIGHBOURS = 16  # that a normal is fitted to
_CUBES_ACROSS, _CROWD = 12, 3  # a stray is far from every cube of that size that holds this many points


class PointCloud(Surface):
    """Normals are optional, and may face either way. `viewpoint` is where the camera was, if that is known.

    Points that are NaN or infinite are dropped. So are repeated points at the origin, which is how many
    cameras write a pixel with no depth; `blanks` counts those.
    """

    def __init__(
        self, points: ArrayLike, normals: ArrayLike | None = None, viewpoint: ArrayLike | None = None
    ) -> None:
        given = as_rows(points, "points", MAX_POINTS)
        valid = np.isfinite(given).all(axis=1)
        if not valid.any():
            raise InputError(f"none of the cloud's {len(given):,} points is finite")
        is_zero = ~given.any(axis=1)
        self.blanks = int(is_zero.sum()) if is_zero.sum() > 1 else 0
        if self.blanks and not (valid := valid & ~is_zero).any():
            raise InputError(f"none of the cloud's {len(given):,} points has a depth: they are zero or NaN")
        self.points = given[valid]
        self.viewpoint = None if viewpoint is None else as_array(viewpoint, (3,), "viewpoint")
        check_coordinates(self.points, "a cloud's points")
        self.normals: Array | None = None
        if normals is not None:
            rows = as_rows(normals, "normals", MAX_POINTS)
            if len(rows) != len(given):
                raise InputError(f"the cloud has {len(given):,} points but {len(rows):,} normals")
            self.normals = rows[valid]

    def __repr__(self) -> str:
        return f"PointCloud({len(self.points)} points)"

    @cached_property
    def bounds(self) -> Array:
        return np.array([self.points.min(axis=0), self.points.max(axis=0)])

    @cached_property
    def center_of_mass(self) -> Array:
        """That of the convex hull: a cloud does not say what is solid."""
        return hull_centroid(self._hull)

    @cached_property
    def webbing(self) -> Array | None:
        """Triangles (n, 3, 3) between neighbours, if a finger could pass between the points. Else None."""
        points, count = self.points, min(_WEB_NEIGHBOURS + 1, len(self.points))
        if not 3 <= len(points) <= _MOST_WEBBED:
            return None
        some = points[:: len(points) // _SPACING_SAMPLES + 1]
        gaps = np.partition(cdist(some, points), 2, axis=1)[:, 2]
        if np.quantile(gaps, 0.75) <= _DENSE:
            return None
        distances, near = KDTree(points).query(points, count)
        is_near = distances <= np.minimum(_WEB_REACH * distances[:, 2:3], _WIDEST_WEB)
        near = np.where(is_near, near, near[:, :1])
        corners = np.sort([near[:, [0, a, b]] for a, b in itertools.combinations(range(1, count), 2)], axis=2)
        # As sorted numbers, since np.unique takes seconds over so many rows.
        keys = np.sort(np.ravel_multi_index(corners.reshape(-1, 3).T, grid := (len(points),) * 3))
        triangles = points[np.transpose(np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], grid))]
        longest = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
        return np.concatenate(
            [
                triangles[longest <= min(_WEB_REACH * np.median(gaps), _WIDEST_WEB)],
                points[:, None].repeat(3, 1),
            ]
        )

    def obstacle_points(self, spacing: float, within: Array) -> Array:
        points = self.points[((within[0] <= self.points) & (self.points <= within[1])).all(axis=1)]
        if (corners := self.webbing) is not None:
            normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            points = np.vstack([points, rasterize(corners, normals, spacing, within)[0]])
        return group_means(voxels(points, spacing)[1], points) if len(points) else points

    def hull_points(self) -> Array:
        return self._hull

    def sample(self, spacing: float, within: Array | None = None) -> Samples:
        """One point for each cube of side `spacing`. Normals are turned away from the middle."""
        kept = np.arange(len(self.points))
        if within is not None:
            kept = kept[((within[0] <= self.points) & (self.points <= within[1])).all(axis=1)]
        if not len(kept):
            return Samples(np.empty((0, 3)), np.empty((0, 3)), spacing)
        first, voxel = voxels(self.points[kept], spacing)
        points = group_means(voxel, self.points[kept])
        tree = KDTree(points)
        normals = np.zeros_like(points) if self.normals is None else self.normals[kept[first]]
        largest = np.abs(normals).max(axis=1)
        missing = ~(np.isfinite(largest) & (largest > 1e-9))
        normals[~missing] /= largest[~missing, None]
        normals[missing] = _fit_normals(tree, points[missing])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        normals[np.einsum("ij,ij->i", normals, points - points.mean(axis=0)) < 0] *= -1
        if len(points) > 3:  # a sparse cloud cannot be as fine as was asked
            gaps = tree.query(points[:: len(points) // 200 + 1], k=4)[0][:, 3]
            spacing = max(spacing, float(np.median(gaps)))
        return Samples(points, normals, spacing)

    def without_strays(self) -> "PointCloud":
        """Less the lone points far from the rest, which would drag the hull and its centre after them."""
        spread = self.points[:: len(self.points) // 10_000 + 1]
        cube = max(float(np.ptp(np.percentile(spread, [2, 98], axis=0), axis=0).max()) / _CUBES_ACROSS, 1e-4)
        first, voxel = voxels(self.points, cube)
        crowded = np.bincount(voxel) >= _CROWD
        if crowded[voxel].mean() < 0.9:  # too sparse to tell
            return self
        near = KDTree(self.points[first[crowded]]).query(self.points[first])[0] < 3 * cube
        if near.all():
            return self
        kept = near[voxel]
        return PointCloud(self.points[kept], None if self.normals is None else self.normals[kept])

    @cached_property
    def _hull(self) -> Array:
        return hull_vertices(self.points)


def voxels(points: Array, size: float) -> tuple[Indices, Indices]:
    """The first point in each occupied cube of side `size`, and the cube of each point."""
    cells = ((points - points.min(axis=0)) / size + 0.5031).astype(np.int64)  # off round numbers
    if cells.max() < 2**21:
        keys = cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
        _, first, voxel = np.unique(keys, return_index=True, return_inverse=True)
    else:
        _, first, voxel = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    return first, voxel.ravel()


def _fit_normals(tree: KDTree, points: Array) -> Array:
    nearest = tree.query(points, k=range(1, min(_NEIGHBOURS, tree.n) + 1))[1]
    patches = tree.data[nearest]
    patches -= patches.mean(axis=1, keepdims=True)
    return np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]
