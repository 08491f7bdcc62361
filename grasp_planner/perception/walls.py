"""A bin that is known by its walls, since its rim has no depth, is uneven, or leaves the picture.

All is in the support's frame. Sides come in the order +x, -x, +y, -y of the bin.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.spatial import Array

OUTWARD = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
_STEEP, _FACING = 0.65, 0.7  # the most upward part of a wall's normal, and the least inward part
_SLOPES = np.arange(-0.05, 0.46, 0.05)  # m outward for each m up
_BIN, _STRIP, _LAYER = 0.008, 0.02, 0.01  # m of the votes: across a wall, along it, and up it
_NEAREST, _FARTHEST = 0.05, 0.7  # m from the middle of the view
_LEAST_LENGTH, _LONG, _LEAST_AREA = 0.16, 0.3, 0.005  # m, m and m² that are seen of a wall
_RIBS = 0.035  # m in front of a wall within which an inward face is a part of it
_BEHIND = (0.04, 0.09)  # m behind a wall's top, where a solid thing would have more top


class Wall(NamedTuple):
    foot: float  # m outward from the middle, at height zero
    slope: float
    top: float
    span: Array  # the least and the greatest of the other coordinate
    ribs: float = 0.0  # m by which parts of it stand in front of its plane


def heading_of(normals: Array) -> float | None:
    """The turn about the vertical to which most steep faces are square. None with too few of those."""
    steep = normals[np.abs(normals[:, 2]) < _STEEP]
    if len(steep) < 50:
        return None
    turns = np.exp(4j * np.arctan2(steep[:, 1], steep[:, 0]))
    counts = np.histogram(np.angle(turns), 36, (-np.pi, np.pi))[0].astype(float)
    peak = np.exp(1j * ((ndimage.gaussian_filter1d(counts, 2, mode="wrap").argmax() + 0.5) / 18 - 1) * np.pi)
    return float(np.angle(turns[(turns / peak).real > 0.3].sum()) / 4)


def find_walls(p_B: Array, n_B: Array) -> list[Wall | None] | None:
    """Round B's origin, from raised points and their normals. None unless they make a bin."""
    faces = [find_face(p_B, n_B, side) for side in range(4)]
    if not (seen := [wall for wall in faces if wall]):
        return None
    top = max(wall.top for wall in seen)
    walls = [face or _rim(p_B, side, top) for side, face in enumerate(faces)]
    found = [side for side, wall in enumerate(walls) if wall]
    if not all(_reaches(walls, side) for side in found) or len(found) < 2:
        return None
    is_corner = len(seen) == len(found) == 2 and found[0] // 2 != found[1] // 2  # as of a room
    is_long = max(np.ptp(wall.span) for wall in walls if wall) > _LONG
    return walls if len(found) > 2 or (is_long and not is_corner) else None


def find_face(p_B: Array, n_B: Array, side: int) -> Wall | None:
    """The nearest large, thin wall on that side whose inner face is seen."""
    out, along, up = _in_side(p_B, side)
    faces_in = (np.abs(n_B[:, 2]) < _STEEP) & (-n_B[:, :2] @ OUTWARD[side] > _FACING)
    rows = np.flatnonzero(faces_in & (out > _NEAREST) & (out < _FARTHEST))
    if len(rows) < 20:
        return None
    patches = np.floor(along[rows] / _STRIP).astype(int) * 1000 + (up[rows] / _LAYER).astype(int)
    areas = np.zeros((len(_SLOPES), int(_FARTHEST / _BIN) + 1))
    for row, slope in enumerate(_SLOPES):
        feet = np.clip((out[rows] - slope * up[rows]) / _BIN, 0, areas.shape[1] - 1).astype(int)
        np.add.at(areas[row], np.unique(patches * 128 + feet) % 128, _STRIP * _LAYER)
    areas = ndimage.uniform_filter1d(areas, 3, axis=1) * 2
    best = areas.max(axis=0)
    peaks = np.flatnonzero(
        (best == ndimage.maximum_filter1d(best, 9)) & (best > max(0.4 * best.max(), _LEAST_AREA))
    )
    for peak in peaks:
        line = np.array([_SLOPES[areas[:, peak].argmax()], (peak + 0.5) * _BIN])
        for _ in range(2):
            on = rows[np.abs(out[rows] - np.polyval(line, up[rows])) < 1.5 * _BIN]
            line = np.linalg.lstsq(np.vander(up[on], 2), out[on], rcond=None)[0] if len(on) > 2 else line
        span = _longest_run(along[on])
        if np.ptp(span) < _LEAST_LENGTH or not span[0] < 0 < span[1] or not -0.15 < line[0] < 0.55:
            continue
        ahead = np.polyval(line, up) - out
        is_beside = (along > span[0]) & (along < span[1])
        top = float(_longest_run(up[is_beside & (np.abs(ahead) < 2 * _BIN)][::3], _LAYER)[1])
        ribs = float(np.percentile(ahead[faces_in & is_beside & (np.abs(ahead) < _RIBS)], 85))
        if _is_thin(p_B, side, wall := Wall(line[1], line[0], top, span, max(ribs, 0.0))):
            return wall
    return None


def _rim(p_B: Array, side: int, top: float) -> Wall | None:
    """A wall of which only the top is seen: a long, thin line at about the others' height."""
    out, along, up = _in_side(p_B, side)
    is_high = (up > 0.7 * top) & (up < 1.3 * top) & (out > _NEAREST) & (out < _FARTHEST)
    for edge in np.unique(np.floor(out[is_high] / _BIN)) * _BIN:
        on = is_high & (out >= edge) & (out < edge + 2.5 * _BIN)
        if np.ptp(span := _longest_run(along[on])) > _LEAST_LENGTH and span[0] < 0 < span[1]:
            wall = Wall(float(np.percentile(out[on], 20)), 0.0, float(np.median(up[on])), span)
            return wall if _is_thin(p_B, side, wall) else None
    return None


def _is_thin(p_B: Array, side: int, wall: Wall) -> bool:
    out, along, up = _in_side(p_B, side)
    behind = out - wall.foot - wall.slope * wall.top
    is_top = (behind > _BEHIND[0]) & (behind < _BEHIND[1]) & (np.abs(up - wall.top) < _LAYER)
    is_top &= (along > wall.span[0]) & (along < wall.span[1])
    cells = np.unique(np.floor(along[is_top] / _STRIP) * 1000 + np.floor(behind[is_top] / _LAYER))
    return bool(len(cells) * _STRIP * _LAYER < 0.6 * np.ptp(wall.span) * np.ptp(_BEHIND))


def _reaches(walls: list[Wall | None], side: int) -> bool:
    """Whether it covers most of the way between the walls at its ends, where both are known."""
    wall, (first, second) = walls[side], walls[2:] if side < 2 else walls[:2]
    return not (wall and first and second) or bool(np.ptp(wall.span) > 0.45 * (first.foot + second.foot))


def _longest_run(along: Array, step: float = _STRIP) -> Array:
    """The ends of the longest stretch that has no gap of three steps."""
    along = np.sort(along) if len(along) else np.zeros(1)
    runs = np.split(along, np.flatnonzero(np.diff(along) > 3 * step) + 1)
    return np.asarray(max(runs, key=np.ptp)[[0, -1]])


def _in_side(p_B: Array, side: int) -> tuple[Array, Array, Array]:
    return p_B[:, :2] @ OUTWARD[side], p_B[:, 1 - side // 2], p_B[:, 2]


def turned(heading: float, middle: Array) -> Array:
    """B's pose."""
    return spatial.pose([*middle[:2], 0], spatial.rotation_from_rpy([0, 0, heading]))
