"""One contact, and one candidate grasp, as people describe them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import InputError
from grasp_planner.mechanics.models import MODELS, model_name
from grasp_planner.spatial import Array

DEFAULT_FRICTION = 0.5
DEFAULT_TORSION = 0.005
MAX_FRICTION = 1000.0  # like the next, far past anything real, and small enough that no product overflows
MAX_LENGTH = 1e6
CUP_RADII = (1e-4, 1.0)  # m; a larger one was given in millimetres
MAX_PRELOAD = 0.99


@dataclass(init=False, eq=False)
class Contact:
    """A finger's contact, in the object's frame. The normal points into the object.

    Give a `position`, or the `vertices` of a patch (`line`, `planar`, `pad`), whose mean is its position.
    `torsion` is a length: the greatest torque about the normal for each newton of normal force.
    With no `model`, the vertices or the scoring's `fidelity` pick one.

    A `suction` contact needs the `radius` of its lip, in m. Its `preload` is the fraction of the vacuum force
    that bends the lip to a curved face. A `pad`'s `radius` is how far its centre of pressure can shift; zero
    lets it reach any vertex. Raises `InputError`, which names the value at fault.
    """

    vertices: Array
    normal: Array
    model: str | None
    friction: float
    torsion: float
    radius: float
    preload: float

    def __init__(
        self,
        position: ArrayLike | None = None,
        normal: ArrayLike | None = None,
        model: str | None = None,
        friction: float = DEFAULT_FRICTION,
        torsion: float = DEFAULT_TORSION,
        *,
        vertices: ArrayLike | None = None,
        radius: float = 0.0,
        preload: float = 0.0,
    ) -> None:
        if normal is None:
            raise InputError("a contact needs a normal")
        if vertices is not None and position is None:
            self.vertices = spatial.as_array(vertices, (-1, 3), "vertices")
        elif position is not None and vertices is None:
            self.vertices = spatial.as_array(position, (3,), "position")[None]
        else:
            raise InputError("a contact needs either a position or vertices, and not both")
        self.normal = spatial.as_unit(normal, 3, "normal")
        self.model = model_name(model, 1, "") if model else None
        self.friction = bounded(friction, "friction", MAX_FRICTION)
        self.torsion = bounded(torsion, "torsion", MAX_LENGTH)
        self.radius = bounded(radius, "radius", MAX_LENGTH)
        self.preload = bounded(preload, "preload", MAX_PRELOAD)
        if self.model and MODELS[self.model].is_cup and not CUP_RADII[0] <= self.radius <= CUP_RADII[1]:
            raise InputError(cup_radius_problem(self.radius))
        if problem := vertex_count_problem(model_name(model, len(self.vertices), "low"), len(self.vertices)):
            raise InputError(problem)

    @property
    def position(self) -> Array:
        """The mean of the vertices, in m."""
        return self.vertices.mean(axis=0)

    @property
    def frame(self) -> Array:
        """`X_OC`: z is the normal, and x is where the first edge of a polyhedral cone leans."""
        return spatial.pose(self.position, contact_axes(self.normal))

    @property
    def half_angle(self) -> float:
        """Of the friction cone, in radians."""
        return 0.0 if self.model == "frictionless" else math.atan(self.friction)

    @property
    def solid_angle(self) -> float:
        """Of the friction cone, in steradians."""
        return 2 * math.pi * (1 - math.cos(self.half_angle))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A grasp to be scored: a name, and its contacts in the object's frame."""

    id: str
    contacts: Sequence[Contact]


def contact_axes(normal: Array) -> Array:
    """`R_OC` for each unit normal. Its x axis leans toward the object's z, or x for a normal near z."""
    toward = np.where(np.abs(normal[..., 2:]) < 0.9, [0.0, 0.0, 1.0], [1.0, 0.0, 0.0])
    x = toward - normal * (toward * normal).sum(axis=-1, keepdims=True)
    x /= np.linalg.norm(x, axis=-1, keepdims=True)
    return np.stack([x, np.cross(normal, x), normal], axis=-1)


def vertex_count_problem(model: str, count: int) -> str:
    """Why that model cannot have `count` vertices, or "" if it can."""
    fewest, most = MODELS[model].vertices
    if fewest <= count <= most:
        return ""
    wanted = f"{fewest} vertices" if fewest == most else f"{fewest} to {most} vertices"
    given = "a position" if count == 1 else f"{count} vertices"
    return f"a {model} contact takes {'a position' if most == 1 else wanted}, got {given}"


def cup_radius_problem(radius: float) -> str:
    """What is wrong with a cup's radius that is outside `CUP_RADII`."""
    wanted = f"radius: a suction contact needs its lip's, from {CUP_RADII[0]:g} to {CUP_RADII[1]:g} m"
    return f"{wanted}, got {radius:g}" if radius else wanted


def bounded(value: object, name: str, high: float) -> float:
    """A number from zero to `high`. Anything else raises `InputError` with its `name`."""
    try:
        number = values.as_number(value)
        values.check_range(number, 0, high)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return number
