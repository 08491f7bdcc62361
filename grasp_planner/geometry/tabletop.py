"""Split a cloud of a table into the support plane and the objects that stand on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull, KDTree, QhullError

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry.cloud import PointCloud, voxels
from grasp_planner.geometry.files import MAX_OBJECT_SIZE
from grasp_planner.geometry.primitives import Box
from grasp_planner.geometry.repair import Indices, label_components
from grasp_planner.geometry.surface import Obstacle
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

_TRIALS, _VOTERS = 300, 4000  # planes tried, and points that vote on each
_PLANE_BAND = 0.005  # m either side of a plane, within which a point votes for it
_LEAST_SHARE = 0.1  # of the points, for a plane to count as the table
_MAX_SLOPE = np.radians(20)  # of the table, when `up` is known
_LEAST_TABLE, _MOST_TABLE = 0.18, 5.0  # m across, for a plane to be taken for a table unasked
_SLAB = 0.05  # m: the table's thickness as an obstacle, and its reach past the points seen


@dataclass(frozen=True, kw_only=True)
class TabletopOptions(Options):
    object_gap: float = option(
        0.01, "Points farther apart than this are different objects.", unit="m", low=0.001, high=0.5
    )
    max_object_height: float = option(0.4, "Higher points belong to no object.", unit="m", above=0)
    min_object_points: int = option(50, "Smaller clusters are only obstacles.", low=1)


@dataclass(frozen=True)
class Tabletop:
    """In the cloud's frame. The table is a slab whose z axis is up, and the largest object is first."""

    table: Obstacle
    objects: list[PointCloud]
    rest: PointCloud | None = None
    """All that is neither the table nor an object."""

    @property
    def up(self) -> Array:
        return self.table.X_WO[:3, 2]

    def single_out(self, index: int = 0, X_WC: Array | None = None) -> tuple[PointCloud, list[Obstacle]]:
        """One object, and all else as obstacles in the world, where the cloud's frame is at `X_WC`."""
        if not 0 <= index < len(self.objects):
            raise InputError(f"there is no object {index}: the table has {len(self.objects)} on it")
        X_WC = np.eye(4) if X_WC is None else X_WC
        others = [Obstacle(f"object {i}", cloud, X_WC) for i, cloud in enumerate(self.objects) if i != index]
        return self.objects[index], self.surroundings(X_WC) + others

    def surroundings(self, X_WC: Array) -> list[Obstacle]:
        """The table and the rest, in the world."""
        table = Obstacle("table", self.table.shape, X_WC @ self.table.X_WO)
        return [table, *([Obstacle("rest", self.rest, X_WC)] if self.rest else [])]


def detect_tabletop(cloud: PointCloud) -> Tabletop | None:
    """The split, if the cloud plainly shows a table with something on it, and not just one object."""
    try:
        scene = split_tabletop(cloud)
    except InputError:
        return None
    if not scene.objects or scene.objects[0].extents.max() > MAX_OBJECT_SIZE:
        return None
    seen = scene.table.shape.extents[:2] - 2 * _SLAB
    footprint = np.ptp(scene.objects[0].points @ scene.table.X_WO[:3, :2], axis=0)
    return scene if _LEAST_TABLE < seen.min() < _MOST_TABLE and footprint.prod() < seen.prod() / 2 else None


