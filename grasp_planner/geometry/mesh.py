"""A triangle mesh."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner.errors import InputError
from grasp_planner.geometry.raster import rasterize
from grasp_planner.geometry.repair import Indices, count_free_edges, has_area, repair
from grasp_planner.geometry.surface import (
    Samples,
    Surface,
    as_rows,
    check_coordinates,
    hull_centroid,
    hull_vertices,
)
from grasp_planner.spatial import Array

MAX_FACES = 5_000_000


class Mesh(Surface):
    """`vertices` and `faces` hold the repaired mesh: repeats merged, holes closed, wound outward.

    An obstacle is the triangles `as_given` instead, since repair would put a lid on an open bin.
    """

    def __init__(self, vertices: ArrayLike, faces: ArrayLike) -> None:
        points = as_rows(vertices, "vertices", 3 * MAX_FACES)
        indices = as_rows(faces, "faces", MAX_FACES)
        if not ((indices >= 0) & (indices < len(points)) & (indices == np.floor(indices))).all():
            raise InputError(f"faces must be whole numbers from 0 to {len(points) - 1}, the last vertex")
        check_coordinates(points, "a mesh's vertices")
        self.as_given = points, indices.astype(np.intp)
        if not has_area(*self.as_given):
            raise InputError("the mesh has no face with an area")

    @property
    def vertices(self) -> Array:
        return self._repaired[0]

    @property
    def faces(self) -> Indices:
        return self._repaired[1]

    @property
    def is_closed(self) -> bool:
        """Whether it needed no hole closed."""
        return not count_free_edges(*self.as_given)

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices)} vertices, {len(self.faces)} faces)"

    @cached_property
    def bounds(self) -> Array:
        return np.array([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    @cached_property
    def center_of_mass(self) -> Array:
        """That of the convex hull, if the faces enclose no volume."""
        a, b, c = self._corners.transpose(1, 0, 2)
        volumes = np.einsum("ij,ij->i", a, np.cross(b, c)) / 6
        if volumes.sum() > 1e-4 * self.extents.prod() > 0:
            offset = volumes @ (a + b + c) / (4 * volumes.sum())
            if (np.abs(offset) <= self.extents / 2).all():
                return self.bounds.mean(axis=0) + offset
        return hull_centroid(self.vertices)

    def encloses(self, point: Array) -> bool:
        """Whether it is closed, and the point is inside. That is by its winding number."""
        vertices = self.as_given[0]
        if (point < vertices.min(axis=0)).any() or (point > vertices.max(axis=0)).any() or not self.is_closed:
            return False
        rays = self.vertices - point
        a, b, c = (rays / np.maximum(np.linalg.norm(rays, axis=1, keepdims=True), 1e-12))[
            self.faces
        ].transpose(1, 0, 2)
        halves = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
        return bool(abs(halves.sum()) > np.pi)

    def hull_points(self) -> Array:
        return self._hull

    def sample(self, spacing: float, within: Array | None = None) -> Samples:
        if within is None:
            within = self.bounds + np.array([[-spacing], [spacing]])
        return self._sample(self._corners, spacing, within)

    def obstacle_points(self, spacing: float, within: Array) -> Array:
        vertices, faces = self.as_given
        return self._sample((vertices - self.bounds.mean(axis=0))[faces], spacing, within).points

    def _sample(self, corners: Array, spacing: float, within: Array) -> Samples:
        middle = self.bounds.mean(axis=0)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        points, faces = rasterize(corners, normals, spacing, within - middle)
        normals = normals[faces]
        return Samples(points + middle, normals / np.linalg.norm(normals, axis=1, keepdims=True), spacing)

    @cached_property
    def _repaired(self) -> tuple[Array, Indices]:
        return repair(*self.as_given)

    @cached_property
    def _hull(self) -> Array:
        return hull_vertices(self.vertices)

    @property
    def _corners(self) -> Array:
        """About the middle and to the nanometre, so that where the mesh sits changes nothing."""
        return np.round(self.vertices - self.bounds.mean(axis=0), 9)[self.faces]
