"""What two flat pads touch when they close.

Each pad stops at the outermost sample in front of it. Its rubber stiffens as it is pressed, so the pressure
falls off exponentially with a sample's distance behind that, and the patch has one shape at any force.
Inside a pad, the contact normal is the pad's own. It tilts only where the object goes on rising past
the pad's edge. So neither a sharp edge nor a cloud's noisy normals can mislead it.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.clearance.blocks import Blocks, Mask, in_frame
from grasp_planner.jit import kernel, step
from grasp_planner.robot.hands.jaw import PRESSURE_DECAY
from grasp_planner.spatial import Array

_RIM = 0.005  # m beyond a pad's edge, over which the object's slope is measured
_LEAST_SPREAD = 0.0005  # m: a patch of one sample stands for the surface round it
# Two rings, with the ratio of mean to root-mean-square radius of a patch between even and Gaussian pressure.
_CORNERS = np.array([[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]])
_RINGS = np.vstack([_CORNERS, [[0.6, 0.0], [0.0, 0.6], [-0.6, 0.0], [0.0, -0.6]]])


class Pad(NamedTuple):
    """In m."""

    half_x: float
    half_z: float
    compliance: float


class Patches(NamedTuple):
    """The leading axes are the grasp and the pad, -y first. Flat coordinates are the grasp frame's x, z."""

    y: Array  # where the pad stops; NaN when it meets nothing
    center: Array  # flat
    spread: Array  # the pressure's second moments about the centre: xx, xz, zz
    radius: Array  # its mean distance from the centre, which is the lever of its friction against spinning
    slope: Array  # flat: how steeply the object widens past the pad's edges
    overlap: Array  # how far the patch reaches in from the pad's tip, or from a side if that is less
    facing: Array  # the cosine between the closing axis and the surface's best normal there

    def take(self, rows: Mask | Indices) -> "Patches":
        return Patches(*(field[rows] for field in self))

    @property
    def width(self) -> Array:
        return self.y[:, 1] - self.y[:, 0]

    def normals(self) -> Array:
        """Into the object, (n, 2, 3)."""
        inward = np.broadcast_to([1.0, -1.0], self.y.shape)
        normals = np.stack([self.slope[..., 0], inward, self.slope[..., 1]], axis=-1)
        return normals / np.linalg.norm(normals, axis=-1, keepdims=True)

    def vertices(self) -> Array:
        """Eight samples of each patch's pressure, with its centre, shape and mean radius, (n, 2, 8, 3)."""
        xx, xz, zz = np.moveaxis(self.spread, -1, 0)
        angle = np.where(np.hypot(xx - zz, 2 * xz) > 1e-12, np.arctan2(2 * xz, xx - zz) / 2, 0.0)
        moments = (xx + zz)[..., None] / 2 + np.hypot((xx - zz) / 2, xz)[..., None] * [1, -1]
        corners = np.sqrt(np.maximum(moments, _LEAST_SPREAD**2))[..., None, :] * _RINGS
        lever = np.sqrt((corners**2).sum(axis=-1)).mean(axis=-1)
        corners *= (np.maximum(self.radius, _LEAST_SPREAD) / lever)[..., None, None]
        cos, sin = np.cos(angle)[..., None], np.sin(angle)[..., None]
        x, z = cos * corners[..., 0] - sin * corners[..., 1], sin * corners[..., 0] + cos * corners[..., 1]
        rise = (self.slope[..., :1] * x + self.slope[..., 1:] * z) * [[-1], [1]]
        return np.stack([self.center[..., :1] + x, self.y[..., None] + rise, self.center[..., 1:] + z], -1)

    def pressure_shifts(self, vertices: Array, ups: Array, tilt: float, pad: Pad) -> Array:
        """The `radius` of each pad's contact, which lets the object tip by `tilt`, in rad, along flat `ups`.

        That moves the centre of pressure by tilt × variance / decay: far on a flat face, but hardly on a rod.
        """
        x, z = (ups + 1e-9).T[..., None] / np.linalg.norm(ups + 1e-9, axis=1)[:, None]
        xx, xz, zz = np.moveaxis(self.spread, -1, 0)
        shift = tilt * (xx * x * x + 2 * xz * x * z + zz * z * z) / (PRESSURE_DECAY * pad.compliance)
        arms = vertices[..., ::2] - self.center[..., None, :]
        along = np.abs(arms[..., 0] * x[..., None] + arms[..., 1] * z[..., None]).max(axis=-1)
        return np.sqrt((arms**2).sum(axis=-1).max(axis=-1)) * np.clip(shift / along, 0.01, 1.0)


