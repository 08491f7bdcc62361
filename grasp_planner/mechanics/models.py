"""Contact models: which wrenches a contact can pass on, for each newton of normal force.

A point resists three things by friction: the forces `fx` and `fy` along its surface, in units of
`friction`·fn, and the torque `mz` about its normal, in units of `torsion`·fn. A model says which of them
share one budget and which have their own. Every solver works from that description alone.

A suction cup is three such points at its centre: the vacuum's pull, the lip's friction, and the lip's
resistance to tilting. The last two form one passive contact, whose normal force is the lip's.
"""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from grasp_planner import values
from grasp_planner.spatial import Array

COMPONENTS = ("fx", "fy", "mz")
MAX_VERTICES = 64
MAX_CONE_EDGES = 256
LIP_LOAD_RATIO = 100.0
"""The most that a cup's lip may press, over its vacuum force. Unbounded, no dual twist proves a force."""
_MAX_RINGS = 3  # on each side of an ellipsoid's equator; more only slow the hulls down


@dataclass(frozen=True)
class ContactModel:
    """A row of `MODELS`. The names in it are those of `COMPONENTS`."""

    coupled: tuple[str, ...] = ()
    """Components that together stay inside the unit ball."""
    independent: tuple[str, ...] = ()
    """Components that each stay between -1 and 1."""
    vertices: tuple[int, int] = (1, 1)
    """The fewest and the most points. The contact's normal force is the sum of theirs."""
    is_passive: bool = False
    """Each point's friction has an equal share of the contact's normal force, wherever that is centred."""
    is_cup: bool = False

    @property
    def is_used(self) -> list[bool]:
        """For each of `COMPONENTS`, whether it is passed on."""
        return [name in self.coupled + self.independent for name in COMPONENTS]

    @property
    def is_coupled(self) -> list[bool]:
        """For each of `COMPONENTS`, whether it shares the unit ball."""
        return [name in self.coupled for name in COMPONENTS]


MODELS = {
    "frictionless": ContactModel(),
    "frictional": ContactModel(coupled=("fx", "fy")),
    "soft": ContactModel(coupled=("fx", "fy"), independent=("mz",)),
    "soft_elliptic": ContactModel(coupled=("fx", "fy", "mz")),
    "line": ContactModel(coupled=("fx", "fy"), vertices=(2, 2)),
    "planar": ContactModel(coupled=("fx", "fy"), vertices=(3, MAX_VERTICES)),
    "pad": ContactModel(coupled=("fx", "fy"), vertices=(2, MAX_VERTICES), is_passive=True),
    "suction": ContactModel(coupled=COMPONENTS, is_passive=True, is_cup=True),
}

FIDELITIES = {"low": "frictionless", "medium": "frictional", "high": "soft"}


def model_name(name: str | None, vertex_count: int, fidelity: str) -> str:
    """The model that is named, or else the one that the vertices or the fidelity imply."""
    if name:
        return values.as_choice(name, MODELS, "contact model")
    if vertex_count > 1:
        return "line" if vertex_count == 2 else "planar"
    return FIDELITIES[values.as_choice(fidelity, FIDELITIES, "fidelity")]


def edge_count(model: ContactModel, cone_edges: int) -> int:
    """How many edges the polyhedral cone has for each vertex of a contact."""
    if not model.is_passive:
        return len(section(model, cone_edges))
    slips = len(section(MODELS["soft_elliptic"], cone_edges))
    return slips * (cone_edges + 1) if model.is_cup else slips


@functools.lru_cache(maxsize=256)
def section(model: ContactModel, cone_edges: int) -> Array:
    """The inscribed edges of the model's cone, as rows (1, fx, fy, mz). The first leans along +x."""
    values.check_range(cone_edges, 3, MAX_CONE_EDGES)
    columns = [1 + COMPONENTS.index(name) for name in model.coupled + model.independent]
    corners = list(itertools.product((1.0, -1.0), repeat=len(model.independent)))
    rows = [(*point, *corner) for point in _on_sphere(len(model.coupled), cone_edges) for corner in corners]
    edges = np.zeros((len(rows), 4))
    edges[:, 0] = 1.0
    edges[:, columns] = rows
    edges.flags.writeable = False
    return edges


def _on_sphere(dimension: int, count: int) -> list[tuple[float, ...]]:
    if dimension < 2:
        return [(1.0,), (-1.0,)] if dimension else [()]
    circle = [(math.cos(2 * math.pi * k / count), math.sin(2 * math.pi * k / count)) for k in range(count)]
    if dimension == 2:
        return list(circle)
    rings = min(max(count // 4 - 1, 0), _MAX_RINGS)
    latitudes = [k * math.pi / 2 / (rings + 1) for k in range(-rings, rings + 1)]
    points = [(x * math.cos(up), y * math.cos(up), math.sin(up)) for up in latitudes for x, y in circle]
    return [*points, (0.0, 0.0, 1.0), (0.0, 0.0, -1.0)]
