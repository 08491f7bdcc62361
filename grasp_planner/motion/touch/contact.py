"""What a motion may touch, and which force ends it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grasp_planner import values
from grasp_planner.errors import InputError, brief
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

STIFFEST = 75e3  # N/m, of an arm against a table
RESPONSE_TIME = 0.07  # s from a touch to the arm's answer: 30 ms of the sensor's lag, a step, and braking
_ANY_DEPTH = -10.0  # m


@dataclass(frozen=True, kw_only=True)
class ContactPolicy:
    """Of one motion. Forces are in N. Raises `InputError` for a value out of range."""

    max_force: float | None = None
    """Above it the motion ends as `CONTACT`. None is the servo's `contact_force`, and infinity no limit."""
    stop_at: float | None = None
    """The force at which it has arrived, and ends as `TOUCHED`."""
    pressing: float = 0.0
    """A force that is expected, as of a cup's bellows, and so is allowed on top of the limit."""
    during: tuple[float, float] = (0.0, math.inf)
    """s on the trajectory's clock, between which `stop_at` and `pressing` count."""
    may_touch: frozenset[str] = frozenset()
    """The names of the bodies that the hand and what it holds may touch."""

    def __post_init__(self) -> None:
        for name in ("max_force", "stop_at"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, positive(getattr(self, name), name, name == "max_force"))
        if self.pressing:
            object.__setattr__(self, "pressing", positive(self.pressing, "pressing"))
        object.__setattr__(self, "may_touch", body_names(self.may_touch))

    @cached_property
    def once_ended(self) -> "ContactPolicy":
        """For the braking that follows the motion."""
        return ContactPolicy(max_force=self.max_force, pressing=self.pressing * (self.during[1] == math.inf))

    @property
    def needs_wrench(self) -> bool:
        """Whether it cannot be kept without a sensor."""
        return self.stop_at is not None or self.max_force not in (None, math.inf)


def approach_speed(peak_force: float) -> float:
    """The speed in m/s at which a stop on a rigid surface peaks below `peak_force`, in N."""
    return peak_force / (STIFFEST * RESPONSE_TIME)


def touchable(collision: CollisionModel, pairs: np.ndarray, may_touch: Collection[str]) -> np.ndarray:
    """For each of `pairs`, whether it is the hand or what it holds, against one of the named bodies."""
    is_named = np.array([collision.pair_names(pair)[1] in may_touch for pair in pairs], bool)
    return is_named & collision.moves_with_tool()[pairs] if is_named.any() else is_named


def least_distances(collision: CollisionModel, q: Array, ends: Array, may_touch: Collection[str]) -> Array:
    """As `CollisionModel.limits_from`, for a path from q that may come as near as it likes."""
    return allow_touching(collision, collision.limits_from(q, 0, 0, ends), may_touch)


def allow_touching(collision: CollisionModel, limits: Array, may_touch: Collection[str]) -> Array:
    """Lift the `limits`, in place, of the hand and what it holds against the named bodies."""
    if may_touch:
        pairs = np.flatnonzero(collision.moves_with_tool())
        limits[pairs[touchable(collision, pairs, may_touch)]] = _ANY_DEPTH
    return limits


def positive(value: object, name: str, allow_infinite: bool = False) -> float:
    """Raises `InputError`, which names it as `name`, unless it is a number above zero."""
    try:
        number = values.as_number(value, allow_infinite=allow_infinite)
        values.check_range(number, above=0)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return number


def body_names(names: Iterable[str]) -> frozenset[str]:
    """One name stands for a set of one."""
    found = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) for name in found):
        raise InputError(f"may_touch: expected names of bodies, got {brief(names)}")
    return frozenset(found)


USUAL_POLICY = ContactPolicy()
