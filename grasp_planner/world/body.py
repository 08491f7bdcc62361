"""One thing in the world."""

import enum
from dataclasses import dataclass

from grasp_planner.geometry import Obstacle
from grasp_planner.mechanics.contact import Contact
from grasp_planner.spatial import Array


class BodyState(enum.IntEnum):
    FIXED = 0
    FREE = 1  # it was set down by a place
    HELD = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Hold:
    """How a body is held: all that a place needs to know of the pick."""

    contacts: tuple[Contact, ...]
    """In the body's frame, O."""
    width: float
    """m between the closed pads."""
    opening: float
    """m to open to, to let go."""
    grip_force: float
    """N on each pad."""
    mass: float
    p_OM: Array
    """The centre of mass."""
    X_WO_picked: Array
    contact_depth: float = 0.0
    """m by which it seemed to be sunk into what it lay on. A place may seem to sink it as far."""
    stays: bool = False
    """It was a body of the world before the pick, and so is one after the place."""


@dataclass(frozen=True, eq=False)
class Body(Obstacle):
    """An obstacle with a state. While it is held, `X_WO` is its pose in the grasp frame.

    Its name is a label and not an identity: bodies may share one, and none hides another.
    """

    state: BodyState = BodyState.FIXED
    owner: str = ""
    """What put it there, so that each sender can replace its own bodies."""
    hold: Hold | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.X_WO.flags.writeable = False

    @classmethod
    def of(cls, obstacle: Obstacle, owner: str = "") -> "Body":
        return (
            obstacle
            if isinstance(obstacle, Body)
            else cls(obstacle.name, obstacle.shape, obstacle.X_WO, owner=owner)
        )

    @property
    def holding(self) -> Hold:
        """`hold`, of a body that was picked."""
        assert self.hold is not None
        return self.hold

    @property
    def is_held(self) -> bool:
        return self.state is BodyState.HELD
