"""Where things may be put down. C is a level frame at the middle of its floor, square to its sides."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Box, Mesh, Obstacle, PointCloud
from grasp_planner.geometry.footprint import bounding_rectangle
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_LEVEL = np.cos(np.radians(10))


class Area(NamedTuple):
    name: str  # in words
    X_WC: Array
    half: Array  # of its inside, along x and y
    rim: float = 0.0  # m up to which things may be stacked
    supports: tuple[Body, ...] = ()
    """What the lowest layer must rest on. With none, any body between the floor and the rim will do."""
    is_floor: bool = False
    """Its floor is there, whether or not the world has a body for it."""

    floor_range: float = 0.0
    """m above C within which the lowest layer may rest, where the floor's height is not known."""

    @property
    def box(self) -> Obstacle:
        """From the floor to the rim. Over a body that has no walls, it is flat."""
        height = max(self.rim, 1e-3)
        return Obstacle(
            self.name, Box([*2 * self.half, height]), self.X_WC @ spatial.pose([0, 0, height / 2])
        )


def area_of(surface: str, region: Obstacle | None, obstacles: Sequence[Body], role: str = "surface") -> Area:
    """Of a named bin or body, a box, or the part of the one that is in the other. Raises `InputError`."""
    supports = tuple(body for body in obstacles if body.name in (surface, f"{surface}/floor"))
    if surface and not supports:
        raise unknown_name(role, surface, dict.fromkeys(body.name.split("/")[0] for body in obstacles[:50]))
    if region is not None:
        if not isinstance(region.shape, Box) or np.abs(region.X_WO[2, :3]).max() < _LEVEL:
            raise InputError(f"{role}: must be an upright box")
        X_WC, half, low, high = _round([region])
        return Area(
            "the region", spatial.pose([0, 0, low]) @ X_WC, half, high - low, supports, floor_range=high - low
        )
    X_WC, half, low, top = _round(supports)
    if any(isinstance(body.shape, Mesh | PointCloud) for body in supports):  # it may be a bin
        return Area(
            surface, spatial.pose([0, 0, low]) @ X_WC, half, top - low, supports, floor_range=top - low
        )
    walls = [body for body in obstacles if body.name.startswith(f"{surface}/wall")]
    rim = max((_corners(wall)[:, 2].max() - top for wall in walls), default=0.0)
    thickness = max((wall.shape.extents[:2].min() for wall in walls), default=0.0)
    return Area(surface, spatial.pose([0, 0, top]) @ X_WC, half - thickness, rim, supports)


def _round(bodies: Sequence[Obstacle]) -> tuple[Array, Array, float, float]:
    """The least upright box: its pose at height zero, its half sides, and its bottom and top."""
    points = np.vstack([spatial.transform_points(body.X_WO, body.shape.hull_points()) for body in bodies])
    X_WC = bounding_rectangle(points[:, :2]).pose
    if isinstance(bodies[0].shape, Box):  # its own x stays the x, as a pattern's columns need
        turns = [spatial.pose(rotation=spatial.rotation_from_rpy([0, 0, k * np.pi / 2])) for k in range(4)]
        X_WC = max((X_WC @ turn for turn in turns), key=lambda X: X[:3, 0] @ bodies[0].X_WO[:3, 0])
    return X_WC, np.ptp(points @ X_WC[:3, :2], axis=0) / 2, points[:, 2].min(), points[:, 2].max()


def _corners(body: Obstacle) -> Array:
    return spatial.transform_points(body.X_WO, np.array(list(itertools.product(*body.shape.bounds.T))))
