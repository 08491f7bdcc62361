"""The plane that things stand on, among the walls, floors and lids that are also in view."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from grasp_planner import spatial
from grasp_planner.perception.view import BORDER, Mask, View
from grasp_planner.spatial import Array

_VOTERS, _TRIALS, _MOST_PLANES = 3000, 60, 5
_NEARBY = 0.06  # of the image's width: how far apart the three pixels of a trial are
_VOTING_BAND, _LEAST_BAND = 0.004, 0.0025  # m either side of a plane
_WARP = 1.6  # how much farther from a plane its points may lie than their own roughness explains
_LEAST_SHARE = 0.03  # of the pixels
_LEAST_SIDE = 0.15  # m: a smaller plane is a face of an object
_MAX_SLOPE = np.radians(20)  # when gravity is known
_FOOT = 0.03  # m above a plane, at which a point is 1/e as likely to be of something that stands on it
_EDGE, _DEEPEST = 0.015, 0.5  # m inside its outline, and beneath it, within which points count
_OPPOSITE = -0.8  # the cosine between the normals of a bin's opposite walls, which lean apart
_UPSIDE_DOWN = 0.2  # the odds that a camera is mounted so that the support faces down its image


class Plane(NamedTuple):
    X_WS: Array  # z is the normal, on the camera's side
    noise: float  # m: the standard deviation of its points
    outline: Array  # of what was seen of it, in S: rows (a, b, c) with a x + b y + c ≤ 0 inside
    bounds: Array  # 2×2, in S

    @property
    def band(self) -> float:
        """How far from it, in m, a point may be and still lie on it."""
        return max(3.5 * self.noise, _LEAST_BAND)

    def local(self, p_W: Array) -> Array:
        return (p_W - self.X_WS[:3, 3]) @ self.X_WS[:3, :3]


def inset(outline: Array, points: Array) -> Array:
    """How far inside a convex outline each point is, by its x and y. Negative outside."""
    return -(outline[:, :2] @ points[:, :2].T + outline[:, 2:]).max(axis=0)


def leveled(view: View) -> View | None:
    """For a camera of unknown pose: the view, turned so that its support is level. None with no support."""
    support = find_support(view, knows_gravity=False)
    return support and view.moved(spatial.pose(rotation=support.X_WS[:3, :3].T))


def find_support(view: View, knows_gravity: bool = True, focus: Mask | None = None) -> Plane | None:
    """The large plane on which the most stands. With gravity, W's z is up and the plane must be level.

    `focus` marks the pixels of the things that matter.
    """
    rng = np.random.default_rng(0)
    seen = np.flatnonzero(view.is_seen)
    if not len(seen):
        return None
    rows, columns = np.divmod(seen[rng.integers(len(seen), size=_VOTERS)], view.depth.shape[1])
    points, planes, is_loose = view.points[rows, columns], [], np.ones(_VOTERS, bool)
    normals, is_free = view.normals(rows, columns), is_loose.copy()
    bends = view.points[rows, columns + BORDER] + view.points[rows, columns - BORDER] - 2 * points
    for _ in range(_MOST_PLANES):
        if is_free.mean() < _LEAST_SHARE:
            break
        trials = _trials(view, rows[is_free], columns[is_free], rng)
        if (
            plane := _best_plane(trials, points[is_free], normals[is_free], bends[is_free], view.eye)
        ) is None:
            break
        is_off = np.abs(plane.local(points)[:, 2]) > 1.5 * plane.band
        is_free &= is_off
        if np.ptp(plane.bounds, axis=0).min() > _LEAST_SIDE:
            planes.append(plane)
            is_loose &= is_off
    things = points[is_loose if focus is None else is_loose & focus[rows, columns]]

    def burden(plane: Plane) -> float:
        """What stands on it, less what lies beneath it, as a bin's contents lie beneath its rim."""
        local = plane.local(things)
        heights = local[inset(plane.outline, local) > _EDGE, 2]
        count = np.exp(-heights[heights > 3 * plane.band] / _FOOT).sum() - np.count_nonzero(
            (heights < 0) & (heights > -_DEEPEST)
        )
        faces_down = not knows_gravity and plane.X_WS[:3, 2] @ view.X_WC[:3, 1] > 0.3
        return float(count + 1) * (_UPSIDE_DOWN if faces_down and count >= 0 else 1.0)

    level = [plane for plane in planes if not knows_gravity or plane.X_WS[2, 2] > np.cos(_MAX_SLOPE)]
    best = max(level, key=burden, default=None)
    for a, b in itertools.combinations(planes, 2):
        if _face_each_other(a, b) and any(best is each for each in (a, b, None)):
            return _hidden_floor(a, b, points[is_free], normals[is_free], knows_gravity) or best
    return best


