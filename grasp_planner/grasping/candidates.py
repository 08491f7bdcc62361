"""What the search and the ranking need of a kind of hand: where it fits, and its contacts there."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.clearance.blocks import Mask
from grasp_planner.grasping.grasp import Grasp, HandPose, Rejection
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.mechanics import Contact
from grasp_planner.spatial import Array


class Candidates(NamedTuple):
    """Hands of any one kind on objects, in the search's frame L. Each field has a row for each hand."""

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
    objects: Indices
    """Which of a heap's objects each is on."""
    costs: Array
    """The sum of the terms of the ranking."""
    masses: Array
    """kg that each is planned for. This and the rest are zero until the hands are weighed."""
    forces: Array
    """N: infinite where no force holds, and NaN where the solver broke down."""
    wrenches: Array
    """hands × contacts × 6."""
    hazards: Array
    """A column for each weight of the hand's `SuccessModel`."""
    risks: Array
    """The chance of meeting something unseen."""
    robustness: Array

    @classmethod
    def of(
        cls,
        frames: Array,
        widths: Array,
        openings: Array,
        vertices: Array,
        normals: Array,
        **known: np.ndarray,
    ) -> "Candidates":
        """The fields that are not `known` are zero."""
        hands, contacts = normals.shape[:2]
        shapes = {"radii": (contacts,), "preloads": (contacts,), "wrenches": (contacts, 6), "hazards": (0,)}
        rest: dict[str, np.ndarray] = {
            name: np.zeros((hands, *shapes.get(name, ()))) for name in cls._fields[5:]
        }
        rest |= {"objects": np.zeros(hands, np.intp)} | known
        return cls(frames, widths, openings, vertices, normals, **rest)

    def take(self, rows: Mask | Indices) -> "Candidates":
        return Candidates._make(field[rows] for field in self)

    def joined(self, more: "Candidates") -> "Candidates":
        return Candidates._make(map(np.concatenate, zip(self, more, strict=True)))

    def shifted(self, p_OL: Array) -> "Candidates":
        """In a frame O that has L's axes."""
        return self._replace(frames=spatial.pose(p_OL) @ self.frames, vertices=self.vertices + p_OL)


class Checked(NamedTuple):
    fits: Candidates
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
    def grow(self, seeds: Indices, rng: np.random.Generator, rejected: Tally) -> Candidates:
        """Hands with a contact near those samples, which pass every geometric check. It counts the others."""

    @abstractmethod
    def check(self, frames: Array, openings: Array) -> Checked:
        """The same checks on hands from elsewhere. Each may move only as it would by closing."""

    @abstractmethod
    def poses_on(self, contacts: Sequence[Contact]) -> list[HandPose]:
        """Poses in the object's frame that would make those contacts, best first."""

    @abstractmethod
    def misplaced(self, fits: Candidates, frames: Array, friction: Array) -> tuple[Candidates, Mask]:
        """What hands meet at `frames`, a little off their own, and which of them still take hold."""

    def warnings(self, grasps: Sequence[Grasp]) -> list[str]:
        return []


def first_failures(count: int, *failures: tuple[Mask, Rejection]) -> list[Rejection | None]:
    return [next((why for fails, why in failures if fails[row]), None) for row in range(count)]
