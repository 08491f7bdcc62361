"""Smooth faces fitted to a camera's points. A fit over a cup's whole lip averages the noise away."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from grasp_planner.perception.completion import Patch
from grasp_planner.spatial import Array

_SECTORS = 10  # round the lip, in each of which the face must go on
_MOST_NEIGHBOURS = 300


class Faces(NamedTuple):
    """A row for each. Lengths are in m, and heights are along the normal."""

    centers: Array
    """On the face, under the middle of the lip."""
    normals: Array
    """Outward."""
    bulges: Array
    """How far the centre stands above the lip's mean height."""
    waves: Array
    """How far the lip must bend, either way from its mean height."""
    roughness: Array
    """The root mean square of what the fit leaves, which includes the camera's noise."""
    margins: Array
    """How far past the lip the face is seen to go on, at the least. Negative where the lip overhangs."""


def fit_faces(seen: Patch, seeds: Array, radius: float, margin: float) -> Faces:
    """A quadric about each of `seeds`, over the points within `margin` of a lip of that `radius`."""
    tree, reach = KDTree(seen.points), radius + margin
    spacing = float(np.median(tree.query(seeds, [3])[0].clip(0, radius)))
    count = min(int(4 * (reach / spacing + 1) ** 2), _MOST_NEIGHBOURS)
    distances, rows = tree.query(seeds, range(1, count + 1), distance_upper_bound=reach + spacing)
    is_near, rows = np.isfinite(distances), np.minimum(rows, tree.n - 1)
    weights = (distances < radius + 0.4 * margin).astype(float)
    arms = seen.points[rows] - seeds[:, None]
    centred = arms - _mean(arms, weights[..., None])[:, None]
    R_WF = np.linalg.eigh((centred * weights[..., None]).transpose(0, 2, 1) @ centred)[1][..., ::-1]
    facing = np.einsum("nj,nj->n", _mean(seen.normals[rows], weights[..., None]), R_WF[..., 2])
    R_WF = R_WF * np.where(facing < 0, -1, 1)[:, None, None]

    x, y, z = np.moveaxis(arms @ R_WF, -1, 0)
    u, v = x / radius, y / radius
    terms = np.stack([np.ones_like(u), u, v, u * u + v * v, u * u - v * v, 2 * u * v], axis=-1)
    weighted = (terms * weights[..., None]).transpose(0, 2, 1)
    fit = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(6), weighted @ z[..., None])
    residuals, fit = z - (terms @ fit)[..., 0], fit[..., 0]
    normals = np.einsum("nij,nj->ni", R_WF, np.column_stack([-fit[:, 1:3] / radius, np.ones(len(fit))]))

    sectors = ((np.arctan2(y, x) / (2 * np.pi) + 0.5) * _SECTORS).astype(int) % _SECTORS
    extents = np.zeros((len(seeds), _SECTORS))
    np.maximum.at(extents, (np.arange(len(seeds))[:, None], sectors), np.hypot(x, y) * is_near)
    return Faces(
        centers=seeds + fit[:, :1] * R_WF[..., 2],
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        bulges=-fit[:, 3],
        waves=np.hypot(fit[:, 4], fit[:, 5]),
        roughness=np.sqrt(_mean(residuals**2, weights)),
        margins=extents.min(axis=1) + spacing / 2 - radius,
    )


def _mean(values: Array, weights: Array) -> Array:
    return (values * weights).sum(axis=1) / weights.sum(axis=1)
