"""What the arm is asked to do. W is its level base frame, whose z is up. A bad goal raises `InputError`."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, brief
from grasp_planner.geometry import Box, Obstacle, Surface, check_object_size
from grasp_planner.grasping.evaluation import GivenGrasp
from grasp_planner.grasping.grasp import GraspPlan
from grasp_planner.grasping.mass import assume_mass
from grasp_planner.spatial import Array

MAX_DISTANCE = 100.0  # m from the arm
_LONGEST_STRAIGHT = 2.0  # m
_MOST_IN_A_ROW = 100
_PLACE_FLAGS = ("allow_turn", "allow_drop", "insert", "allow_regrasp")


@dataclass(frozen=True, eq=False)
class Straight:
    """An approach or a retreat: the hand's direction of travel in W, and how far in m. None: the default."""

    direction: Array | None = None
    distance: float | None = None

    def __post_init__(self) -> None:
        if self.direction is not None:
            object.__setattr__(self, "direction", spatial.as_unit(self.direction, 3, "direction"))
        _check_number(self, "distance", above=0, high=_LONGEST_STRAIGHT)

    @property
    def is_set(self) -> bool:
        return self.direction is not None or self.distance is not None

    def vector(self, direction: Array, distance: float) -> Array:
        """With these as the defaults."""
        return (direction if self.direction is None else self.direction) * (self.distance or distance)


@dataclass(frozen=True, eq=False, kw_only=True)
class Goal:
    """None leaves a setting to the planner's options."""

    obstacles: Sequence[Obstacle] = ()
    """Beside the world's, for this goal only."""
    approach: Straight = field(default_factory=Straight)
    retreat: Straight = field(default_factory=Straight)
    speed: float | None = None
    """m/s of the tool. Below the options' `linear_speed`, turning and acceleration scale with it."""
    clearance: float | None = None
    safety_factor: float | None = None
    max_force: float | None = None
    """N. Contact above it stops the goal. It needs a force sensor."""

    @property
    def settings(self) -> dict[str, Any]:
        """Those that pass on to the goals which this one is made of."""
        names = ("obstacles", "speed", "clearance", "safety_factor", "max_force")
        return {name: getattr(self, name) for name in names}

    @property
    def needs_touch(self) -> str:
        """The name of a field that cannot be honoured without a force sensor, or ""."""
        names = ("insert", "until_contact", "max_force")
        return next((name for name in names if getattr(self, name, None)), "")

    def __post_init__(self) -> None:
        _check_number(self, "max_force", above=0)
        _check_number(self, "speed", low=0.001, high=100)
        _check_number(self, "clearance", low=0, high=1)
        _check_number(self, "safety_factor", low=1, high=100)


@dataclass(frozen=True, eq=False, kw_only=True)
class MoveTo(Goal):
    """Exactly one of a posture's name, joint positions in the arm's order, and a pose of the grasp frame."""

    named: str = ""
    joints: Array | None = None
    X_WG: Array | None = None
    until_contact: bool = False
    """Make the approach slowly, and end at the first touch. It fails if nothing is touched."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.named) + (self.joints is not None) + (self.X_WG is not None) != 1:
            raise InputError("give exactly one of named, joints and pose")
        if self.joints is not None:
            object.__setattr__(self, "joints", spatial.as_array(self.joints, (-1,), "joints"))
        _check_pose(self, "X_WG", "the pose")


@dataclass(frozen=True, eq=False, kw_only=True)
class Pick(Goal):
    shape: Surface
    mass: float = 0.0
    """kg. Zero or None: that of its volume at the greatest usual density."""
    X_WO: Array
    friction: float | None = None
    """Between the pads and the object. By default, the gripper's."""
    max_grip_force: float | None = None
    """N on each pad, for a fragile object."""
    center_of_mass: Array | None = None
    """In the object's frame. By default, the shape's centroid."""
    body: str = ""
    """The name of the world's body that it is, if it is one. That body then moves with it."""
    grasps: Sequence[GivenGrasp] = ()
    """The caller's, in the object's frame and in order of preference. With none, they are searched for."""
    proposal: GraspPlan | None = None
    """Grasps that have been found and checked already, as on a heap. They are tried in order."""
    mass_is_assumed: bool = False
    place_hint: "Place | None" = None
    """A place that the grasp must also suit. The pick still ends with the object in the hand."""
    allow_push: bool = False
    """Slide the object to where it can be grasped, if a wall or a neighbour blocks every grasp."""
    failed_pushes: Sequence[Array] = ()
    """The directions, in W, in which a push has left it where it was."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_object_size(self.shape)
        if self.mass is None or (isinstance(self.mass, int | float) and self.mass == 0):
            object.__setattr__(self, "mass", assume_mass(self.shape))
            object.__setattr__(self, "mass_is_assumed", True)
        _check_number(self, "mass", above=0, required=True)
        _check_number(self, "friction", above=0)
        _check_number(self, "max_grip_force", above=0)
        _check_pose(self, "X_WO", "the object's pose", self.shape.bounds)
        if not isinstance(self.place_hint, Place | None):
            raise InputError(f"place_hint: must be a Place, got {brief(self.place_hint)}")

    @property
    def p_OM(self) -> Array:
        """The centre of mass."""
        given = self.center_of_mass
        return self.shape.center_of_mass if given is None else spatial.as_array(given, (3,), "center_of_mass")


@dataclass(frozen=True)
class PalletPattern:
    """Equal places in a grid. Columns run along the x of the surface or region, and rows along its y."""

    rows: int
    columns: int
    layers: int = 1
    gap: float = 0.008
    """m between neighbours."""
    alternate: bool = False
    """Turn every second layer by a quarter turn."""

    def __post_init__(self) -> None:
        for name in ("rows", "columns", "layers"):
            _check_number(self, name, required=True, low=1, high=_MOST_IN_A_ROW)
            object.__setattr__(self, name, values.as_integer(getattr(self, name)))
        _check_number(self, "gap", required=True, low=0, high=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Place(Goal):
    """A pose for the held object; or a surface, a region or both, in which to find a free, stable spot."""

    X_WO: Array | None = None
    surface: str = ""
    """The name of what it must rest on. A bin of the scene stands for its floor."""
    region: Obstacle | None = None
    """A box that holds its footprint, and the surface under it."""
    allow_turn: bool = False
    """It may end turned about the vertical through its middle, when that suits the arm."""
    allow_drop: bool = False
    """Release it even when `X_WO` is over `max_drop` above what is known to be beneath it."""
    insert: bool = False
    """Find the opening by touch, and seat the object at `X_WO`, along the approach."""
    allow_regrasp: bool = False
    """It may be set down and grasped anew on the way, if this grasp cannot place it."""
    pattern: PalletPattern | None = None
    """Of the places on the surface or in the region."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.X_WO is None) == (not self.surface and self.region is None):
            raise InputError("give either place_pose, or a surface or a region")
        if self.region and not isinstance(self.region.shape, Box):
            raise InputError("region: must be a box")
        if self.X_WO is None and self.insert:
            raise InputError("insert needs a place_pose")
        if self.pattern is not None and (
            self.X_WO is not None or not isinstance(self.pattern, PalletPattern)
        ):
            raise InputError("pattern: must be a PalletPattern, for a surface or a region")
        _check_pose(self, "X_WO", "the place pose")


