"""Many grasps in flat arrays, with no Python object for each contact."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief
from grasp_planner.mechanics import contact as single
from grasp_planner.mechanics.contact import Contact
from grasp_planner.mechanics.models import MAX_VERTICES, MODELS, edge_count, model_name
from grasp_planner.spatial import Array

Indices = NDArray[np.int64]

MAX_CONTACTS = 64  # in one grasp, like the next: the simplex's dense tableau grows with their square
MAX_POINTS = 256
_MAX_PATCH_TILT = 0.05  # rad between a patch and the plane that its normal defines


class BadContactError(InputError):
    """Says which contact is at fault, so that a file reader can name its line."""

    def __init__(self, grasp: int, contact: int, problem: str) -> None:
        super().__init__(f"candidate {grasp}, contact {contact}: {problem}")
        self.grasp, self.contact, self.problem = grasp, contact, problem


class GraspBatch:
    """Grasps of any sizes, one after another, in the object's frame.

    `normals` has a row for each contact and `points` one for each vertex. `contact_counts` has the number of
    contacts of each grasp and `vertex_counts` the number of vertices of each contact. These two, `models`,
    `friction`, `torsion`, `radius` and `preload` each take one value for all, or one for each, and mean what
    `Contact`'s do. Raises `InputError`, which names the candidate and the contact at fault.
    """

    def __init__(
        self,
        points: ArrayLike,
        normals: ArrayLike,
        contact_counts: ArrayLike,
        models: str | Sequence[str | None] | None = None,
        friction: ArrayLike = single.DEFAULT_FRICTION,
        torsion: ArrayLike = single.DEFAULT_TORSION,
        vertex_counts: ArrayLike = 1,
        fidelity: str = "medium",
        *,
        radius: ArrayLike = 0.0,
        preload: ArrayLike = 0.0,
    ) -> None:
        self.points = _rows(points, "points")
        self.normals = _rows(normals, "normals")
        contacts = len(self.normals)
        self.grasp_starts = _starts(contact_counts, contacts, "contact_counts", "normals", MAX_CONTACTS)
        vertex_counts = _for_each(vertex_counts, contacts, "vertex_counts")
        self.contact_starts = _starts(
            vertex_counts, len(self.points), "vertex_counts", "points", MAX_VERTICES
        )
        self.friction = _for_each(friction, contacts, "friction")
        self.torsion = _for_each(torsion, contacts, "torsion")
        self.radius = _for_each(radius, contacts, "radius")
        self.preload = _for_each(preload, contacts, "preload")
        self._check_numbers()
        self.normals /= np.abs(self.normals).max(axis=1, keepdims=True)  # so that the norm cannot overflow
        self.normals /= np.linalg.norm(self.normals, axis=1, keepdims=True)
        self.models = self._model_indices(models, fidelity)
        self._check_patches()
        self._check_cups()

    @classmethod
    def from_contacts(cls, grasps: Iterable[Sequence[Contact]], fidelity: str = "medium") -> "GraspBatch":
        """A grasp for each list of contacts. `fidelity` picks the model of those that name none."""
        grasps = list(grasps)
        contacts = [contact for grasp in grasps for contact in grasp]
        return cls(
            np.concatenate([np.empty((0, 3)), *(contact.vertices for contact in contacts)]),
            [contact.normal for contact in contacts],
            [len(grasp) for grasp in grasps],
            [contact.model for contact in contacts],
            [contact.friction for contact in contacts],
            [contact.torsion for contact in contacts],
            [len(contact.vertices) for contact in contacts],
            fidelity,
            radius=[contact.radius for contact in contacts],
            preload=[contact.preload for contact in contacts],
        )

    def __len__(self) -> int:
        return len(self.grasp_starts) - 1

    def contacts(self, grasp: int) -> list[Contact]:
        """One grasp's contacts, with their models filled in."""
        names, starts = list(MODELS), self.contact_starts
        return [
            Contact(
                vertices=self.points[starts[c] : starts[c + 1]],
                normal=self.normals[c],
                model=names[self.models[c]],
                friction=self.friction[c],
                torsion=self.torsion[c],
                radius=self.radius[c],
                preload=self.preload[c],
            )
            for c in range(self.grasp_starts[grasp], self.grasp_starts[grasp + 1])
        ]

    @property
    def point_starts(self) -> Indices:
        """Where each grasp's points start, and the last one's end."""
        return self.contact_starts[self.grasp_starts]

    @property
    def positions(self) -> Array:
        """The mean of each contact's vertices."""
        return np.add.reduceat(self.points, self.contact_starts[:-1]) / np.diff(self.contact_starts)[:, None]

    @property
    def has_friction(self) -> NDArray[np.bool_]:
        """For each contact, whether its model uses its friction."""
        return np.array([any(model.is_used[:2]) for model in MODELS.values()])[self.models]

    @property
    def is_cup(self) -> NDArray[np.bool_]:
        """For each contact, whether it is a suction cup."""
        return np.array([model.is_cup for model in MODELS.values()])[self.models]

    @property
    def pressure_points(self) -> Array:
        """Where each vertex's normal force acts: at the vertex, or nearer in for a pad with a `radius`."""
        is_limited = np.array([model.is_passive for model in MODELS.values()])[self.models] & (
            self.radius > 0
        )
        if not is_limited.any():
            return self.points
        arms = self.points - self.at_points(self.positions)
        sizes = np.sqrt(np.maximum.reduceat(np.einsum("ij,ij->i", arms, arms), self.contact_starts[:-1]))
        cuts = is_limited * (1 - self.radius / np.maximum(sizes, np.maximum(self.radius, 1e-300)))
        return self.points - self.at_points(cuts)[:, None] * arms

    @property
    def cup_areas(self) -> Array:
        """m² of each grasp's largest suction cup, or 0 where it has none."""
        return np.pi * np.maximum.reduceat(self.radius * self.is_cup, self.grasp_starts[:-1]) ** 2

    def edge_counts(self, cone_edges: int) -> Indices:
        """How many edges each grasp's polyhedral cones have in all."""
        sizes = np.array([edge_count(model, cone_edges) for model in MODELS.values()])
        return np.add.reduceat(sizes[self.models] * np.diff(self.contact_starts), self.grasp_starts[:-1])

    def at_points(self, per_contact: NDArray[Any]) -> NDArray[Any]:
        """Each contact's row, repeated for its vertices."""
        return np.repeat(per_contact, np.diff(self.contact_starts), axis=0)

    def at_contacts(self, per_grasp: NDArray[Any]) -> NDArray[Any]:
        """Each grasp's row, repeated for its contacts."""
        return np.repeat(per_grasp, np.diff(self.grasp_starts), axis=0)

    def lever_arms(self, center: Array) -> Array:
        """Each grasp's greatest distance from `center`, or 1 where all its points are there."""
        offsets = self.points - center
        squares = np.maximum.reduceat(np.einsum("ij,ij->i", offsets, offsets), self.point_starts[:-1])
        return np.where(squares > 1e-24, np.sqrt(squares), 1.0)

    def changed(self, **arrays: Array) -> "GraspBatch":
        """A copy with other `points`, `normals`, `friction` or `torsion`, which are not checked again."""
        other = copy.copy(self)
        vars(other).update({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        return other

    def transformed(self, X_AB: Array) -> "GraspBatch":
        """These grasps, which are given in B, in A."""
        points, normals = spatial.transform_points(X_AB, self.points), self.normals @ X_AB[:3, :3].T
        moved = self.changed(points=points, normals=normals)
        moved._check_numbers()
        return moved

    def _check_numbers(self) -> None:
        if np.diff(self.point_starts).max() > MAX_POINTS:
            raise InputError(f"a candidate has more than the limit of {MAX_POINTS} vertices in all")
        reach = np.maximum.reduceat(np.abs(self.points).max(axis=1), self.contact_starts[:-1])
        length = np.abs(self.normals).max(axis=1)
        for name, numbers, high in (
            ("a coordinate's size", reach, single.MAX_LENGTH),
            ("friction", self.friction, single.MAX_FRICTION),
            ("torsion", self.torsion, single.MAX_LENGTH),
            ("radius", self.radius, single.MAX_LENGTH),
            ("preload", self.preload, single.MAX_PRELOAD),
        ):
            if (c := _first(~((numbers >= 0) & (numbers <= high)))) is not None:
                raise self._blame(c, f"{name} must be a number from 0 to {high:g}, got {numbers[c]}")
        if (c := _first(~np.isfinite(length) | (length < 1e-12))) is not None:
            raise self._blame(c, f"normal must be finite and not zero, got {self.normals[c].tolist()}")

    def _model_indices(self, models: str | Sequence[str | None] | None, fidelity: str) -> Indices:
        names = [models] if models is None or isinstance(models, str) else list(models)
        if len(names) == 1:
            names *= len(self.normals)
        if len(names) != len(self.normals):
            raise InputError(f"models must have 1 or {len(self.normals)} values, got {len(names)}")
        kinds = list(zip(names, np.diff(self.contact_starts).tolist(), strict=True))
        indices = dict.fromkeys(kinds, 0)
        for name, count in indices:
            try:
                model = model_name(name, count, fidelity)
                if problem := single.vertex_count_problem(model, count):
                    raise InputError(problem)
            except InputError as error:
                raise self._blame(kinds.index((name, count)), str(error)) from None
            indices[name, count] = list(MODELS).index(model)
        return np.array([indices[kind] for kind in kinds], dtype=np.int64)

    def _check_patches(self) -> None:
        if len(self.points) == len(self.normals):
            return
        offsets = self.points - self.at_points(self.positions)
        heights = np.abs(np.einsum("ij,ij->i", offsets, self.at_points(self.normals)))
        height = np.maximum.reduceat(heights, self.contact_starts[:-1])
        size = np.maximum.reduceat(np.linalg.norm(offsets, axis=1), self.contact_starts[:-1])
        if (c := _first(height > _MAX_PATCH_TILT * size + 1e-6)) is not None:
            raise self._blame(c, "the vertices must lie in a plane at right angles to the normal")

    def _check_cups(self) -> None:
        least, most = single.CUP_RADII
        if (c := _first(self.is_cup & ((self.radius < least) | (self.radius > most)))) is not None:
            raise self._blame(c, single.cup_radius_problem(self.radius[c]))

    def _blame(self, contact: int, problem: str) -> BadContactError:
        grasp = int(np.searchsorted(self.grasp_starts, contact, side="right")) - 1
        return BadContactError(grasp, int(contact - self.grasp_starts[grasp]), problem)


def _first(is_faulty: NDArray[np.bool_]) -> int | None:
    return int(is_faulty.argmax()) if is_faulty.any() else None


def _numbers(value: ArrayLike, name: str) -> Array:
    try:
        return np.array(value, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers, got {brief(value)}") from None


def _rows(value: ArrayLike, name: str) -> Array:
    array = _numbers(value, name)
    if array.size % 3 or (array.ndim > 1 and array.shape[-1] != 3):
        raise InputError(f"{name} must have 3 numbers each, got shape {array.shape}")
    return array.reshape(-1, 3)


def _for_each(value: ArrayLike, count: int, name: str) -> Array:
    array = _numbers(value, name).ravel()
    if len(array) not in (1, count):
        raise InputError(f"{name} must have 1 or {count} values, got {len(array)}")
    return np.broadcast_to(array, count).copy()


def _starts(value: ArrayLike, total: int, name: str, counted: str, most: int) -> Indices:
    counts = _numbers(value, name).ravel()
    if not len(counts):
        raise InputError("there are no candidates")
    if (i := _first(~((counts >= 1) & (counts <= most) & (counts == np.floor(counts))))) is not None:
        raise InputError(f"{name}[{i}] must be a whole number from 1 to {most}, got {counts[i]:g}")
    if len(counts) == 1:
        counts = np.repeat(counts, max(total // int(counts[0]), 1))
    if counts.sum() != total:
        raise InputError(f"{name} add up to {counts.sum():.0f}, but there are {total} {counted}")
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
