"""What the planner needs to know of a shape, whatever describes it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull, QhullError

from grasp_planner.errors import InputError, brief
from grasp_planner.spatial import Array, as_pose

MAX_COORDINATE = 1e8  # m; past this a double no longer resolves a contact


class Samples(NamedTuple):
    """Points spread evenly over a surface, about `spacing` apart, with unit normals that point out."""

    points: Array
    normals: Array
    spacing: float


class Surface(ABC):
    """A shape in its own frame. It never changes once made."""

    @property
    @abstractmethod
    def bounds(self) -> Array:
        """The lowest and the highest corner of the enclosing box, 2×3."""

    @property
    @abstractmethod
    def center_of_mass(self) -> Array:
        """At uniform density."""

    @abstractmethod
    def hull_points(self) -> Array:
        """The vertices of the convex hull, n×3."""

    @abstractmethod
    def sample(self, spacing: float, within: Array | None = None) -> Samples:
        """Cover the surface, or its part inside the 2×3 bounds `within`. No randomness is involved."""

    def obstacle_points(self, spacing: float, within: Array) -> Array:
        """As `sample`, for a shape that is in the way and is not to be grasped."""
        return self.sample(spacing, within).points

    @property
    def extents(self) -> Array:
        return self.bounds[1] - self.bounds[0]

    @property
    def hull_volume(self) -> float:
        """In m³. Zero for a flat shape."""
        return solid_hull(self.hull_points())[1]


@dataclass(frozen=True, eq=False)
class Obstacle:
    """A shape that stands still at `X_WO`."""

    name: str
    shape: Surface
    X_WO: Array = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        if not isinstance(self.shape, Surface):
            raise InputError(f"obstacle {brief(self.name)} needs a Surface, got {brief(self.shape)}")
        object.__setattr__(self, "X_WO", as_pose(self.X_WO, f"the pose of obstacle {brief(self.name)}"))


def as_rows(value: ArrayLike, name: str, at_most: int) -> Array:
    """An n×3 float array, which may hold NaNs."""
    try:
        with np.errstate(invalid="ignore"):  # signalling NaNs, as cameras write them
            rows = np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be n×3 numbers") from None
    if rows.size == 0:
        raise InputError(f"there are no {name}")
    if rows.ndim != 2 or rows.shape[1] != 3:
        raise InputError(f"{name} must be n×3 numbers, got shape {rows.shape}")
    if len(rows) > at_most:
        raise InputError(f"{len(rows):,} {name} are past the limit of {at_most:,}; simplify the shape")
    return rows


def check_coordinates(points: Array, name: str) -> None:
    if not np.abs(points).max() <= MAX_COORDINATE:
        raise InputError(f"{name} must be finite and within {MAX_COORDINATE:g} m of the origin")


def hull_vertices(points: Array) -> Array:
    """Flat and collinear sets have no hull, and are returned whole."""
    try:
        return points[ConvexHull(points - points[0]).vertices]
    except QhullError:
        return points


def hull_centroid(points: Array) -> Array:
    return solid_hull(points)[0]


def solid_hull(points: Array) -> tuple[Array, float]:
    """The centroid and the volume of their convex hull. A flat set has its mean, and no volume."""
    mean = points.mean(axis=0)
    try:
        corners = (points - mean)[ConvexHull(points - mean).simplices]
    except QhullError:
        return mean, 0.0
    volumes = np.abs(np.linalg.det(corners)) / 6
    total = float(volumes.sum())
    return (mean + volumes @ corners.sum(axis=1) / (4 * total) if total else mean), total
