"""The goal of emptying a bin, and how it ended. W is the arm's base frame."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.pick_place.goal import Goal, PalletPattern
from grasp_planner.pick_place.outcome import Attempt, Outcome
from grasp_planner.spatial import Array
from grasp_planner.world import World

_LEVEL = np.cos(np.radians(10))


@dataclass(frozen=True, eq=False, kw_only=True)
class ClearBin(Goal):
    """A place is the name of a bin or a body of the world, or a box."""

    destination: str | Obstacle
    """A box's bottom is the surface, and its top the rim."""
    source: str | Obstacle | None = None
    """None: everything in view that is not at the destination."""
    look_from: Array | None = None
    """For a camera on the wrist: the joint positions of each look."""
    max_picks: int | None = None
    mass: float | None = None
    """kg of each object. None: the upper end of the range of density."""
    friction: float | None = None
    max_grip_force: float | None = None
    allow_drop: bool = False
    """Release an object from over `max_drop` where the hand has no room to set it down."""
    allow_push: bool = False
    """Slide an object that a wall or a neighbour keeps from being grasped."""
    pattern: PalletPattern | None = None
    """Of the places at the destination. With none, it packs from a corner."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.destination:
            raise InputError("give a destination or a place_region")
        for name in ("max_picks", "mass", "friction", "max_grip_force"):
            try:
                if (value := getattr(self, name)) is not None:
                    values.check_range(values.as_number(value), above=0)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None


class Leftover(NamedTuple):
    position: Array
    reason: str


@dataclass(frozen=True)
class ClearProgress:
    phase: str = "looking"
    cleared: int = 0
    """Picks that were placed."""
    attempts: int = 0
    in_view: int = 0
    """Objects at the source in the latest view."""


@dataclass(frozen=True)
class ClearResult:
    outcome: Outcome
    message: str
    cleared: int = 0
    attempts: int = 0
    holding: bool = False
    left: list[Leftover] = field(default_factory=list)
    planning: Attempt | None = None
    """Of the last pick or move, which a record stores and the replay page shows."""


def room_of(place: str | Obstacle, world: World, role: str) -> Obstacle:
    """A level box from the surface to the rim. Over a body that has no walls, it is flat."""
    if isinstance(place, Obstacle):
        if not isinstance(place.shape, Box) or place.X_WO[2, 2] < _LEVEL:
            raise InputError(f"{role}: must be an upright box")
        return place
    floor = next((body for body in world.obstacles if body.name in (place, f"{place}/floor")), None)
    if floor is None:
        raise unknown_name(role, place, dict.fromkeys(b.name.split("/")[0] for b in world.obstacles[:50]))
    if floor.X_WO[2, 2] < _LEVEL:
        raise InputError(f"{role}: {place} is not level")
    (low, high), X_FW = floor.shape.bounds, spatial.invert(floor.X_WO)
    walls = [body for body in world.obstacles if body.name.startswith(f"{place}/wall")]
    corners = [
        spatial.transform_points(X_FW @ wall.X_WO, np.array(list(itertools.product(*wall.shape.bounds.T))))
        for wall in walls
    ]
    height = max([1e-3, *(points[:, 2].max() - high[2] for points in corners)])
    sides = (high - low)[:2] - 2 * max((wall.shape.extents[:2].min() for wall in walls), default=0.0)
    middle = [*(low + high)[:2] / 2, high[2] + height / 2]
    return Obstacle(place, Box([*sides, height]), floor.X_WO @ spatial.pose(middle))
