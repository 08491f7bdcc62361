"""One grasp's friction cones in wrench space, as the library solvers take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.mechanics.batch import GraspBatch, Indices
from grasp_planner.mechanics.contact import Contact, contact_axes
from grasp_planner.mechanics.edges import contact_edges
from grasp_planner.mechanics.models import LIP_LOAD_RATIO, MODELS, ContactModel, section
from grasp_planner.spatial import Array


class _Part(NamedTuple):
    """One cone of a contact: what a unit of each amount exerts, in N and N·m."""

    vertex: int
    is_new_owner: bool
    push: float
    friction: float
    spin: float
    tilt: float = 0.0


@dataclass(frozen=True)
class Cones:
    """Each point exerts `amounts @ generators[point]`, for amounts (fn, fx, fy, mz) that its model admits.

    The generators carry the friction coefficients, so every model's cone has unit width in the amounts.
    """

    generators: Array
    """points × 4 × 6: wrenches about the centre, with torque divided by the scale."""
    owners: Indices
    """The contact that each point belongs to. A cup counts as two: its vacuum and its lip."""
    models: list[ContactModel]
    _parts: list[_Part]
    _batch: GraspBatch
    _grasp: int
    _center: Array
    _scale: float

    @classmethod
    def of(cls, batch: GraspBatch, grasp: int, center: Array, scale: float) -> "Cones":
        """Of one grasp of a batch, about `center`, with torque divided by `scale`, in m."""
        table, parts, models, generators = list(MODELS.values()), [], [], []
        pressure_points = batch.pressure_points
        for c in range(*batch.grasp_starts[grasp : grasp + 2]):
            model, (x, y, z) = table[batch.models[c]], contact_axes(batch.normals[c]).T
            for part in _parts(batch, grasp, c, model):
                along_x, along_y = np.multiply(model.is_used[:2], part.friction)
                forces = np.array([part.push * z, along_x * x, along_y * y, 0 * z])
                torques = np.array([0 * z, part.tilt * x, part.tilt * y, part.spin * z])
                points = np.array([pressure_points[part.vertex], *[batch.points[part.vertex]] * 3])
                torques += np.cross(points - center, forces)
                generators.append(np.hstack([forces, torques / scale]))
                parts.append(part)
                models.append(model)
        owners = np.cumsum([part.is_new_owner for part in parts]) - 1
        return cls(np.array(generators), owners, models, parts, batch, grasp, center, scale)

    @classmethod
    def of_contacts(
        cls, contacts: Sequence[Contact], center: ArrayLike = (0, 0, 0), scale: float = 1.0
    ) -> "Cones":
        """As `of`, for contacts that are in no batch."""
        return cls.of(
            GraspBatch.from_contacts([contacts]), 0, spatial.as_array(center, (3,), "center"), scale
        )

    @property
    def contact_count(self) -> int:
        """The number of owners."""
        return int(self.owners[-1]) + 1

    def edges(self, cone_edges: int) -> list[Array]:
        """For each contact, the wrenches along its polyhedral cone's edges, with normal force 1."""
        batch, found = self._batch, []
        vertices = np.array([part.vertex for part in self._parts])
        for c in range(*batch.grasp_starts[self._grasp : self._grasp + 2]):
            points = np.flatnonzero(
                (batch.contact_starts[c] <= vertices) & (vertices < batch.contact_starts[c + 1])
            )
            if (model := self.models[points[0]]).is_passive:
                found.append(contact_edges(batch, np.array([c]), self._center, self._scale, cone_edges)[0])
            else:
                found.append(np.concatenate(section(model, cone_edges) @ self.generators[points]))
        return found

    def point_loads(self, amounts: Array) -> Array:
        """For each vertex: the force in the object's axes, and the torques about the contact's z, x and y."""
        forces = np.einsum("pk,pkj->pj", amounts, self.generators[:, :, :3])
        torques = amounts[:, [3, 1, 2]] * [(part.spin, part.tilt, part.tilt) for part in self._parts]
        starts = np.unique([part.vertex for part in self._parts], return_index=True)[1]
        return np.add.reduceat(np.hstack([forces, torques]), starts)


def _parts(batch: GraspBatch, grasp: int, c: int, model: ContactModel) -> list[_Part]:
    vertices, friction = range(*batch.contact_starts[c : c + 2]), batch.friction[c]
    if not model.is_cup:
        sharing = len(vertices) if model.is_passive else 1
        spin = batch.torsion[c] * model.is_used[2]
        return [_Part(p, p == vertices[0], 1.0, friction / sharing, spin / sharing) for p in vertices]
    radius = batch.radius[c]
    area = np.pi * radius**2 / batch.cup_areas[grasp]
    bending, lip = area * batch.preload[c], area * LIP_LOAD_RATIO
    return [
        _Part(vertices[0], True, bending - area, friction * bending, friction * bending * radius),
        _Part(vertices[0], True, lip, friction * lip, friction * lip * radius),
        _Part(vertices[0], False, lip, 0.0, 0.0, tilt=lip * radius / 2),
    ]


def contact_wrenches(batch: GraspBatch, point_loads: Array, tilting_torques: Array | None = None) -> Array:
    """The points' loads summed for each contact, in the object's axes, about the contact's position."""
    forces, normals = point_loads[:, :3], batch.at_points(batch.normals)
    arms = batch.points - batch.at_points(batch.positions)
    torques = np.cross(arms, forces) + point_loads[:, 3:] * normals
    pressing = normals * np.einsum("ij,ij->i", forces, normals)[:, None]
    torques += np.cross(batch.pressure_points - batch.points, pressing)
    if tilting_torques is not None and tilting_torques.any():
        torques += np.einsum("pij,pj->pi", contact_axes(normals)[..., :2], tilting_torques)
    return np.add.reduceat(np.hstack([forces, torques]), batch.contact_starts[:-1])
