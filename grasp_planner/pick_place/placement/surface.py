"""Finds where a held object can rest: on a level, known surface, wholly supported, and clear of all else."""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import unknown_name
from grasp_planner.geometry import Obstacle, Sphere
from grasp_planner.geometry.convexity import convex_hull
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Place
from grasp_planner.pick_place.outcome import Fault, Outcome, Stop
from grasp_planner.pick_place.plan import Site
from grasp_planner.pick_place.routes.keyframes import UP, middle_of, moved
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_SPACING, _MOST_ACROSS = 0.02, 40  # m between spots, and spots along a side
_SMALL_SIDE = 0.7  # m: the middle of a larger surface may be out of reach, or under the arm
_CLOSE_SPOTS, _SPREADING = 6, 0.008  # spots that may be neighbours, and m apart for each one after those
_FEELER = 0.006  # m: the radius of a ball that feels for the surface, and cannot fall through a cloud
_LEVEL = 0.003  # m by which the surface under a footprint may vary, and the thickness of the footprint
_OUTLINE = np.array([[np.cos(a), np.sin(a), 0] for a in np.arange(8) * np.pi / 4])


class Spots:
    """Poses of the object: from the middle of a small area outward, and on a large one from the hand.

    Iterating raises `Stop` if there is none, with each rejected spot among its faults.
    """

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
        found, rejected = list[Array](), list[Fault]()
        near = self._context.arm.tool_pose(self._context.q)[:3, 3]
        for area in [self._goal.region] if self._goal.region else self._supports:
            for top, (X_WO, feet) in itertools.product(_grid(area, near), standing):
                self._context.check_stop()
                # Spots beside many that have failed would fail alike, so later ones lie further apart.
                apart = _SPREADING * (len(found) - _CLOSE_SPOTS)
                if any(np.linalg.norm(top - earlier) < apart for earlier in found):
                    continue
                if isinstance(spot := self._spot(area, top, X_WO, feet), str):
                    rejected.append(Fault("spot", spot, Site.PLACE, X_WO=moved(X_WO, top)))
                else:
                    found.append(top)
                    yield spot
        if not found:
            where = f"on {self._goal.surface}" if self._goal.surface else "in the region"
            counts = Counter(fault.cause for fault in rejected).most_common(4)
            causes = ", ".join(f"{count:,} {cause}" for cause, count in counts)
            words = (
                f"there is no free, level spot {where} that is large enough: of {len(rejected):,}, {causes}"
            )
            raise Stop(Outcome.NO_MOTION, words, rejected)

    def _standing(self, R_WO: Array) -> tuple[Array, Array]:
        """Its pose when it stands on the origin, and the outline of its footprint."""
        turned = self._hull @ R_WO.T
        shift = -np.r_[middle_of(turned, np.eye(4))[:2], turned[:, 2].min()]
        lowest = (turned + shift)[turned[:, 2] + shift[2] < _LEVEL]
        outline = lowest[(lowest @ _OUTLINE.T).argmax(axis=0)]
        return spatial.pose(shift, R_WO), np.unique(outline * [1, 1, 0], axis=0)

    def _spot(self, area: Obstacle, top: Array, X_WO: Array, feet: Array) -> Array | str:
        """The object's pose there, or in words why it cannot rest there."""
        local = spatial.transform_points(spatial.invert(area.X_WO), top + feet)
        if self._goal.region and (np.abs(local[:, :2]) > area.shape.extents[:2] / 2).any():
            return "would leave the region"
        depth, heights = top[2] - _corners(area)[:, 2].min() + 2 * _FEELER, []
        for foot in top + feet:
            below = self._feeler.fall(spatial.pose(foot + 2 * _FEELER * UP), depth)
            if below is None:
                return "would overhang"
            if below.height == 0:
                return f"would hit {below.obstacle.name}"
            heights.append(top[2] + _FEELER - below.height)
            if np.ptp(heights) > _LEVEL:
                return "are not level"
        spot = moved(X_WO, np.array([top[0], top[1], max(heights)]))
        # Lifted by the clearance it must be that clear of everything, its support too.
        clearance = max(self._context.options.clearance, _LEVEL)
        for gap in (clearance, 0.0):
            distances = self._object.distances(moved(spot, gap * UP), gap)
            if distances.min() <= gap - _LEVEL / 2:
                return f"are too near {self._object.obstacles[int(distances.argmin())].name}"
        return spot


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


def _grid(area: Obstacle, near: Array) -> Array:
    """Points at the height of the area's top, nearest first to its middle, or on a large area to `near`."""
    low, high = _corners(area).min(axis=0), _corners(area).max(axis=0)
    sides = (high - low)[:2]
    first = np.where(sides < _SMALL_SIDE, (low + high)[:2] / 2, np.clip(near, low, high)[:2])
    spacing = np.maximum(_SPACING, sides / _MOST_ACROSS)
    x, y = (
        step * np.arange(-int((start - a) / step), int((b - start) / step) + 1)
        for a, b, start, step in zip(low, high, first, spacing, strict=False)
    )
    offsets = np.array([(a, b, 0.0) for a in x for b in y])
    return np.r_[first, high[2]] + offsets[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]