@dataclass(frozen=True, eq=False, kw_only=True)
class PickGoal(Pick):
    """A pick and its place together, so that one grasp suits both."""

    X_WO_placed: Array
    allow_turn: bool = False
    """It may end turned about the vertical through its middle, when that suits the arm."""
    allow_drop: bool = False
    """Release it even when `X_WO_placed` is over `max_drop` above what is known to be beneath it."""
    insert: bool = False
    """Find the opening by touch, and seat the object at `X_WO_placed`, along `place_approach`."""
    allow_regrasp: bool = False
    """It may be set down and grasped anew on the way, if no one grasp suits both ends."""
    place_approach: Straight = field(default_factory=Straight)
    place_retreat: Straight = field(default_factory=Straight)

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_pose(self, "X_WO_placed", "the place pose", self.shape.bounds)

    @cached_property
    def place(self) -> Place:
        flags = {name: getattr(self, name) for name in _PLACE_FLAGS} | self.settings
        return Place(X_WO=self.X_WO_placed, approach=self.place_approach, retreat=self.place_retreat, **flags)

    @classmethod
    def of(cls, pick: Pick, place: Place) -> "PickGoal":
        """`place` must have a pose."""
        assert place.X_WO is not None
        own = {each.name: getattr(pick, each.name) for each in dataclasses.fields(Pick)}
        own.update({name: getattr(place, name) for name in _PLACE_FLAGS}, place_hint=None)
        return cls(X_WO_placed=place.X_WO, place_approach=place.approach, place_retreat=place.retreat, **own)


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenHand(Goal):
    """Open the hand where it is."""

    allow_drop: bool = False
    """Release a held object even with nothing known just beneath it, as when a chuck has clamped it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CloseHand(Goal):
    """Close the hand where it is. A body of the world that it grips is then held, as after a pick."""

    body: str = ""
    """The name of the body to grip. By default, any loose one that is in the hand's reach."""
    mass: float | None = None
    """kg. None: that of its volume at the greatest usual density."""
    friction: float | None = None
    max_grip_force: float | None = None
    """N on each pad. An unknown object is gripped with this force, or else with the hand's least."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("mass", "friction", "max_grip_force"):
            _check_number(self, name, above=0)


AnyGoal = MoveTo | Pick | Place | OpenHand | CloseHand


def _check_number(owner: object, name: str, required: bool = False, **limits: float) -> None:
    if required or getattr(owner, name) is not None:
        try:
            object.__setattr__(owner, name, values.as_number(getattr(owner, name)))
            values.check_range(getattr(owner, name), **limits)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


def _check_pose(owner: object, name: str, words: str, points: Array | None = None) -> None:
    """A pose that places `points` is required, and any other is optional."""
    if points is not None or getattr(owner, name) is not None:
        X = spatial.as_pose(getattr(owner, name), words)
        if abs(spatial.transform_points(X, np.zeros(3) if points is None else points)).max() > MAX_DISTANCE:
            raise InputError(f"{words} is over {MAX_DISTANCE:g} m from the arm; is it in millimetres?")
        object.__setattr__(owner, name, X)
