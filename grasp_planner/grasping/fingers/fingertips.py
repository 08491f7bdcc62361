"""Sets of fingertip contacts for a hand of three to five fingers, for the scorer to rank."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from grasp_planner.errors import InputError, brief
from grasp_planner.geometry import Surface, check_object_size
from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.workspace import sample_object
from grasp_planner.mechanics import Candidate, Contact
from grasp_planner.mechanics.contact import DEFAULT_FRICTION
from grasp_planner.spatial import Array

MAX_SETS = 10_000

_SCATTER = 0.3  # rad by which a finger strays from its even place round the hand
_TRIES = 20  # for each set that is asked for
_LOPSIDED = 0.35  # the length of the mean normal, past which the fingers all push one way


def sample_fingertips(
    surface: Surface,
    fingers: int = 3,
    count: int = 100,
    *,
    friction: float | None = None,
    model: str = "soft",
    min_spacing: float = 0.015,
    seed: int = 0,
) -> list[Candidate]:
    """Up to `count` sets, whose fingertips lie at least `min_spacing` apart on the outside of the surface.

    The fingers close from all round a ring, toward a point in the object, and their normals must roughly
    cancel. There is no model of the hand, so nothing says that it can reach them.
    """
    if fingers not in (3, 4, 5):
        raise InputError(f"fingers must be 3, 4 or 5, got {brief(fingers)}")
    if not 1 <= count <= MAX_SETS:
        raise InputError(f"count must be from 1 to {MAX_SETS:,}, got {brief(count)}")
    check_object_size(surface)
    friction = DEFAULT_FRICTION if friction is None else friction
    points, normals, spacing = sample_object(surface)
    if not len(points):
        return []
    rng, tree = np.random.default_rng(seed), KDTree(points)
    sets: list[list[Contact]] = []
    for _ in range(_TRIES * count):
        # Half-way between two samples is inside a convex object, and in the hollow of a mug.
        target = points[rng.integers(len(points), size=2)].mean(axis=0)
        angles = 2 * np.pi * np.arange(fingers) / fingers + rng.normal(0, _SCATTER, fingers)
        ring = np.column_stack([np.cos(angles), np.sin(angles), rng.normal(0, _SCATTER, fingers)])
        outward = Rotation.from_quat(rng.normal(size=4)).apply(ring / np.linalg.norm(ring, axis=1)[:, None])
        rows = _outermost(tree, target, outward, spacing)
        gaps = np.linalg.norm(points[rows, None] - points[rows], axis=-1)[np.triu_indices(fingers, 1)]
        inward = -normals[rows] * np.sign(np.einsum("ij,ij->i", normals[rows], outward) + 1e-12)[:, None]
        if rows.min() >= 0 and gaps.min() >= min_spacing and np.linalg.norm(inward.mean(axis=0)) < _LOPSIDED:
            sets.append([Contact(p, n, model, friction) for p, n in zip(points[rows], inward, strict=True)])
            if len(sets) == count:
                break
    return [Candidate(f"fingertips_{i}", contacts) for i, contacts in enumerate(sets)]


def _outermost(tree: KDTree, target: Array, outward: Array, spacing: float) -> Indices:
    """The first sample that each finger meets on its way in toward `target`, or -1."""
    distances = np.arange(np.linalg.norm(tree.maxes - tree.mins) + spacing, 0, -spacing)
    path = target + outward[:, None] * distances[:, None]
    rows = tree.query(path, distance_upper_bound=1.2 * spacing)[1]
    first = rows[np.arange(len(rows)), np.argmax(rows < tree.n, axis=1)]
    return np.where(first < tree.n, first, -1)
