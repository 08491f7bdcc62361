"""What is likely solid behind a seen surface. Every estimate lies in unseen space.

Three guesses are made. A thing reaches from its outline down to what it stands on. It is symmetric about
its centre, unless the view shows that it is not. And if its top was not seen, it is as deep as it is narrow.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.perception.view import Space, View
from grasp_planner.spatial import Array

STEP = 0.004  # m between estimated points
_MOST_STEPS = 100
_MOST_REFUTED = 0.12  # of the mirrored points, that may fall in empty space or below the floor
_GRAZING = np.sin(np.radians(12))  # a top that is seen at less than this gives no depth
_AROUND = np.array([[np.cos(a), np.sin(a)] for a in np.arange(12) * np.pi / 6])


class Patch(NamedTuple):
    """Points in W, with outward normals."""

    points: Array
    normals: Array

    @classmethod
    def join(cls, *patches: "Patch") -> "Patch":
        return cls(*map(np.concatenate, zip(*patches, strict=True)))

    def take(self, rows: np.ndarray) -> "Patch":
        return Patch(self.points[rows], self.normals[rows])


def far_side(view: View, seen: Patch, outline: Array, floor: Array | None) -> Patch:
    """The estimated surface of one object. `floor` is the plane (n, d) that it is above, if one is known."""
    across = (seen.points - view.eye) @ view.X_WC[:3, :3]
    across = across[:, :2] * (across[:, 2].mean() / across[:, 2:])
    along = across @ _AROUND.T
    middle, parts = seen.points.mean(axis=0), [_mirrored(view, seen, along, floor)]
    if floor is not None:
        parts.append(_swept(skirt(view, outline, floor), middle, floor[:3]))
    top = seen.points[0 if floor is None else (seen.points @ floor[:3]).argmax()]
    if floor is None or (view.eye - top) @ floor[:3] < _GRAZING * np.linalg.norm(view.eye - top):
        ray, depth = (middle - view.eye) / np.linalg.norm(middle - view.eye), np.ptp(along, axis=0).min()
        depth -= np.ptp(seen.points @ ray) / 2
        sides = (outline[:, None] + np.arange(STEP, depth, STEP)[:, None] * ray).reshape(-1, 3)
        behind = Patch.join(
            _swept(sides, middle, ray), Patch(seen.points + max(depth, STEP) * ray, -seen.normals)
        )
        parts.append(behind.take(~_is_refuted(view, behind.points, floor)))
    return Patch.join(*parts)


def skirt(view: View, outline: Array, floor: Array) -> Array:
    """Points straight down from an outline, as far as the floor or the first space that was seen empty."""
    heights = outline @ floor[:3] + floor[3]
    drops = STEP * np.arange(1, min(heights.max(initial=0.0) / STEP + 1, _MOST_STEPS))
    top, level = np.nonzero(drops < heights[:, None] + STEP)
    points = outline[top] - np.minimum(drops[level], heights[top])[:, None] * floor[:3]
    space, is_cut = view.classify(points), np.zeros((len(outline), len(drops)), bool)
    is_cut[top, level] = space == Space.EMPTY
    is_kept = ~np.logical_or.accumulate(is_cut, axis=1)[top, level]
    return points[is_kept & ((space == Space.UNSEEN) | (drops[level] >= heights[top]))]


def _mirrored(view: View, seen: Patch, along: Array, floor: Array | None) -> Patch:
    """The outline of a box, a can or a ball is symmetric about its centre, from wherever it is seen."""
    is_extreme = along > along.max(axis=0) - STEP / 2
    extremes = (is_extreme.T @ seen.points) / is_extreme.sum(axis=0)[:, None]
    mirrored = Patch(2 * extremes.mean(axis=0) - seen.points, -seen.normals)
    space = view.classify(mirrored.points)
    is_refuted = (space == Space.EMPTY) | _is_sunk(mirrored.points, floor, STEP)
    is_kept = (space == Space.UNSEEN) & ~_is_sunk(mirrored.points, floor, 0.0)
    return mirrored.take(is_kept & (is_refuted.mean() < _MOST_REFUTED))


def _swept(points: Array, middle: Array, axis: Array) -> Patch:
    """With normals that point away from the line along `axis` through `middle`."""
    away = points - middle
    away -= np.outer(away @ axis, axis)
    return Patch(points, away / np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-9))


def _is_refuted(view: View, points: Array, floor: Array | None) -> np.ndarray:
    return (view.classify(points) != Space.UNSEEN) | _is_sunk(points, floor, 0.0)


def _is_sunk(points: Array, floor: Array | None, depth: float) -> np.ndarray:
    return np.zeros(len(points), bool) if floor is None else points @ floor[:3] + floor[3] < -depth
