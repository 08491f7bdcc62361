"""One depth frame, and what it says of any point in space. C is the camera's optical frame: z looks ahead."""

import dataclasses
import enum
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import PointCloud
from grasp_planner.perception import filters
from grasp_planner.perception.lens import WIDEST, unproject
from grasp_planner.spatial import Array

Mask = NDArray[np.bool_]

BORDER = 4  # pixels of NaN round the image, so that every pixel with a depth has neighbours
_NEAREST, _FARTHEST = 0.04, 4.0  # m: the median depth of a view that is in metres
_FINEST = 0.0024  # m between pixels: a finer image is binned, which also averages its noise
_MOST_PIXELS = 120_000
_LEAST_POINTS = 30
_MOST_HIDDEN = 0.15  # of a cloud's points, behind others. With more, one camera did not see them all.
_ROUGH = 6  # pixel widths of second difference in depth, which one camera shows only at edges
_CHANGED = 0.006  # m from an empty view's depth at 1 m
_SURFACE = 0.003  # m either side of a measured depth, which counts as the surface


class Space(enum.IntEnum):
    EMPTY = 0  # the camera saw through it
    OCCUPIED = 1  # on a seen surface
    UNSEEN = 2  # behind a surface, outside the image, or where no depth came back


@dataclass(frozen=True, eq=False)
class View:
    """Made by `from_depth` or `from_cloud`, which bin and denoise the frame."""

    p_C: Array
    """Rows × columns × 3, in m. NaN where there is no depth."""
    corner: Array
    """x/z and y/z at the first pixel's outer corner."""
    pitch: float
    """The width of a pixel, in x/z."""
    X_WC: Array
    color: Array | None = None
    """Rows × columns × 3, from 0 to 1, if a registered image was given."""
    is_removed: Mask | bool = False
    """The pixels that had a depth, which `without` has taken out."""
    is_unchanged: Mask | bool = False
    """The pixels that show no object, by `compared_with`."""

    @classmethod
    def from_depth(
        cls,
        depth: ArrayLike,
        K: ArrayLike,
        X_WC: ArrayLike | None = None,
        *,
        distortion: ArrayLike = (),
        distortion_model: str = "plumb_bob",
        color: ArrayLike | None = None,
    ) -> "View":
        """`depth` is z in m, with zero or NaN for none, and `K` the 3×3 camera matrix.

        `distortion` and its model are CameraInfo's, for an image that is not rectified. `color` is an 8-bit
        RGB image of the same pixels. With no `X_WC`, W is the camera's frame, and `perceive` levels it.
        Raises `InputError` for an image that is empty or not in metres.
        """
        p_C = unproject(depth, K, distortion, distortion_model)
        if color is not None and np.shape(color) != p_C.shape:
            raise InputError(f"the colour image must have the shape {p_C.shape}, got {np.shape(color)}")
        if not (is_valid := p_C[..., 2].ravel() > 0).any():
            raise InputError(
                f"none of the image's {is_valid.size:,} pixels has a depth: they are zero or NaN"
            )
        pose = np.eye(4) if X_WC is None else spatial.as_pose(X_WC, "the camera's pose")
        pitch = 1 / float(np.diag(np.asarray(K, np.float32))[:2].min())
        if np.any(distortion) or distortion_model == "equidistant":
            pitch = max(pitch, _widest_pitch(p_C))
        colors = None if color is None else np.reshape(color, (-1, 3))[is_valid] / 255
        return _binned(p_C.reshape(-1, 3).compress(is_valid, axis=0), pitch, pose, colors)[0]

    @classmethod
    def from_cloud(cls, cloud: PointCloud, X_WF: ArrayLike | None = None) -> "View":
        """F is the cloud's frame. The camera was at the cloud's `viewpoint`, or else at F's origin.

        Raises `InputError` if no one camera there can have seen the cloud, or if it is not in metres.
        """
        eye = np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint
        rays = cloud.points - eye
        rays = rays.compress(np.einsum("ij,ij->i", rays, rays) > 1e-8, axis=0)
        if len(rays) < _LEAST_POINTS:
            raise NotOneViewError(f"the cloud has only {len(rays)} points")
        R_FC = _optical_axes(rays[:: len(rays) // 2000 + 1])
        p_C = rays @ R_FC
        where = f"a camera at ({', '.join(f'{x:.3g}' for x in eye)})"
        if (np.maximum(np.abs(p_C[:, 0]), np.abs(p_C[:, 1])) >= WIDEST * p_C[:, 2]).any():
            raise NotOneViewError(f"the cloud does not lie in front of {where}")
        pose = np.eye(4) if X_WF is None else spatial.as_pose(X_WF, "the cloud's pose")
        view, hidden = _binned(p_C, _pitch_of(p_C), pose @ spatial.pose(eye, R_FC))
        if hidden > _MOST_HIDDEN:
            raise NotOneViewError(f"{hidden:.0%} of the cloud is hidden from {where}")
        return view

    @property
    def eye(self) -> Array:
        return self.X_WC[:3, 3].copy()

    @property
    def depth(self) -> Array:
        return self.p_C[..., 2]

    @cached_property
    def is_seen(self) -> Mask:
        return np.isfinite(self.depth)

    @cached_property
    def points(self) -> Array:
        """As `p_C`, in W."""
        return spatial.transform_points(self.X_WC, self.p_C.reshape(-1, 3)).reshape(self.p_C.shape)

    def moved(self, X_VW: Array) -> "View":
        """The same view in another world, V."""
        return dataclasses.replace(self, X_WC=X_VW @ self.X_WC)

    def without(self, pixels: Mask) -> "View":
        """What lay at those pixels, and all behind it, is then unseen."""
        return dataclasses.replace(
            self, p_C=np.where(pixels[..., None], np.nan, self.p_C), is_removed=self.is_removed | pixels
        )

    def pixels_of(self, p_W: Array) -> tuple[np.ndarray, np.ndarray, Array]:
        """The row, column and depth of each point. One that is out of the picture falls on its border."""
        x, y, z = ((p_W - self.X_WC[:3, 3]) @ self.X_WC[:3, :3]).T
        ahead = np.maximum(z, 1e-9)
        rows = np.clip((y / ahead - self.corner[1]) / self.pitch, 0, self.p_C.shape[0] - 1)
        columns = np.clip((x / ahead - self.corner[0]) / self.pitch, 0, self.p_C.shape[1] - 1)
        return rows.astype(np.intp) * (z > 0), columns.astype(np.intp), z

    def classify(self, p_W: ArrayLike) -> np.ndarray:
        """The `Space` of each of n×3 points. One within a pixel of an outline is not called empty."""
        rows, columns, z = self.pixels_of(np.asarray(p_W, float).reshape(-1, 3))
        space = np.where(np.abs(z - self.depth[rows, columns]) <= _SURFACE, Space.OCCUPIED, Space.UNSEEN)
        return np.where(z < self._nearest_around[rows, columns] - _SURFACE, Space.EMPTY, space)

    def compared_with(self, empty: "View") -> "View":
        """What the same camera showed with no objects in place is then no object. Poses play no part."""
        before = np.full(self.depth.shape, np.nan)
        pixels = dataclasses.replace(empty, X_WC=np.eye(4)).pixels_of(self.p_C[self.is_seen])
        before[self.is_seen] = empty._nearest_around[pixels[:2]]
        return dataclasses.replace(
            self, is_unchanged=before - self.depth < _CHANGED * np.fmax(self.depth, 1) ** 2
        )

    def depth_behind(self, p_W: Array) -> Array:
        """How far each point is behind what was seen at its pixel, in m of z. NaN where there is no depth."""
        rows, columns, z = self.pixels_of(p_W)
        own = self.depth[rows, columns]
        return z - np.where(np.isnan(own), self._nearest_around[rows, columns], own)

    def normals(self, rows: np.ndarray, columns: np.ndarray) -> Array:
        """Unit normals in W that face the camera. At an outline they come from the side that is nearer."""
        points, tangents = self.points, []
        p = points[rows, columns]
        for i, j in ((2, 0), (0, 2)):
            ahead, behind = points[rows + i, columns + j] - p, p - points[rows - i, columns - j]
            a, b = (np.nan_to_num(np.einsum("ij,ij->i", d, d), nan=np.inf)[:, None] for d in (ahead, behind))
            tangents.append(np.where(a < 4 * b, ahead, 0.0) + np.where(b < 4 * a, behind, 0.0))
        normals = np.cross(tangents[0], tangents[1]) + 1e-9 * (self.eye - p)
        return normals / np.linalg.norm(normals, axis=1, keepdims=True)

    @cached_property
    def _nearest_around(self) -> Array:
        nearest = self.depth.copy()
        nearest[1:-1] = np.fmin(nearest[1:-1], np.fmin(nearest[:-2], nearest[2:]))
        nearest[:, 1:-1] = np.fmin(nearest[:, 1:-1], np.fmin(nearest[:, :-2], nearest[:, 2:]))
        return nearest


class NotOneViewError(InputError):
    """The cloud was merged from several cameras, or its viewpoint is not known."""


def _binned(p_C: Array, pitch: float, X_WC: Array, colors: Array | None = None) -> tuple[View, float]:
    """The view of points that are `pitch` apart in x/z, and the share of them that others hide."""
    near, median = np.percentile(p_C[:: len(p_C) // 2000 + 1, 2], [25, 50])
    u, v = p_C[:, 0] / p_C[:, 2], p_C[:, 1] / p_C[:, 2]
    low, spans = np.array([u.min(), v.min()]), np.array([np.ptp(u), np.ptp(v)])
    is_in_metres = _NEAREST < median < _FARTHEST
    # A little wider than the points are apart, so that no row of pixels falls between two of theirs.
    pitch = max(1.03 * pitch, _FINEST / near * is_in_metres, np.sqrt(spans.prod() / _MOST_PIXELS))
    pitch = float(max(pitch, spans.max() / 2000, 1e-6))
    corner = low - (BORDER + 0.5) * pitch
    columns, rows = (spans / pitch + 0.5).astype(int) + 1 + 2 * BORDER
    cells = ((v - corner[1]) / pitch).astype(np.intp) * columns + ((u - corner[0]) / pitch).astype(np.intp)
    sums, hidden = filters.gather(np.ascontiguousarray(p_C), cells, int(rows * columns), pitch)
    with np.errstate(invalid="ignore"):
        image = (sums[:, :3] / sums[:, 3:]).reshape(rows, columns, 3)
    # Where the near and the far side of things take turns, the points are too sparse to hide each other.
    bends = np.abs(np.diff(image[::3, :, 2], 2, axis=1)) - _ROUGH * pitch * median
    hidden = max(hidden / len(p_C), np.count_nonzero(bends > 0) / (np.isfinite(bends).sum() + 10) / 2)
    if not is_in_metres and hidden <= _MOST_HIDDEN:
        unit = "millimetres, or 16UC1 written as 32FC1" if median > 1 else "scaled by 0.001 twice"
        unit = "in units of 0.1 mm, which need a depth_scale of 0.0001" if 1 < median < 40 else unit
        raise InputError(f"the view's median depth is {median:.4g} m, so it is not in metres; is it {unit}?")
    color = None if colors is None else np.zeros(image.shape)
    if color is not None:
        color.reshape(-1, 3)[cells] = colors
    return View(filters.denoise(image, pitch), corner, pitch, X_WC, color), hidden


def _optical_axes(rays: Array) -> Array:
    """R_FC. Most clouds are in an optical frame, or look along -z; any other camera is taken as level."""
    mean = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).mean(axis=0)
    ahead = mean / max(float(np.linalg.norm(mean)), 1e-12)
    if abs(ahead[2]) > 0.9 or not ahead.any():
        return np.diag([1.0, 1.0, 1.0] if ahead[2] > 0 else [1.0, -1.0, -1.0])
    right = np.cross(ahead, [0, 0, 1]) / np.hypot(*ahead[:2])
    return np.column_stack([right, np.cross(ahead, right), ahead])


def _pitch_of(p_C: Array) -> float:
    """The side of the square in x/z and y/z that holds one point, from the points round a typical one."""
    uv = p_C[:, :2] / p_C[:, 2:]
    some = uv[:: len(uv) // 500 + 1]
    middle = some[np.abs(some - np.median(some, axis=0)).sum(axis=1).argmin()]
    offsets = np.maximum(np.abs(uv[:, 0] - middle[0]), np.abs(uv[:, 1] - middle[1]))
    patch = uv[np.argpartition(offsets, min(2000, len(uv) - 1))[:2001]]
    gaps = KDTree(patch).query(patch, k=5)[0]
    # On a camera's lattice four neighbours are equally near. Scattered points need wider pixels.
    first, fourth = np.median(gaps[:, 1]), np.median(gaps[:, 4])
    return float(fourth * (1.0 if fourth < 1.1 * first else 1.2))


def _widest_pitch(p_C: Array) -> float:
    """The distance in x/z between an image's neighbouring rays, where a lens spreads them widely."""
    with np.errstate(invalid="ignore", divide="ignore"):
        steps = np.abs(np.diff(p_C[::4, :, 0] / p_C[::4, :, 2], axis=1))
    steps = steps[np.isfinite(steps)]
    return float(np.percentile(steps, 95)) if len(steps) else 0.0
