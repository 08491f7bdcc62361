"""Distances from balls to an object and to its surroundings, quick enough to fit many hands by."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from grasp_planner.geometry.proximity.vectors import (
    Vector,
    dot,
    length,
    minus,
    pose_at,
    rotate,
    row,
    set_row,
    times,
    unrotate,
)
from grasp_planner.jit import batch_kernel, small_step
from grasp_planner.spatial import Array

FAR = 1.0  # m
_PATCH = 0.7  # of a cell: the radius of the surface that a sample stands for


class Field(NamedTuple):
    """Samples of a surface, in a grid whose cells each name the nearest cell that has any."""

    corner: Array
    cell: float  # m
    nearest: np.ndarray
    points: Array
    """Two rows for each cell that has any: they face apart, so that a thin wall keeps both sides."""
    normals: Array
    """Outward, or zero for points that bound nothing."""

    @classmethod
    def of(cls, points: Array, normals: Array, cell: float, padding: float) -> "Field":
        if not len(points):
            return cls(np.zeros(3), cell, np.zeros((1, 1, 1), np.int32), np.empty((0, 3)), np.empty((0, 3)))
        corner = points.min(axis=0) - padding
        shape = ((points.max(axis=0) + padding - corner) / cell).astype(int) + 1
        cells = np.ravel_multi_index(((points - corner) / cell).astype(int).T, shape)
        occupied, first, group = np.unique(cells, return_index=True, return_inverse=True)
        order = np.lexsort((np.einsum("ij,ij->i", normals, normals[first[group]]), group))
        second = order[np.searchsorted(group[order], np.arange(len(first)))]
        labels = np.full(shape, -1, np.int32)
        labels.flat[occupied] = np.arange(len(occupied))
        sources = ndimage.distance_transform_edt(labels < 0, return_distances=False, return_indices=True)
        rows = np.column_stack([first, second]).ravel()
        return cls(corner, cell, np.ascontiguousarray(labels[tuple(sources)]), points[rows], normals[rows])


class Surroundings(NamedTuple):
    box_poses: Array
    box_halves: Array
    clutter: Field


@small_step
def to_surface(field: Field, p: Vector) -> tuple[float, Vector]:
    """The signed distance, and the way in which it grows."""
    if not len(field.points):
        return FAR, (0.0, 0.0, 1.0)
    i, j, k = field.nearest.shape
    i = min(max(int((p[0] - field.corner[0]) / field.cell), 0), i - 1)
    j = min(max(int((p[1] - field.corner[1]) / field.cell), 0), j - 1)
    k = min(max(int((p[2] - field.corner[2]) / field.cell), 0), k - 1)
    sample = 2 * field.nearest[i, j, k]
    away, normal = minus(p, row(field.points, sample)), row(field.normals, sample)
    behind, other = minus(p, row(field.points, sample + 1)), row(field.normals, sample + 1)
    if dot(behind, other) > dot(away, normal):
        away, normal = behind, other
    height = dot(away, normal)
    aside = minus(away, times(normal, height))
    beyond = length(aside) - _PATCH * field.cell * length(normal)
    if beyond <= 0 or (height < 0 and beyond < -height):
        return height, normal
    away = minus(times(normal, max(height, 0.0)), times(aside, -beyond / length(aside)))
    return length(away), times(away, 1 / length(away))


@small_step
def to_surroundings(around: Surroundings, p: Vector) -> tuple[float, Vector]:
    """As `to_surface`, of the nearest thing."""
    least, way = to_surface(around.clutter, p)
    least -= around.clutter.cell / 2
    for box in range(len(around.box_poses)):
        X = pose_at(around.box_poses, box)
        u, half = unrotate(X, minus(p, X[3])), row(around.box_halves, box)
        x, y, z = abs(u[0]) - half[0], abs(u[1]) - half[1], abs(u[2]) - half[2]
        deepest = max(x, y, z)
        if deepest >= least:
            continue
        out = max(x, 0.0), max(y, 0.0), max(z, 0.0)
        distance = length(out)
        if deepest <= 0:
            out, distance = (1.0 * (x == deepest), 1.0 * (y == deepest), 1.0 * (z == deepest)), deepest
        if distance < least:
            out = np.copysign(out[0], u[0]), np.copysign(out[1], u[1]), np.copysign(out[2], u[2])
            least, way = distance, rotate(X, times(out, 1 / length(out)))
    return least, way


@batch_kernel
def distances(thing: Field, around: Surroundings, points: Array) -> tuple[Array, Array, Array]:
    """Of each point: from the object, with the object's normal there, and from all else."""
    own, normals, others = np.empty(len(points)), np.empty((len(points), 3)), np.empty(len(points))
    for i in range(len(points)):
        own[i], normal = to_surface(thing, row(points, i))
        set_row(normals, i, normal)
        others[i] = to_surroundings(around, row(points, i))[0]
    return own, normals, others
