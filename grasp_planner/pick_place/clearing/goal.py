"""The goal of emptying a bin, and how it ended. W is the arm's base frame."""

from dataclasses import dataclass, field
from typing import NamedTuple

from grasp_planner import values
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle
from grasp_planner.pick_place.goal import Goal, PalletPattern
from grasp_planner.pick_place.outcome import Attempt, Outcome
from grasp_planner.pick_place.placement.area import Area, area_of
from grasp_planner.spatial import Array
from grasp_planner.world import World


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

    @property
    def needs_touch(self) -> str:
        return "allow_push" if self.allow_push else super().needs_touch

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


def area_named(place: str | Obstacle, world: World, role: str) -> Area:
    """Raises `InputError`. A box's bottom is taken as a floor."""
    if isinstance(place, Obstacle):
        return area_of("", place, world.obstacles, role)._replace(is_floor=True)
    return area_of(place, None, world.obstacles, role)
