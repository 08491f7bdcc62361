"""What two flat pads touch when they close.

Each pad stops at the outermost sample in front of it, and presses on all within its compliance of that.
Inside a pad, the contact normal is the pad's own. It tilts only where the object goes on rising past
the pad's edge. So neither a sharp edge nor a cloud's noisy normals can mislead it.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.jaw.blocks import Blocks, Mask, in_frame
from grasp_planner.jit import kernel
from grasp_planner.spatial import Array

_RIM = 0.005  # m beyond a pad's edge, over which the object's slope is measured
_LEAST_SPREAD = 0.001  # m: even a point sinks into the pad
_CORNERS = np.array([[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]])


class Patches(NamedTuple):
    """The leading axes are the grasp and the pad, -y first. Flat coordinates are the grasp frame's x, z."""

    y: Array  # where the pad stops; NaN when it meets nothing
    center: Array  # flat
    spread: Array  # second moments about the centre: xx, xz, zz
    slope: Array  # flat: how steeply the object widens past the pad's edges
    bite: Array  # how far back from the pad's tip the patch reaches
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
        """Four points on the surface with each patch's centre and second moments, (n, 2, 4, 3).

        They resist twisting about as the patch does under even pressure, and tipping somewhat less.
        """
        xx, xz, zz = np.moveaxis(self.spread, -1, 0)
        angle = np.where(np.hypot(xx - zz, 2 * xz) > 1e-12, np.arctan2(2 * xz, xx - zz) / 2, 0.0)
        moments = (xx + zz)[..., None] / 2 + np.hypot((xx - zz) / 2, xz)[..., None] * [1, -1]
        corners = np.sqrt(np.maximum(moments, _LEAST_SPREAD**2))[..., None, :] * _CORNERS
        cos, sin = np.cos(angle)[..., None], np.sin(angle)[..., None]
        x, z = cos * corners[..., 0] - sin * corners[..., 1], sin * corners[..., 0] + cos * corners[..., 1]
        rise = (self.slope[..., :1] * x + self.slope[..., 1:] * z) * [[-1], [1]]
        return np.stack([self.center[..., :1] + x, self.y[..., None] + rise, self.center[..., 1:] + z], -1)


def close_pads(
    frames: Array,
    openings: Array,
    advances: Array,
    pad: tuple[float, float],
    blocks: Blocks,
    compliance: float,
) -> Patches:
    """Close from `openings`. The pads measure `pad` along x and z, with their centres at z = `advances`."""
    rows = _close(frames, openings, advances, pad[0] / 2, pad[1] / 2, blocks, compliance)
    rows[..., 2] += advances[:, None]
    return Patches(rows[..., 0], rows[..., 1:3], rows[..., 3:6], rows[..., 6:8], rows[..., 8], rows[..., 9])


@kernel
def _close(
    frames: Array, openings: Array, advances: Array, half_x: float, half_z: float, blocks: Blocks, give: float
) -> Array:
    points, normals, starts, centers, radii = blocks
    rows, near = np.zeros((len(frames), 2, 10)), np.empty((len(points), 4))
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
        for pad in range(2):
            _press(near[:count], 2.0 * pad - 1.0, half_x, half_z, give, rows[f, pad])
    return rows


@kernel
def _press(near: Array, sign: float, half_x: float, half_z: float, give: float, row: Array) -> None:
    """Fill `row` with the fields of `Patches` for the pad on the side `sign`."""
    top, top_x, top_z = -np.inf, 0.0, 0.0
    for i in range(len(near)):
        if sign * near[i, 1] > top and abs(near[i, 0]) <= half_x and abs(near[i, 2]) <= half_z:
            top, top_x, top_z = sign * near[i, 1], near[i, 0], near[i, 2]
    if top == -np.inf:
        row[0] = np.nan
        return
    n = sx = sz = xx = xz = zz = bite = facing = left = right = back = front = 0.0
    for i in range(len(near)):
        x, rise, z = near[i, 0], sign * near[i, 1] - top, near[i, 2]
        if rise < -2 * give:
            continue
        if abs(x) <= half_x and abs(z) <= half_z:
            facing = max(facing, near[i, 3])
            if rise >= -give:
                n, sx, sz, xx, xz, zz = n + 1, sx + x, sz + z, xx + x * x, xz + x * z, zz + z * z
                bite = max(bite, half_z - z)
        elif abs(z) <= half_z:
            slope = rise / max(abs(x - top_x), _RIM / 2)
            left, right = (max(left, slope), right) if x < 0 else (left, max(right, slope))
        elif abs(x) <= half_x:
            slope = rise / max(abs(z - top_z), _RIM / 2)
            back, front = (max(back, slope), front) if z < 0 else (back, max(front, slope))
    x, z = sx / n, sz / n
    row[0], row[1], row[2] = sign * top, x, z
    row[3], row[4], row[5] = xx / n - x * x, xz / n - x * z, zz / n - z * z
    row[6], row[7], row[8], row[9] = right - left, front - back, bite, facing
