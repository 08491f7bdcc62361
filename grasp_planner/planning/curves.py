"""Paths of the joints as cubic Bézier curves that join without a corner: arrays of (curves, 4, joints)."""

import numpy as np

from grasp_planner.motion.kinematics.line import JointPath
from grasp_planner.spatial import Array

SHARP = 1e-5  # rad: the radius of a corner that is as good as a stop
_SAME = 1e-9  # rad


def rounded(corners: Array, radii: Array) -> Array:
    """The lines between the corners, and at each a parabola that begins and ends its radius away."""
    chords = np.diff(corners, axis=0)
    directions = chords / np.linalg.norm(chords, axis=1, keepdims=True)
    starts, ends = corners[:-1] + radii[:-1, None] * directions, corners[1:] - radii[1:, None] * directions
    a, b, c = np.empty((3, 2 * len(chords) - 1, corners.shape[1]))
    a[::2], b[::2], c[::2] = starts, (starts + ends) / 2, ends
    a[1::2], b[1::2], c[1::2] = ends[:-1], corners[1:-1], starts[1:]
    return _moving(np.stack([a, (a + 2 * b) / 3, (c + 2 * b) / 3, c], axis=1))


def along(path: JointPath) -> Array:
    """The same spline. There are no curves in one that goes nowhere."""
    q = path.points
    handles = path.at(np.linspace(0, 1, len(q)), 1) / (3 * (len(q) - 1))
    return _moving(np.stack([q[:-1], (q + handles)[:-1], (q - handles)[1:], q[1:]], axis=1))


def lengths(curves: Array) -> Array:
    """Of their control polygons, in rad, which is a little more than their own."""
    return np.linalg.norm(np.diff(curves, axis=1), axis=2).sum(axis=1)


def points_on(curves: Array, each: int) -> Array:
    """Both ends, and points that cut every curve into `each` pieces."""
    u = np.arange(1, each + 1)[:, None] / each
    weights = np.array([1, 3, 3, 1]) * u ** np.arange(4) * (1 - u) ** np.arange(3, -1, -1)
    return np.vstack([curves[0, 0], *(weights @ curves)])


def trimmed(curves: Array, head: float, tail: float) -> Array:
    """Without about these lengths at its start and at its end."""
    return _headless(_headless(curves, head)[::-1, ::-1], tail)[::-1, ::-1]


def blend(before: Array, after: Array, radius_before: float, radius_after: float) -> Array:
    """The two curves that replace the corner between two paths, which are to be `trimmed` by the radii.

    Where one radius is much the smaller, the blend swings wide, so that it has room to turn.
    """
    arriving, leaving = trimmed(before, 0.0, radius_before)[-1], trimmed(after, radius_after, 0.0)[0]
    tangents = np.array([arriving[3] - arriving[2], leaving[1] - leaving[0]])
    radii = np.maximum([radius_before, radius_after], max(radius_before, radius_after) / 3)
    out, back = tangents * (2 / 3 * radii / np.linalg.norm(tangents, axis=1))[:, None]
    return _split(np.array([arriving[3], arriving[3] + out, leaving[0] - back, leaving[0]]), 0.5)


def _moving(curves: Array) -> Array:
    return curves[lengths(curves) > _SAME]


def _headless(curves: Array, head: float) -> Array:
    ends = np.cumsum(sizes := lengths(curves))
    first = int(np.searchsorted(ends, head + _SAME))
    share = 1 - (ends[first] - head) / sizes[first]
    return np.concatenate([_split(curves[first], max(share, 0.0))[1:], curves[first + 1 :]])


def _split(curve: Array, u: float) -> Array:
    """By de Casteljau's construction."""
    levels = [curve]
    for _ in range(3):
        levels.append(levels[-1][:-1] + u * np.diff(levels[-1], axis=0))
    return np.array([[level[0] for level in levels], [level[-1] for level in levels[::-1]]])
