"""Finds where a held object can rest: on a level, known surface, wholly supported, and clear of all else."""

import itertools
from collections.abc import Iterator

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import unknown_name
from grasp_planner.geometry import Obstacle, Sphere
from grasp_planner.geometry.convexity import convex_hull
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Place
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.routes.keyframes import UP, middle_of, moved
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_SPACING, _MOST_ACROSS = 0.02, 40  # m between spots, and spots along a side
_FEELER = (
    0.006  # m: the radius of the ball that feels for the surface, so that it cannot fall through a cloud
)
_LEVEL = 0.003  # m by which the surface under a footprint may vary, and the thickness of the footprint
_OUTLINE = np.array([[np.cos(a), np.sin(a), 0] for a in np.arange(8) * np.pi / 4])


class Spots:
    """Poses of the object, from the middle of the area outward. Iterating raises `Stop` if there is none."""

    def __init__(self, context: Context, held: Body, goal: Place) -> None:
        self._context, self._goal, obstacles = context, goal, context.obstacles
        self._supports = [body for body in obstacles if body.name in (goal.surface, f"{goal.surface}/floor")]
        if goal.surface and not self._supports:
            raise unknown_name("surface", goal.surface, dict.fromkeys(body.name for body in obstacles[:50]))
        self._feeler = Probe(Sphere(_FEELER), self._supports or obstacles)
        self._object = Probe(held.shape, obstacles)
        self._hull, self._hold = held.shape.hull_points(), held.holding

    def __iter__(self) -> Iterator[Array]:
        R_WO = resting_rotation(self._hull, self._hold.p_OM, self._hold.X_WO_picked[:3, :3])
        turns = (0.0, np.pi / 2) if self._goal.allow_turn else (0.0,)
        standing = [self._standing(spatial.rotation_from_rpy([0, 0, turn]) @ R_WO) for turn in turns]
        found = 0
        for area in [self._goal.region] if self._goal.region else self._supports:
            for top, (X_WO, feet) in itertools.product(_grid(area), standing):
                self._context.check_stop()
                if (spot := self._spot(area, top, X_WO, feet)) is not None:
                    found += 1
                    yield spot
        if not found:
            where = f"on {self._goal.surface}" if self._goal.surface else "in the region"
            raise Stop(Outcome.NO_MOTION, f"there is no free, level spot {where} that is large enough")

    def _standing(self, R_WO: Array) -> tuple[Array, Array]:
        """Its pose when it stands on the origin, and the outline of its footprint."""
        turned = self._hull @ R_WO.T
        shift = -np.r_[middle_of(turned, np.eye(4))[:2], turned[:, 2].min()]
        lowest = (turned + shift)[turned[:, 2] + shift[2] < _LEVEL]
        outline = lowest[(lowest @ _OUTLINE.T).argmax(axis=0)]
        return spatial.pose(shift, R_WO), np.unique(outline * [1, 1, 0], axis=0)

    def _spot(self, area: Obstacle, top: Array, X_WO: Array, feet: Array) -> Array | None:
        local = spatial.transform_points(spatial.invert(area.X_WO), top + feet)
        if self._goal.region and (np.abs(local[:, :2]) > area.shape.extents[:2] / 2).any():
            return None
        depth, heights = top[2] - _corners(area)[:, 2].min() + 2 * _FEELER, []
        for foot in top + feet:
            below = self._feeler.fall(spatial.pose(foot + 2 * _FEELER * UP), depth)
            if below is None or below.height == 0:
                return None
            heights.append(top[2] + _FEELER - below.height)
            if np.ptp(heights) > _LEVEL:
                return None
        spot = moved(X_WO, np.array([top[0], top[1], max(heights)]))
        # Lifted by the clearance it must be that clear of everything, its support too.
        clearance = max(self._context.options.clearance, _LEVEL)
        gap = self._object.distances(moved(spot, clearance * UP), clearance).min()
        is_free = gap > clearance - _LEVEL / 2 and self._object.distances(spot, 0.0).min() > -_LEVEL / 2
        return spot if is_free else None


def resting_rotation(hull_points: Array, p_OM: Array, R_WO: Array) -> Array:
    """The nearest rotation at which a face of the hull lies flat, with the centre of mass above it."""
    planes, down = convex_hull(hull_points).equations, -R_WO[2]
    for plane in planes[np.argsort(-planes[:, :3] @ down)]:
        foot = p_OM - plane[:3] * (plane @ [*p_OM, 1])
        if (planes @ [*foot, 1]).max() < 1e-9:
            axis = np.cross(R_WO @ plane[:3], -UP)
            angle = np.arctan2(np.linalg.norm(axis), plane[:3] @ down)
            return spatial.rotation_from_rotvec(axis * angle / max(np.linalg.norm(axis), 1e-12)) @ R_WO
    return R_WO


def _corners(area: Obstacle) -> Array:
    return spatial.transform_points(area.X_WO, np.array(list(itertools.product(*area.shape.bounds.T))))


def _grid(area: Obstacle) -> Array:
    """Points at the height of the area's top, nearest to its middle first."""
    low, high = _corners(area).min(axis=0), _corners(area).max(axis=0)
    spacing = np.maximum(_SPACING, (high - low)[:2] / _MOST_ACROSS)
    x, y = (
        step * np.arange(-(n := int(side / 2 / step)), n + 1)
        for side, step in zip(high - low, spacing, strict=False)
    )
    offsets = np.array([(a, b, 0.0) for a in x for b in y])
    return (
        np.r_[(low + high)[:2] / 2, high[2]]
        + offsets[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]
    )
