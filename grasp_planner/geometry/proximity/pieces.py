"""Shapes as trees of convex pieces, in flat arrays that a kernel can walk."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import ConvexHull

from grasp_planner.geometry import Box, Cylinder, Mesh, PointCloud, Sphere, Surface
from grasp_planner.geometry.convexity import convex_hull, hull_if_convex
from grasp_planner.geometry.proximity.vectors import minus, row, set_row
from grasp_planner.jit import batch_kernel
from grasp_planner.spatial import Array

# Kinds of piece. The first three are given by their bounding box alone. A sphere is a capsule of no length.
BOX, CYLINDER, CAPSULE, POINTS, HULL = range(5)
KIND, FIRST, COUNT, CHILD = range(4)  # the columns of `nodes`
SEEDS = 8  # a hull's first points, from the best of which a climb starts
MAX_DEPTH = 80

_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_BALANCED_FROM = 48  # depth from which nodes are halved by count, so that MAX_DEPTH holds


class Pieces(NamedTuple):
    """Node n is convex and holds all below it. Its children are `CHILD` and the next; a leaf's is zero."""

    nodes: NDArray[np.int32]
    centers: Array  # of each node's bounding box
    halves: Array  # that box's half sizes
    points: Array
    # A hull's point p has the neighbours edges[edge_starts[p]:edge_starts[p + 1]].
    edge_starts: NDArray[np.int32]
    edges: NDArray[np.int32]  # counted from the hull's first point


@dataclass(frozen=True, eq=False)
class Geometry:
    """One shape, ready for distance queries. Node 0 is its root."""

    pieces: Pieces

    @property
    def is_convex(self) -> bool:
        return len(self.pieces.nodes) == 1

    @cached_property
    def _hull(self) -> "Geometry":
        return _from_hull(convex_hull(self.pieces.points))

    @property
    def hull(self) -> "Geometry":
        return self if self.is_convex else self._hull


class Packed(NamedTuple):
    """Many shapes in one set of arrays, and the root node of each."""

    pieces: Pieces
    roots: dict[Geometry, int]


_prepared: "weakref.WeakKeyDictionary[Surface, Geometry]" = weakref.WeakKeyDictionary()
_primitives: "weakref.WeakValueDictionary[tuple[int, bytes], Geometry]" = weakref.WeakValueDictionary()


def geometry_of(shape: Surface) -> Geometry:
    """A primitive or a convex mesh is a solid. Any other mesh is its triangles.

    A cloud is its points, and the surface between them if they are far apart.
    """
    if isinstance(shape, Box):
        return primitive(BOX, shape.size / 2)
    if isinstance(shape, Sphere | Cylinder):
        return primitive(CAPSULE if isinstance(shape, Sphere) else CYLINDER, shape.extents / 2)
    if not isinstance(shape, Mesh | PointCloud):
        return _from_hull(convex_hull(shape.hull_points()))
    if (found := _prepared.get(shape)) is None:
        if isinstance(shape, Mesh):
            found = from_triangles(*shape.as_given)
        else:
            found = _tree(shape.points[:, None] if shape.webbing is None else shape.webbing)
        _prepared[shape] = found
    return found


def primitive(kind: int, half_sizes: ArrayLike) -> Geometry:
    """Equal ones are one object for as long as any is in use, so that it is packed only once."""
    half = np.array(half_sizes, float)
    if (found := _primitives.get(key := (kind, half.tobytes()))) is None:
        found = _primitives[key] = _single(kind, np.zeros(3), half, np.empty((0, 3)))
    return found


def from_triangles(vertices: Array, faces: np.ndarray) -> Geometry:
    hull = hull_if_convex(vertices, faces)
    return _tree(vertices[faces]) if hull is None else _from_hull(hull)


def pack(geometries: Iterable[Geometry], before: Packed | None = None) -> Packed:
    """All their pieces in one set of arrays, after those of `before`, whose roots stay as they are."""
    roots = before.roots if before else {}
    new = [geometry for geometry in dict.fromkeys(geometries) if geometry not in roots]
    if before and not new:
        return before
    parts = [geometry.pieces for geometry in new or [primitive(BOX, [0, 0, 0])]]
    if before:
        parts.insert(0, before.pieces._replace(edge_starts=before.pieces.edge_starts[:-1]))
    sizes = [(len(part.nodes), len(part.points), len(part.edges)) for part in parts]
    starts = np.cumsum([(0, 0, 0), *sizes], axis=0, dtype=np.int32)
    joined = Pieces(*map(np.concatenate, zip(*parts, strict=True)))
    node, point, edge = starts[:-1].T
    node_counts, point_counts, _ = np.transpose(sizes)
    joined.nodes[:, FIRST] += np.repeat(point, node_counts)
    joined.nodes[:, CHILD] += np.repeat(node, node_counts) * (joined.nodes[:, CHILD] > 0)
    edge_starts = np.concatenate([joined.edge_starts + np.repeat(edge, point_counts), starts[-1, 2:]])
    added = zip(new, node[len(parts) - len(new) :].tolist(), strict=True)
    return Packed(joined._replace(edge_starts=edge_starts), roots | dict(added))