def close_pads(
    frames: Array, openings: Array, advances: Array, pad: Pad, blocks: Blocks, spacing: float
) -> Patches:
    """Close from `openings`, with the pads' centres at z = `advances`, on samples `spacing` apart."""
    rows = _close(frames, openings, advances, pad, blocks, spacing)
    rows[..., 2] += advances[:, None]
    return Patches(*(rows[..., at] for at in (0, slice(1, 3), slice(3, 6), 6, slice(7, 9), 9, 10)))


@kernel
def _close(
    frames: Array, openings: Array, advances: Array, pad: Pad, blocks: Blocks, spacing: float
) -> Array:
    half_x, half_z = pad.half_x, pad.half_z
    points, normals, starts, centers, radii = blocks
    rows, near = np.zeros((len(frames), 2, 11)), np.empty((len(points), 5))
    for f in range(len(frames)):
        count, half_y = 0, openings[f] / 2
        for b in range(len(centers)):
            x, y, z = in_frame(frames, f, centers, b)
            if max(abs(x) - half_x - _RIM, abs(y) - half_y, abs(z - advances[f]) - half_z - _RIM) > radii[b]:
                continue
            for i in range(starts[b], starts[b + 1]):
                x, y, z = in_frame(frames, f, points, i)
                z -= advances[f]
                if abs(x) <= half_x + _RIM and abs(y) <= half_y and abs(z) <= half_z + _RIM:
                    facing = 0.0
                    for k in range(3):
                        facing += normals[i, k] * frames[f, k, 1]
                    near[count, 0], near[count, 1], near[count, 2], near[count, 3] = x, y, z, abs(facing)
                    count += 1
        for side in range(2):
            _press(near, count, 2.0 * side - 1.0, pad, spacing, rows[f, side])
    return rows


@step
def _press(near: Array, count: int, sign: float, pad: Pad, spacing: float, row: Array) -> None:
    """Fill `row` with the fields of `Patches` for the pad on the side `sign`."""
    half_x, half_z, compliance = pad
    top, top_x, top_z = -np.inf, 0.0, 0.0
    for i in range(count):
        if sign * near[i, 1] > top and abs(near[i, 0]) <= half_x and abs(near[i, 2]) <= half_z:
            top, top_x, top_z = sign * near[i, 1], near[i, 0], near[i, 2]
    if top == -np.inf:
        row[0] = np.nan
        return
    n = sx = sz = xx = xz = zz = facing = left = right = back = front = 0.0
    from_tip = from_left = from_right = 0.0
    for i in range(count):
        x, rise, z = near[i, 0], sign * near[i, 1] - top, near[i, 2]
        near[i, 4] = 0.0
        if rise < -2.5 * compliance:
            continue
        inside_x, inside_z = (half_x - abs(x)) / spacing + 0.5, (half_z - abs(z)) / spacing + 0.5
        if inside_x > 0 and inside_z > 0:
            area = min(inside_x, 1.0) * min(inside_z, 1.0) * max(near[i, 3], 0.05)
            near[i, 4] = w = area * np.exp(min(rise, 0.0) / (PRESSURE_DECAY * compliance))
            n, sx, sz = n + w, sx + w * x, sz + w * z
            xx, xz, zz = xx + w * x * x, xz + w * x * z, zz + w * z * z
        if abs(x) <= half_x and abs(z) <= half_z:
            facing = max(facing, near[i, 3])
            if rise >= -compliance:
                from_tip = max(from_tip, half_z - z)
                from_left, from_right = max(from_left, half_x + x), max(from_right, half_x - x)
        elif abs(z) <= half_z:
            slope = rise / max(abs(x - top_x), _RIM / 2)
            left, right = (max(left, slope), right) if x < 0 else (left, max(right, slope))
        elif abs(x) <= half_x:
            slope = rise / max(abs(z - top_z), _RIM / 2)
            back, front = (max(back, slope), front) if z < 0 else (back, max(front, slope))
    x, z, radius = sx / n, sz / n, 0.0
    for i in range(count):
        if near[i, 4]:  # a sample stands for a cell, whose mean distance from its own middle is 0.38 of it
            radius += near[i, 4] * max(((near[i, 0] - x) ** 2 + (near[i, 2] - z) ** 2) ** 0.5, 0.38 * spacing)
    row[0], row[1], row[2] = sign * top, x, z
    row[3], row[4], row[5], row[6] = xx / n - x * x, xz / n - x * z, zz / n - z * z, radius / n
    row[7], row[8], row[9], row[10] = right - left, front - back, min(from_tip, from_left, from_right), facing
