"""Contact modes: which contacts separate, stick or slide."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics.contact import MAX_FRICTION, Contact, bounded
from grasp_planner.mechanics.mode_problem import Choice, ModeProblem
from grasp_planner.mechanics.planar import Contact2D
from grasp_planner.spatial import Array

__all__ = ["ContactMode", "Mode", "Motion", "classify", "feasible_modes", "motion_in"]

MAX_MODE_POINTS = 8  # the assignments grow tenfold with each point


class Mode(enum.Enum):
    """What a contact does."""

    SEPARATE = "separate"
    STICK = "stick"
    SLIDE = "slide"


@dataclass(frozen=True)
class ContactMode:
    """A mode, with its direction if it slides."""

    mode: Mode
    slip: tuple[float, ...] = ()
    """For a slide: the direction in which the object's point moves over its support, in the object's axes."""


@dataclass(frozen=True, eq=False)
class Motion:
    """A feasible assignment of modes, with one twist and one set of forces that realise it."""

    modes: tuple[ContactMode, ...]
    twist: Array
    """Of the centre. With `inertia`, it is the acceleration from rest."""
    forces: Array
    """On the object, a row for each point."""


class Classification(NamedTuple):
    """A measured contact's mode, and its greatest violation of complementarity."""

    mode: Mode
    residual: float


def classify(
    gap: float, velocity: ArrayLike, force: ArrayLike, friction: float, tolerance: float = 1e-6
) -> Classification:
    """A contact's mode, and its complementarity residual, which is 0 when Coulomb's law holds.

    `velocity` is the object's, relative to its support, and `force` is on the object. Both are in the
    contact's frame, with the normal last: two numbers in the plane and three in space.
    """
    v = spatial.as_array(velocity, (-1,), "velocity")
    if len(v) not in (2, 3):
        raise InputError(f"velocity must be 2 or 3 numbers, got {len(v)}")
    f = spatial.as_array(force, v.shape, "force")
    gap = float(spatial.as_array(gap, (), "gap"))
    is_touching = gap <= tolerance

    # Coulomb's law says that the friction is its own projection on the cone, after a step against the slip.
    radius = bounded(friction, "friction", MAX_FRICTION) * max(f[-1], 0.0)
    stepped = f[:-1] - v[:-1]
    projected = stepped * min(1.0, radius / max(float(np.linalg.norm(stepped)), 1e-300))
    faults = [min(gap, f[-1]), min(v[-1], f[-1]) * is_touching, np.linalg.norm(f[:-1] - projected)]
    residual = float(np.abs(faults).max())
    if not is_touching or v[-1] > tolerance:
        return Classification(Mode.SEPARATE, residual)
    return Classification(Mode.SLIDE if np.linalg.norm(v[:-1]) > tolerance else Mode.STICK, residual)


def motion_in(
    modes: Sequence[ContactMode],
    contacts: Sequence[Contact] | Sequence[Contact2D],
    wrench: ArrayLike,
    *,
    support_velocities: ArrayLike | None = None,
    inertia: ArrayLike | None = None,
    cone_edges: int = 4,
) -> Motion | None:
    """A motion with one of `modes` at each point, or None. The other arguments are `feasible_modes`'s."""
    problem = ModeProblem(contacts, wrench, support_velocities, inertia, cone_edges)
    if len(modes) != len(problem.points):
        raise InputError(f"expected {len(problem.points)} modes, one for each point, got {len(modes)}")
    choices = [
        point.choice_for(given.slip) if given.mode is Mode.SLIDE else None if given.mode is Mode.STICK else ()
        for point, given in zip(problem.points, modes, strict=True)
    ]
    found = problem.solve(choices)
    return None if found is None else Motion(tuple(modes), *found)


def feasible_modes(
    contacts: Sequence[Contact] | Sequence[Contact2D],
    wrench: ArrayLike,
    *,
    support_velocities: ArrayLike | None = None,
    inertia: ArrayLike | None = None,
    cone_edges: int = 4,
) -> list[Motion]:
    """Every assignment of modes that a rigid motion and Coulomb forces can realise under `wrench`.

    The wrench acts at the origin. Each vertex of a patch is a point with a mode of its own, and
    `support_velocities` has a row for each point: zero unless a finger moves. Motion is quasi-static: the
    forces balance. Given the object's `inertia` about the origin, 3×3 in the plane and 6×6 in space, what
    they leave unbalanced accelerates it from rest instead, which tells how an object that cannot stay falls.
    """
    problem = ModeProblem(contacts, wrench, support_velocities, inertia, cone_edges)
    if len(problem.points) > MAX_MODE_POINTS:
        raise InputError(f"modes are listed for at most {MAX_MODE_POINTS} points, got {len(problem.points)}")
    return list(_completions(problem, []))


def _completions(problem: ModeProblem, choices: list[Choice]) -> Iterator[Motion]:
    """Depth first. Points with no mode yet may do anything, so an infeasible start has no completion."""
    found = problem.solve(choices)
    if found is None:
        return
    if len(choices) < len(problem.points):
        for choice in problem.points[len(choices)].choices():
            yield from _completions(problem, [*choices, choice])
        return
    modes = tuple(
        ContactMode(Mode.SLIDE, point.slip_of(choice))
        if choice
        else ContactMode(Mode.STICK if choice is None else Mode.SEPARATE)
        for point, choice in zip(problem.points, choices, strict=True)
    )
    yield Motion(modes, *found)