def _single(kind: int, center: Array, half: Array, points: Array, *edges: np.ndarray) -> Geometry:
    starts, neighbours = edges or (np.zeros(len(points)), np.zeros(0))
    node = np.array([[kind, 0, len(points), 0]], np.int32)
    return Geometry(
        Pieces(node, center[None], half[None], points, starts.astype(np.int32), neighbours.astype(np.int32))
    )


def _from_hull(hull: ConvexHull) -> Geometry:
    vertices = hull.points[hull.vertices]
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    is_seed = np.isin(np.arange(len(vertices)), (vertices @ _CORNERS.T).argmax(axis=0))
    order = hull.vertices[np.argsort(~is_seed, kind="stable")]
    index = np.zeros(len(hull.points), np.int64)
    index[order] = np.arange(len(order))
    ends = index[hull.simplices[:, [0, 1, 1, 0, 1, 2, 2, 1, 2, 0, 0, 2]]].reshape(-1, 2)
    first, second = np.divmod(np.unique(ends @ [len(order), 1]), len(order))
    starts = np.searchsorted(first, np.arange(len(order)))
    return _single(HULL, (high + low) / 2, (high - low) / 2, hull.points[order], starts, second)


def _tree(corners: Array) -> Geometry:
    """`corners` has a row of points for each leaf."""
    count, each = corners.shape[:2]
    nodes, order = np.zeros((2 * count - 1, 4), np.int32), np.arange(count)
    centers, halves = np.empty((2, len(nodes), 3))
    low, high = corners.min(axis=1), corners.max(axis=1)
    _split(low + high, order, nodes)
    _enclose(low, high, order, nodes, centers, halves)
    nodes[:, FIRST : COUNT + 1] *= each
    points = corners[order].reshape(-1, 3)
    return Geometry(Pieces(nodes, centers, halves, points, np.zeros(len(points), np.int32), nodes[:0, 0]))


@batch_kernel
def _split(keys: Array, order: np.ndarray, nodes: np.ndarray) -> None:
    """Cut each node across the middle of its keys' widest spread, and sort `keys` and `order` to match."""
    nodes[0, COUNT], used = len(order), 1
    depths = np.zeros(len(nodes), np.uint8)
    for node in range(len(nodes)):
        first, count = nodes[node, FIRST], nodes[node, COUNT]
        if count == 1:
            continue
        low = high = row(keys, first)
        for i in range(first + 1, first + count):
            x, y, z = row(keys, i)
            low = min(low[0], x), min(low[1], y), min(low[2], z)
            high = max(high[0], x), max(high[1], y), max(high[2], z)
        x, y, z = minus(high, low)
        axis, cut = 0 if x >= max(y, z) else 1 if y >= z else 2, first
        middle = (low[axis] + high[axis]) / 2
        for i in range(first, first + count):  # swapping every row is quicker than a branch that is a toss-up
            key, is_before = row(keys, i), keys[i, axis] < middle
            set_row(keys, i, row(keys, cut))
            set_row(keys, cut, key)
            order[i], order[cut] = order[cut], order[i]
            cut += is_before
        if cut == first or cut == first + count or depths[node] >= _BALANCED_FROM:
            cut = first + count // 2
        nodes[node, CHILD] = used
        nodes[used, FIRST], nodes[used, COUNT] = first, cut - first
        nodes[used + 1, FIRST], nodes[used + 1, COUNT] = cut, first + count - cut
        depths[used] = depths[used + 1] = depths[node] + 1
        used += 2


@batch_kernel
def _enclose(
    low: Array, high: Array, order: np.ndarray, nodes: np.ndarray, centers: Array, halves: Array
) -> None:
    """Each node's box, from the leaves up."""
    for node in range(len(nodes) - 1, -1, -1):
        a, b, leaf = nodes[node, CHILD], nodes[node, CHILD] + 1, order[nodes[node, FIRST]]
        nodes[node, KIND] = BOX if a else POINTS
        for k in range(3):
            if a:
                least = min(centers[a, k] - halves[a, k], centers[b, k] - halves[b, k])
                most = max(centers[a, k] + halves[a, k], centers[b, k] + halves[b, k])
            else:
                least, most = low[leaf, k], high[leaf, k]
            centers[node, k], halves[node, k] = (most + least) / 2, (most - least) / 2
