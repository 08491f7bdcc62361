"""What a grasp has to hold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics.contact import MAX_LENGTH, bounded
from grasp_planner.spatial import Array

GRAVITY = (0.0, 0.0, -9.81)
MAX_LOAD = 1e12  # far past anything real, and small enough that no product overflows
MAX_CASES = 1024  # each is one more solve for every grasp


class CaseParts(NamedTuple):
    """Each has a wrench for each case."""

    per_kilogram: Array
    fixed: Array


@dataclass(init=False, eq=False)
class Load:
    """An object's weight and whatever else acts on it.

    `center_of_mass` is in the object's frame. `gravity`, the wrenches and the accelerations are in the
    world's axes, and `R_WO` is the object's rotation in the world. Wrenches act at the centre of mass.

    The grasp must hold every *case*: the weight plus `wrench`; that plus each one of `task_wrenches`; and
    that while the object moves with each one of the linear `accelerations`.
    `radius`, the object's size about its centre of mass, scales torques in the metrics.
    """

    mass: float
    center_of_mass: Array
    R_WO: Array
    gravity: Array
    wrench: Array
    task_wrenches: Array
    accelerations: Array
    radius: float | None

    def __init__(
        self,
        mass: float,
        center_of_mass: ArrayLike = (0, 0, 0),
        R_WO: ArrayLike = ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
        *,
        gravity: ArrayLike = GRAVITY,
        wrench: ArrayLike = (0, 0, 0, 0, 0, 0),
        task_wrenches: ArrayLike = (),
        accelerations: ArrayLike = (),
        radius: float | None = None,
    ) -> None:
        self.mass = bounded(mass, "mass", MAX_LOAD)
        self.center_of_mass = within(center_of_mass, (3,), "center_of_mass", MAX_LENGTH)
        rotation = spatial.as_array(R_WO, (3, 3), "R_WO")
        self.R_WO = spatial.as_pose(spatial.pose(rotation=rotation), "R_WO")[:3, :3]
        self.gravity = within(gravity, (3,), "gravity")
        self.wrench = within(wrench, (6,), "wrench")
        self.task_wrenches = within(task_wrenches, (-1, 6), "task_wrenches")
        self.accelerations = within(accelerations, (-1, 3), "accelerations")
        self.radius = None if radius is None else bounded(radius, "radius", MAX_LENGTH)
        if self.radius is not None and self.radius < 1e-9:
            raise InputError(f"radius must be at least 1e-09, got {self.radius:g}")
        if len(self.task_wrenches) + len(self.accelerations) > MAX_CASES:
            raise InputError(f"more than the limit of {MAX_CASES} task wrenches and accelerations")

    def cases(self) -> Array:
        """A wrench for each case, in the object's axes, about the centre of mass."""
        per_kilogram, fixed = self.case_parts()
        return self.mass * per_kilogram + fixed

    def case_parts(self) -> CaseParts:
        """The part of each case that grows with the mass, for one kilogram, and the part that does not."""
        first_moving = 1 + len(self.task_wrenches)
        parts = np.zeros((2, first_moving + len(self.accelerations), 6))
        parts[0, :, :3] = self.gravity
        parts[0, first_moving:, :3] -= self.accelerations
        parts[1] = self.wrench
        parts[1, 1:first_moving] += self.task_wrenches
        return CaseParts(*(parts.reshape(-1, 3) @ self.R_WO).reshape(parts.shape))


def within(value: ArrayLike, shape: tuple[int, ...], name: str, largest: float = MAX_LOAD) -> Array:
    """A finite array whose numbers are small enough that no product of them overflows."""
    if shape[0] == -1 and isinstance(value, list | tuple) and not value:
        return np.empty((0, *shape[1:]))
    array = spatial.as_array(value, shape, name)
    if array.size and np.abs(array).max() > largest:
        raise InputError(f"{name} must be at most {largest:g} in size, got {np.abs(array).max():g}")
    return array
