"""What a cup's lip meets, and whether it seals there.

The lip is projected on the surface along the approach. The first harmonic of its depths is the face's tilt,
the second is its curvature, and the rest is roughness.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.grasping.clearance.blocks import Blocks, Mask, in_frame
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.jit import kernel
from grasp_planner.robot.hands.cup import MAX_STRAIN, SuctionCup
from grasp_planner.spatial import Array

_LIP_POINTS = 24
MAX_PRELOAD = 0.75  # with more, the rest of the vacuum is less than the error in the preload
_ROUGHNESS, _CLOUD_ROUGHNESS = 0.0005, 0.0012  # m that the lip can follow; and that with a camera's noise
_LEAST_ALIGNMENT = 0.97  # the length of the mean normal under the lip, below which a fine texture leaks
_SLOPING = 0.93  # the mean cosine under the lip, below which a face that ends is said to curve away
_REACH = 1.1  # of the samples' spacing: a point of the lip with no sample this near is over nothing
_WALL = 0.6  # the cosine from the approach, below which a face is the wall of a hole or a groove
_EDGE = 0.0005  # m beyond the lip
_STEEPEST = 0.3  # the cosine of a wall that the lip slides past, and does not rest on

_ANGLES = 2 * np.pi * np.arange(_LIP_POINTS) / _LIP_POINTS
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_WAVES = np.column_stack([np.cos(2 * _ANGLES), np.sin(2 * _ANGLES)])
_INSIDE = np.vstack([_CIRCLE[::3] / 2, [0.0, 0.0]])


class Seals(NamedTuple):
    """A row for each hand. Depths are in m along the grasp frame's z."""

    center: Array
    """The lip's mean depth."""
    slope: Array
    """Of its depth, along x and y."""
    farthest: Array
    """The depth that the lip must reach."""
    nearest: Array
    """The least depth of anything under the cup."""
    preload: Array
    is_in_air: Mask
    is_overhanging: Mask
    is_curved: Mask
    is_rough: Mask

    @property
    def is_tight(self) -> Mask:
        return ~(self.is_overhanging | self.is_curved | self.is_rough)

    def normals(self) -> Array:
        """Into the object."""
        normals = np.column_stack([-self.slope, np.ones(len(self.slope))])
        return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def find_seals(space: GraspSpace, cup: SuctionCup, frames: Array, wider: float = 0.0) -> Seals:
    """On the surface within two strokes of each frame. `wider` is added to the lip's radius."""
    radius, reach = cup.radius + wider, _REACH * space.spacing
    # The last sample lies half a spacing short of an edge, on average.
    probes = np.vstack([(radius + reach - space.spacing / 2) * _CIRCLE, radius * _INSIDE])
    found = _probe(frames, probes, space.blocks, reach, 2 * cup.stroke)
    points, normals, is_met = found[..., :3], found[..., 3:6], found[..., 6] > 0
    cosines = np.maximum(normals[..., 2], _STEEPEST)
    moves = radius * np.vstack([_CIRCLE, _INSIDE]) - points[..., :2]
    depths = np.where(is_met, points[..., 2] - (normals[..., :2] * moves).sum(axis=-1) / cosines, 0.0)

    lip = depths[:, :_LIP_POINTS]
    center, tilt = lip.mean(axis=1), lip @ _CIRCLE * 2 / _LIP_POINTS
    bends = lip - center[:, None] - tilt @ _CIRCLE.T
    waves = bends @ _WAVES * 2 / _LIP_POINTS @ _WAVES.T
    roughness = np.abs(bends - waves).max(axis=1)
    if space.is_cloud:
        bends, lip = waves, lip - bends + waves
        is_rough = roughness > _CLOUD_ROUGHNESS
    else:
        alignment = np.linalg.norm(normals[:, :_LIP_POINTS], axis=-1).mean(axis=1)
        is_rough = (roughness > _ROUGHNESS) | (alignment < _LEAST_ALIGNMENT)
    preload = bends.max(axis=1) * cup.lip_stiffness / cup.max_force
    steps = np.abs(bends - np.roll(bends, 1, axis=1)).max(axis=1) / (2 * np.pi * radius / _LIP_POINTS)
    bulge = center - depths[:, _LIP_POINTS:].min(axis=1)
    leaks = (
        is_rough
        | (preload > MAX_PRELOAD)
        | (np.hypot(1, steps) > 1 + MAX_STRAIN)
        | (bulge > 0.75 * cup.stroke)
    )

    is_whole = is_met.all(axis=1)
    if space.faces is not None and len(rows := np.flatnonzero(is_whole & ~leaks)):
        is_whole[rows] = ~_has_walls(frames[rows], space.faces, radius, lip[rows].max(axis=1), cup.stroke)
    is_smooth = np.maximum(waves.max(axis=1), bulge) > 3 * roughness
    curves_away = (cosines * is_met).sum(axis=1) < _SLOPING * is_met.sum(axis=1)
    return Seals(
        center,
        np.where(is_whole[:, None], tilt / radius, 0.0),
        lip.max(axis=1),
        np.minimum(lip.min(axis=1), center - bulge),
        np.clip(preload, 0.0, MAX_PRELOAD),
        is_in_air=~is_met.any(axis=1),
        is_overhanging=~is_whole & ~curves_away,
        is_curved=np.where(is_whole, leaks & is_smooth, curves_away),
        is_rough=is_whole & leaks & ~is_smooth,
    )