def split_tabletop(
    cloud: PointCloud, options: TabletopOptions | None = None, up: ArrayLike | None = None
) -> Tabletop:
    """The table is the largest plane, or the largest level one if `up` is given in the cloud's frame."""
    options = options or TabletopOptions()
    known_up = None if up is None else spatial.as_unit(up, 3, "up")
    X_CT, noise = _fit_plane(cloud.points, known_up)
    p_T = spatial.transform_points(spatial.invert(X_CT), cloud.points)
    band = max(3 * noise, 0.0015)
    on_table = p_T[np.abs(p_T[:, 2]) <= band]
    on_table = on_table[_clusters(on_table, 0.05, 1)[0]]  # the plane also cuts through distant things
    near = (np.abs(p_T[:, 2]) > band) & (np.abs(p_T[:, 2]) <= options.max_object_height)
    near[near] = _over(on_table[:, :2], p_T[near, :2])
    # Things stand on a table, and it hides what is below it.
    side = np.sign(p_T[near, 2]).sum() if known_up is None else X_CT[:3, 2] @ known_up
    above = np.flatnonzero(near & ((p_T[:, 2] < 0) == (side < 0)))
    groups = [above[rows] for rows in _clusters(p_T[above], options.object_gap, options.min_object_points)]
    objects = [
        PointCloud(cloud.points[rows], None if cloud.normals is None else cloud.normals[rows])
        for rows in groups
    ]
    low, high = on_table[:, :2].min(axis=0), on_table[:, :2].max(axis=0)
    flip = -1.0 if side < 0 else 1.0
    X_TS = spatial.pose([*(low + high) / 2, -flip * _SLAB / 2], np.diag([1.0, flip, flip]))
    is_beside = ((p_T[:, :2] < low - _SLAB) | (p_T[:, :2] > high + _SLAB)).any(axis=1)
    is_rest = is_beside | (flip * p_T[:, 2] > 2 * band) | (flip * p_T[:, 2] < -_SLAB)
    for rows in groups:
        is_rest[rows] = False
    table = Obstacle("table", Box([*(high - low + 2 * _SLAB), _SLAB]), X_CT @ X_TS)
    return Tabletop(table, objects, PointCloud(cloud.points[is_rest]) if is_rest.any() else None)


def _fit_plane(points: Array, up: Array | None) -> tuple[Array, float]:
    """RANSAC, then least squares: a frame whose xy plane fits, and the points' scatter about it."""
    rng = np.random.default_rng(0)
    voters = points[rng.integers(len(points), size=_VOTERS)]
    a, b, c = voters[rng.integers(_VOTERS, size=(3, _TRIALS))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    normals /= np.maximum(lengths, 1e-300)[:, None]
    votes = np.abs(voters @ normals.T - np.einsum("ij,ij->i", a, normals)) < _PLANE_BAND
    votes &= lengths > 1e-10
    if up is not None:
        votes &= np.abs(normals @ up) > np.cos(_MAX_SLOPE)
    inliers = votes[:, votes.sum(axis=0).argmax()]
    if inliers.mean() < _LEAST_SHARE:
        raise InputError(f"found no table: no {'level ' * (up is not None)}plane holds a tenth of the points")
    for _ in range(4):
        middle = voters[inliers].mean(axis=0)
        x, y, _ = np.linalg.svd(voters[inliers] - middle, full_matrices=False)[2]
        heights = np.abs((voters - middle) @ np.cross(x, y))
        noise = 1.4826 * float(np.median(heights[inliers]))  # a standard deviation that outliers can't move
        inliers = heights <= max(3 * noise, 1e-6)
    return spatial.pose(middle, np.column_stack([x, y, np.cross(x, y)])), noise


def _over(outline: Array, points: Array) -> Array:
    """Whether each flat point is inside the hull of `outline`."""
    try:
        sides = ConvexHull(outline).equations
    except QhullError:
        raise InputError("found no table: the largest plane's points lie on a line") from None
    inside = np.ones(len(points), bool)
    for *normal, offset in sides:
        inside &= points @ normal + offset <= 0
    return inside


def _clusters(points: Array, gap: float, least: int) -> list[Indices]:
    """The rows of each connected group that has at least `least` points, largest first."""
    if not len(points):
        return []
    first, voxel = voxels(points, gap / 2)
    links = KDTree(points[first]).query_pairs(gap, output_type="ndarray")
    labels = label_components(len(first), *links.T)[voxel]
    sizes, rows = np.bincount(labels), np.argsort(labels, kind="stable")
    ends = np.cumsum(sizes)
    return [
        rows[ends[i] - sizes[i] : ends[i]] for i in np.argsort(-sizes, kind="stable") if sizes[i] >= least
    ]
