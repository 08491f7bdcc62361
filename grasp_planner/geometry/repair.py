"""Turn any heap of triangles into a closed surface that is wound outward.

trimesh repairs winding by walking the faces in Python, and fills only holes of three or four edges.
These passes work on whole arrays, so they cost a small part of one plan.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from grasp_planner.spatial import Array

Indices = NDArray[np.intp]

_MERGE_CELLS = 2**20  # vertices merge when they share a cell of a grid this fine across the mesh


def repair(vertices: Array, faces: Indices) -> tuple[Array, Indices]:
    """The result depends neither on the order of vertices and faces, nor on their winding."""
    vertices, faces = _merge_vertices(vertices, faces)
    faces = _distinct_faces(faces)
    if (is_extra := _fins_and_walls(vertices, faces)).any():
        vertices, faces = _merge_vertices(vertices, faces[~is_extra])
        faces = _distinct_faces(faces)
    vertices, faces = _close_holes(vertices, faces)
    return vertices, _wind_outward(vertices, faces)


def has_area(vertices: Array, faces: Indices) -> bool:
    """Whether any face would be left by `repair`."""
    corners = vertices[faces[:: len(faces) // 100 + 1]]
    sides = np.abs(corners - np.roll(corners, 1, axis=1)).max(axis=2)
    if sides.min(axis=1).max() > 2 * np.ptp(vertices, axis=0).max() / _MERGE_CELLS + 1e-12:
        return True  # as a few faces nearly always show
    return bool(len(_distinct_faces(_merge_vertices(vertices, faces)[1])))


def count_free_edges(vertices: Array, faces: Indices) -> int:
    return len(_edges_shared_by(1, _distinct_faces(_merge_vertices(vertices, faces)[1]))[1])


def label_components(count: int, first: Indices, second: Indices) -> Indices:
    """A label for each of `count` nodes, shared by those that the links `first[i]`-`second[i]` join."""
    links = coo_matrix((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def group_means(labels: Indices, rows: Array) -> Array:
    sums = np.column_stack([np.bincount(labels, column) for column in rows.T])
    return sums / np.maximum(np.bincount(labels), 1)[:, None]


def _merge_vertices(vertices: Array, faces: Indices) -> tuple[Array, Indices]:
    used = np.flatnonzero(np.bincount(faces.ravel()))
    offsets = vertices[used] - vertices[used].min(axis=0)
    cells = np.rint(offsets / max(offsets.max(), 1e-12) * _MERGE_CELLS).astype(np.int64)
    keys = cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    renumbered = np.zeros(len(vertices), np.intp)
    renumbered[used] = merged
    return vertices[used[first]], renumbered[faces]


def _distinct_faces(faces: Indices) -> Indices:
    faces = np.sort(faces, axis=1)
    faces = faces[(faces[:, 0] != faces[:, 1]) & (faces[:, 1] != faces[:, 2])]
    faces = faces[np.lexsort((faces[:, 1] << 32 | faces[:, 2], faces[:, 0]))]
    return faces[np.diff(faces, axis=0, prepend=-1).any(axis=1)]


def _edges_shared_by(count: int, faces: Indices) -> tuple[Indices, Indices]:
    """Every face's three directed edges, and for each edge of exactly `count` faces, its rows among them."""
    edges = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    keys = np.minimum(*edges.T) << 32 | np.maximum(*edges.T)
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    starts = starts[np.diff(starts, append=len(keys)) == count]
    return edges, order[starts[:, None] + np.arange(count)]


def _fins_and_walls(vertices: Array, faces: Indices) -> NDArray[np.bool_]:
    """Where three sheets meet at an edge, the smallest of those that end there bounds no solid."""
    meeting = _edges_shared_by(3, faces)[1] // 3
    if not len(meeting):
        return np.zeros(len(faces), bool)
    sheet = label_components(len(faces), *(_edges_shared_by(2, faces)[1] // 3).T)
    a, b, c = vertices[faces.T]
    areas = np.bincount(sheet, np.linalg.norm(np.cross(b - a, c - a), axis=1))
    sheets = sheet[meeting]
    ends_here = (sheets != np.roll(sheets, 1, axis=1)) & (sheets != np.roll(sheets, 2, axis=1))
    rows = np.flatnonzero(ends_here.any(axis=1))
    smallest = np.where(ends_here, areas[sheets], np.inf)[rows].argmin(axis=1)
    return np.isin(sheet, np.setdiff1d(sheets[rows, smallest], areas.argmax()))


def _close_holes(vertices: Array, faces: Indices) -> tuple[Array, Indices]:
    """Span each closed loop of free edges with a fan about its middle."""
    edges, rows = _edges_shared_by(1, faces)
    free = edges[rows[:, 0]]
    loop_of = label_components(len(vertices), *free.T)
    loose_ends = np.flatnonzero(np.bincount(free.ravel()) % 2)
    free = free[~np.isin(loop_of[free[:, 0]], loop_of[loose_ends])]
    if not len(free):
        return vertices, faces
    loops = np.unique(loop_of[free[:, 0]], return_inverse=True)[1]
    middles = group_means(loops, vertices[free].mean(axis=1))
    return np.vstack([vertices, middles]), np.vstack([faces, np.column_stack([free, len(vertices) + loops])])


def _wind_outward(vertices: Array, faces: Indices) -> Indices:
    # Node f is face f as it is, and node n + f is the same face flipped. Linking the windings that
    # agree across each edge splits every shell into two components, one for each of its sides.
    n = len(faces)
    edges, rows = _edges_shared_by(2, faces)
    disagree = edges[rows[:, 0], 0] == edges[rows[:, 1], 0]
    first, second = rows[:, 0] // 3, rows[:, 1] // 3 + n * disagree
    side = label_components(2 * n, np.r_[first, first + n], np.r_[second, (second + n) % (2 * n)])
    a, b, c = (vertices - vertices.mean(axis=0))[faces.T]
    volumes = np.einsum("ij,ij->i", a, np.cross(b, c))
    enclosed = np.bincount(side, np.r_[volumes, -volumes])
    return np.where((enclosed[side[:n]] < 0)[:, None], faces[:, ::-1], faces)