@kernel
def _probe(frames: Array, probes: Array, blocks: Blocks, reach: float, depth: float) -> Array:
    """For each frame and probe: the mean point and normal of the first layer of samples near it, and 1."""
    points, normals, starts, centers, radii = blocks
    found, near = np.zeros((len(frames), len(probes), 7)), np.empty((len(points), 6))
    rows = np.empty(len(points), np.intp)
    outer = (probes[0, 0] ** 2 + probes[0, 1] ** 2) ** 0.5 + reach
    for f in range(len(frames)):
        count = 0
        for b in range(len(centers)):
            x, y, z = in_frame(frames, f, centers, b)
            if x * x + y * y > (outer + radii[b]) ** 2 or abs(z) > depth + radii[b]:
                continue
            for i in range(starts[b], starts[b + 1]):
                near[count, 0], near[count, 1], near[count, 2] = x, y, z = in_frame(frames, f, points, i)
                for k in range(3):
                    near[count, 3 + k] = 0.0
                    for j in range(3):
                        near[count, 3 + k] -= normals[i, j] * frames[f, j, k]
                count += x * x + y * y <= outer**2 and abs(z) <= depth and near[count, 5] > _STEEPEST
        for p in range(len(probes)):
            first, under, taken = np.inf, 0, 0
            for i in range(count):
                rows[under] = i
                under += (near[i, 0] - probes[p, 0]) ** 2 + (near[i, 1] - probes[p, 1]) ** 2 <= reach**2
            for j in range(under):
                first = min(first, near[rows[j], 2])
            for j in range(under):
                if near[rows[j], 2] <= first + 3 * reach:
                    taken += 1
                    for k in range(6):
                        found[f, p, k] += (near[rows[j], k] - found[f, p, k]) / taken
                    found[f, p, 6] = 1.0
    return found


@kernel
def _has_walls(frames: Array, faces: Array, radius: float, depths: Array, stroke: float) -> np.ndarray:
    """For each frame, whether a wall begins at the surface within the lip. Samples can miss a small hole."""
    found, corners = np.zeros(len(frames), np.bool_), np.empty((3, 3))
    for face in faces:
        ux, uy, uz = face[1, 0] - face[0, 0], face[1, 1] - face[0, 1], face[1, 2] - face[0, 2]
        vx, vy, vz = face[2, 0] - face[0, 0], face[2, 1] - face[0, 1], face[2, 2] - face[0, 2]
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        steep = _WALL * (nx * nx + ny * ny + nz * nz) ** 0.5
        for f in range(len(frames)):
            if found[f] or abs(nx * frames[f, 0, 2] + ny * frames[f, 1, 2] + nz * frames[f, 2, 2]) >= steep:
                continue
            for k in range(3):
                corners[k, 0], corners[k, 1], corners[k, 2] = in_frame(frames, f, face, k)
            top = min(corners[0, 2], corners[1, 2], corners[2, 2])
            bottom = max(corners[0, 2], corners[1, 2], corners[2, 2])
            if bottom - top <= _ROUGHNESS or top > depths[f] + _ROUGHNESS or bottom < depths[f] - stroke:
                continue
            for k in range(3):  # each edge, as far as it lies at the surface
                a, b = (k, k - 1) if corners[k, 2] <= corners[k - 1, 2] else (k - 1, k)
                room, rise = depths[f] + _ROUGHNESS - corners[a, 2], corners[b, 2] - corners[a, 2]
                x = corners[a, 0]
                y = corners[a, 1]
                dx = corners[b, 0] - corners[a, 0]
                dy = corners[b, 1] - corners[a, 1]
                share = min(
                    max(-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0, room / (rise + 1e-12)
                )
                found[f] |= (
                    room >= 0 and (x + share * dx) ** 2 + (y + share * dy) ** 2 < (radius + _EDGE) ** 2
                )
    return found
