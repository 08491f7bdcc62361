"""Whether a pushed object sticks, slides or tips, and at what force.

It is worked out by contact modes in the upright plane of the push: x is along the push, y is up, and the
origin is on the support, under the centre of mass. Lengths are in m.
"""

import enum
from typing import NamedTuple

import numpy as np

from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.mechanics.modes import ContactMode, Mode, feasible_modes, motion_in
from grasp_planner.mechanics.planar import Contact2D

_HALVINGS = 12
_EXCESS = 1.01  # of the force at which it starts to move


class Response(enum.StrEnum):
    STICKS = enum.auto()
    SLIDES = enum.auto()
    TIPS = enum.auto()


class Prediction(NamedTuple):
    response: Response
    force: float
    """N along the push at which it moves; or, if it sticks, the most that the finger gives."""


class Pushed(NamedTuple):
    mass: float  # kg
    rear: float  # the x of each end of what it stands on
    front: float
    friction: float  # on its support


def push_from_side(body: Pushed, x: float, y: float, finger_friction: float, max_force: float) -> Prediction:
    """A finger moves level, against the object's upright side at x and y, with up to `max_force` in N."""
    contacts = [*_feet(body), Contact2D([x, y], [1, 0], finger_friction)]
    motions = feasible_modes(
        contacts, [0, body.mass * GRAVITY[2], 0], support_velocities=[[0, 0], [0, 0], [1, 0]]
    )
    # Where Coulomb's law leaves it open, the object takes the motion that needs the least force.
    motion = min(motions, key=lambda each: each.forces[2, 0], default=None)
    if motion is None or motion.forces[2, 0] > max_force:
        return Prediction(Response.STICKS, max_force)
    return Prediction(_response(motion.modes[:2]), float(motion.forces[2, 0]))


def drag_from_top(body: Pushed, x: float, y: float, finger_friction: float, pressing: float) -> Prediction:
    """A finger presses on the object's top at x and y, with `pressing` in N, and moves level."""
    feet, weight = _feet(body), -body.mass * GRAVITY[2]

    def wrench(force: float) -> list[float]:
        return [force, -weight - pressing, -x * pressing - y * force]

    def stays(force: float) -> bool:
        return motion_in([ContactMode(Mode.STICK)] * 2, feet, wrench(force)) is not None

    low, high = 0.0, finger_friction * pressing
    if stays(high):
        return Prediction(Response.STICKS, high)
    for _ in range(_HALVINGS):
        low, high = ((low + high) / 2, high) if stays((low + high) / 2) else (low, (low + high) / 2)
    inertia = body.mass * np.diag([1, 1, y * y + (body.front - body.rear) ** 2])
    responses = {
        _response(each.modes) for each in feasible_modes(feet, wrench(_EXCESS * high), inertia=inertia)
    }
    return Prediction(Response.SLIDES if responses == {Response.SLIDES} else Response.TIPS, high)


def _feet(body: Pushed) -> list[Contact2D]:
    return [Contact2D([x, 0], [0, 1], body.friction) for x in (body.rear, body.front)]


def _response(feet: tuple[ContactMode, ...]) -> Response:
    return Response.SLIDES if all(foot.mode is Mode.SLIDE for foot in feet) else Response.TIPS
