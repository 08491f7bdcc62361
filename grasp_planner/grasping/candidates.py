"""What the search and the ranking need of a kind of hand: where it fits, and its contacts there."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.clearance.blocks import Mask
from grasp_planner.grasping.grasp import Grasp, HandPose, Rejection
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.mechanics import Contact, GraspBatch
from grasp_planner.spatial import Array


class Fits(NamedTuple):
    """Hands on the object, in the workspace's frame L. Each field has a row for each hand."""

    frames: Array
    """X_LG."""
    widths: Array
    openings: Array
    vertices: Array
    """hands × contacts × vertices × 3."""
    normals: Array
    """hands × contacts × 3, into the object."""
    radii: Array
    """hands × contacts, like `preloads`: as a `Contact`'s."""
    preloads: Array
    costs: Array
    """The sum of the hand's own terms of the ranking."""

    def take(self, rows: Mask | Indices) -> "Fits":
        return Fits(*(field[rows] for field in self))

    def joined(self, more: "Fits") -> "Fits":
        return Fits(*map(np.concatenate, zip(self, more, strict=True)))


class Checked(NamedTuple):
    fits: Fits
    rejections: list[Rejection | None]
    """The first check that each hand fails. The contacts of such a hand mean nothing."""


class Fitter(ABC):
    """One kind of hand on one object. A new kind is a subclass, and an entry of `planner.FITTERS`."""

    model: ClassVar[str]
    """Of its contacts."""

    def __init__(self, space: GraspSpace, hand: Any) -> None:
        self.space = space

    @abstractmethod
    def seed_weights(self) -> Array:
        """For each sample of the surface, how promising a contact there is, whatever the load."""

    @abstractmethod
    def grow(self, seeds: Indices, rng: np.random.Generator, rejected: Tally) -> Fits:
        """Hands with a contact near those samples, which pass every geometric check. It counts the others."""

    @abstractmethod
    def check(self, frames: Array, openings: Array) -> Checked:
        """The same checks on hands from elsewhere. Each may move only as it would by closing."""

    @abstractmethod
    def poses_on(self, contacts: Sequence[Contact]) -> list[HandPose]:
        """Poses in the object's frame that would make those contacts, best first."""

    @abstractmethod
    def misplaced(self, fits: Fits, frames: Array, friction: Array) -> tuple[Fits, Mask]:
        """What hands meet at `frames`, a little off their own, and which of them still take hold."""

    def warnings(self, grasps: Sequence[Grasp]) -> list[str]:
        return []

    def contacts(self, fits: Fits, friction: float | Array) -> GraspBatch:
        """`friction` is one value, or one for each hand."""
        hands, contacts, vertices = fits.vertices.shape[:3]
        return GraspBatch(
            fits.vertices,
            fits.normals,
            contacts,
            self.model,
            np.repeat(np.broadcast_to(friction, hands), contacts),
            vertex_counts=vertices,
            radius=fits.radii.ravel(),
            preload=fits.preloads.ravel(),
        )


def first_failures(count: int, *failures: tuple[Mask, Rejection]) -> list[Rejection | None]:
    return [next((why for fails, why in failures if fails[row]), None) for row in range(count)]
