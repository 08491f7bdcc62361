"""One thing in the world."""

import enum
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner.errors import InputError, brief
from grasp_planner.geometry import Obstacle
from grasp_planner.mechanics.contact import Contact
from grasp_planner.mechanics.equilibrium import required_force
from grasp_planner.mechanics.torque_limits import TorqueLimitedGrasp
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import FingerGrip, Postures


class BodyState(enum.IntEnum):
    FIXED = 0
    FREE = 1  # it was set down by a place
    HELD = 2
    ATTACHED = 3  # to a link of the robot


@dataclass(frozen=True, eq=False, kw_only=True)
class Hold(Postures):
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
    """It was a body of the world before the pick, and so keeps its name after the place."""
    owner: str = ""
    """Whose body it was before the pick, if it `stays`."""
    fingers: FingerGrip | None = None

    @cached_property
    def motor_limited(self) -> TorqueLimitedGrasp | None:
        """The force problem of a hand with fingers, about the centre of mass."""
        if self.fingers is None or not self.contacts:
            return None
        return TorqueLimitedGrasp(self.contacts, self.p_OM, self.fingers.torque_rows)

    def required_force(self, wrenches: ArrayLike, center: Array | None = None) -> float:
        """N of grip that holds each of the wrenches, in O's axes at `center` or at the centre of mass."""
        center = self.p_OM if center is None else center
        if not self.motor_limited:
            return required_force(self.contacts, wrenches, center)
        loads = np.array(wrenches, float).reshape(-1, 6)
        loads[:, 3:] += np.cross(center - self.p_OM, loads[:, :3])
        return float(
            np.nan_to_num(self.motor_limited.hold(loads).required_force, nan=np.inf, posinf=np.inf).max()
        )


@dataclass(frozen=True, eq=False)
class Body(Obstacle):
    """An obstacle with a state.

    `X_WO` is its pose in the grasp frame while it is held, and in `link` while it is attached.
    Its name is a label and not an identity: bodies may share one, and none hides another.
    """

    state: BodyState = BodyState.FIXED
    owner: str = ""
    """What put it there, so that each sender can replace its own bodies."""
    hold: Hold | None = None
    link: str = ""
    """The link that carries an attached body."""
    touch_links: tuple[str, ...] = ()
    """The other links that an attached body may touch."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.X_WO.flags.writeable = False
        if self.state is BodyState.ATTACHED and not self.link:
            raise InputError(f"{brief(self.name)} is attached, and names no link")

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
    def moments(self) -> Array:
        """Of inertia of a held body, in kg·m², about its own axes: those of its solid bounding box."""
        squares = self.shape.extents**2
        return self.holding.mass / 12 * (squares.sum() - squares)

    @property
    def is_held(self) -> bool:
        return self.state is BodyState.HELD

    @property
    def is_carried(self) -> bool:
        """Whether it moves with the robot, held or attached."""
        return self.state >= BodyState.HELD