def _face_each_other(a: Plane, b: Plane) -> bool:
    return bool(a.X_WS[:3, 2] @ b.X_WS[:3, 2] < _OPPOSITE and a.local(b.X_WS[:3, 3])[2] > _LEAST_SIDE)


def _hidden_floor(a: Plane, b: Plane, points: Array, normals: Array, knows_gravity: bool) -> Plane | None:
    """Of a full bin with those two walls: a plane under the lowest of its contents."""
    is_between = (a.local(points)[:, 2] > _FOOT) & (b.local(points)[:, 2] > _FOOT)
    if is_between.sum() < _LEAST_SHARE * _VOTERS:
        return None
    x, up = a.X_WS[:3, 2] - b.X_WS[:3, 2], np.array([0.0, 0, 1])
    for cosine in () if knows_gravity else (-1.0, 0.5, 0.7, 0.8):  # things tend to lie flat
        up = normals[is_between][normals[is_between] @ up >= cosine].sum(axis=0) + 1e-9 * up
        up = spatial.as_unit(up - x * (up @ x) / (x @ x), 3, "up")
    y = spatial.as_unit(np.cross(up, x), 3, "the walls' direction")
    R_WS = np.column_stack([np.cross(y, up), y, up])
    local = points[is_between] @ R_WS
    middle = np.r_[np.median(local[:, :2], axis=0), np.percentile(local[:, 2], 1)]
    flat = (local - middle)[:, :2]
    outline, bounds = ConvexHull(flat, qhull_options="QJ").equations, np.array([flat.min(0), flat.max(0)])
    return Plane(spatial.pose(R_WS @ middle, R_WS), min(a.noise, b.noise), outline, bounds)


def _trials(view: View, rows: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> Array:
    """Planes, as rows (n, d), through three pixels that are near each other and so likely on one surface."""
    first, reach = rng.integers(len(rows), size=_TRIALS), _NEARBY * max(view.depth.shape)
    i, j = rng.normal(0, reach, (2, 3, _TRIALS)).astype(int) * np.array([[0], [1], [1]])
    height, width = view.depth.shape
    a, b, c = view.points[np.clip(rows[first] + i, 0, height - 1), np.clip(columns[first] + j, 0, width - 1)]
    normals = np.cross(b - a, c - a)
    with np.errstate(invalid="ignore"):
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return np.column_stack([normals, -np.einsum("ij,ij->i", normals, a)])


def _best_plane(trials: Array, points: Array, normals: Array, bends: Array, eye: Array) -> Plane | None:
    """RANSAC, then least squares. `bends` are second differences between pixels.

    The noise is taken from those: a plane midway between a table and a bin's floor would fit both, noisily.
    """
    distances = np.abs(trials[:, :3] @ points.T + trials[:, 3:])
    best = np.fmax(1 - distances / _VOTING_BAND, 0).sum(axis=1).argmax()
    inliers, noise = distances[best] < _VOTING_BAND, 0.0
    for step in range(4):
        if inliers.sum() < _LEAST_SHARE * _VOTERS:
            return None
        middle = points[inliers].mean(axis=0)
        z, y, _ = np.linalg.eigh((points[inliers] - middle).T @ (points[inliers] - middle))[1].T
        z = z if z @ (eye - middle) > 0 else -z
        heights = np.abs((points - middle) @ z)
        if step == 0:
            roughness = _deviation(np.nan_to_num(bends[inliers] @ z)) / np.sqrt(6)
        noise = min(_deviation(heights[inliers]), _WARP * roughness)
        inliers = (heights <= max(3 * noise, _LEAST_BAND)) & (normals @ z > 0.7)
    X_WS = spatial.pose(middle, np.column_stack([np.cross(y, z), y, z]))
    flat = (points[inliers] - middle) @ X_WS[:3, :2]
    try:
        outline = ConvexHull(flat).equations
    except (QhullError, ValueError):
        return None
    return Plane(X_WS, noise, outline, np.array([flat.min(axis=0), flat.max(axis=0)]))


def _deviation(errors: Array) -> float:
    """A standard deviation that outliers cannot move."""
    return 1.4826 * float(np.median(np.abs(errors)))


def plane_of(X_WS: Array) -> Array:
    """The frame's plane z = 0, as (n, d)."""
    return np.r_[X_WS[:3, 2], -X_WS[:3, 2] @ X_WS[:3, 3]]
