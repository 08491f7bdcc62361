"""Kernels over an image of points, rows × columns × 3, in which a pixel with no depth is NaN."""

import numpy as np

from grasp_planner.jit import inlined, kernel
from grasp_planner.spatial import Array

_SAME_SURFACE = 3.5  # pixel widths in depth, within which two neighbours lie on one surface
_NOISE = 0.002  # m, on top of that


@inlined
def _tolerance(depth: float, pitch: float) -> float:
    return _SAME_SURFACE * pitch * depth + _NOISE


@inlined
def _squared_distance(points: Array, r: int, c: int, i: int, j: int) -> float:
    x, y = points[r, c, 0] - points[i, j, 0], points[r, c, 1] - points[i, j, 1]
    return x * x + y * y + (points[r, c, 2] - points[i, j, 2]) ** 2


@kernel
def gather(p_C: Array, cells: np.ndarray, size: int, pitch: float) -> tuple[Array, int]:
    """The mean of the nearest surface's points in each cell, and how many points lie behind that surface."""
    nearest, sums, hidden = np.full(size, np.inf), np.zeros((size, 4)), 0
    for i in range(len(cells)):
        nearest[cells[i]] = min(nearest[cells[i]], p_C[i, 2])
    for i in range(len(cells)):
        if p_C[i, 2] - nearest[cells[i]] > _tolerance(p_C[i, 2], pitch):
            hidden += 1
            continue
        for k in range(3):
            sums[cells[i], k] += p_C[i, k]
        sums[cells[i], 3] += 1
    return sums, hidden


@kernel
def denoise(p_C: Array, pitch: float) -> Array:
    """Drop flying pixels, and smooth the rest along their rays. The border must be NaN.

    Only opposite neighbours are averaged, so that a slope or an edge stays where it is.
    """
    out = np.full(p_C.shape, np.nan)
    for r in range(1, p_C.shape[0] - 1):
        for c in range(1, p_C.shape[1] - 1):
            z = p_C[r, c, 2]
            if np.isnan(z):
                continue
            tolerance, alike, nearer, total, count = _tolerance(z, pitch), 0, 0, z, 1
            for k in range(4):
                i, j = (k + 2) // 3, (k + 2) % 3 - 1
                a, b = p_C[r + i, c + j, 2] - z, p_C[r - i, c - j, 2] - z
                alike += (abs(a) < tolerance) + (abs(b) < tolerance)
                nearer += (a < -tolerance) + (b < -tolerance)
                if abs(a + b) < tolerance / 2:
                    total, count = total + 2 * z + a + b, count + 2
            if alike >= 2 or (alike == 1 and nearer == 0):  # the tip of something thin has one neighbour
                for k in range(3):
                    out[r, c, k] = p_C[r, c, k] * total / (count * z)
    return out


@kernel
def creases(points: Array, eye: Array, where: np.ndarray, reach: int, depth: float) -> np.ndarray:
    """Pixels that lie `depth` behind the chord between two neighbours: a concave fold, or a step's foot."""
    found = np.zeros(where.shape, np.bool_)
    for r in range(reach, where.shape[0] - reach):
        for c in range(reach, where.shape[1] - reach):
            for k in range(4 * where[r, c]):
                i, j = reach * ((k + 2) // 3), reach * ((k + 2) % 3 - 1)
                chord2 = along = off2 = ray_along = ray_off = 0.0
                for axis in range(3):
                    a, b, p = points[r + i, c + j, axis], points[r - i, c - j, axis], points[r, c, axis]
                    chord2 = chord2 + (b - a) ** 2
                    along = along + (p - a) * (b - a)
                    off2 = off2 + (p - a) ** 2
                    ray_along += (p - eye[axis]) * (b - a)
                    ray_off += (p - eye[axis]) * (p - a)
                is_deep = off2 * chord2 - along * along > depth * depth * chord2 * (2 if i and j else 1)
                if is_deep and ray_off * chord2 > along * ray_along:
                    found[r, c] = True
    return found


@kernel
def grow(labels: np.ndarray, points: Array, where: np.ndarray, gap: float) -> np.ndarray:
    """Each unlabelled pixel of `where` takes the label of its nearest neighbour in space, within `gap`."""
    grown = labels.copy()
    for r in range(1, labels.shape[0] - 1):
        for c in range(1, labels.shape[1] - 1):
            if labels[r, c] or not where[r, c]:
                continue
            least = gap * gap
            for i in range(r - 1, r + 2):
                for j in range(c - 1, c + 2):
                    if labels[i, j] and _squared_distance(points, r, c, i, j) < least:
                        least, grown[r, c] = _squared_distance(points, r, c, i, j), labels[i, j]
    return grown
