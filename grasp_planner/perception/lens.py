"""From a depth image to points, through a camera's matrix and its distortion. C is the optical frame."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import InputError
from grasp_planner.geometry.cloud import MAX_POINTS
from grasp_planner.spatial import Array

WIDEST = 3.0  # the tangent of half a field of view
_COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (5, 8, 12, 14), "equidistant": (4, 5)}
_REPROJECTED = 0.05  # pixels, within which a ray must lead back to its pixel
_QUANTUM = 1e-5  # m


class Lens(NamedTuple):
    """As CameraInfo's `k`, `d` and `distortion_model`. With no distortion, the image is rectified."""

    K: ArrayLike
    distortion: ArrayLike = ()
    distortion_model: str = "plumb_bob"


def unproject(
    depth: ArrayLike, K: ArrayLike, distortion: ArrayLike = (), distortion_model: str = "plumb_bob"
) -> Array:
    """The image's points in C, rows × columns × 3. A pixel with no depth, or no ray, is at the origin.

    Raises `InputError` for a bad image, matrix or distortion.
    """
    distortion_model = values.plain_name(distortion_model)
    z, matrix = np.asarray(depth), spatial.as_array(K, (3, 3), "the camera matrix").astype(np.float32)
    if z.ndim != 2 or z.dtype.kind not in "fiu" or not 0 < z.size <= MAX_POINTS:
        raise InputError(f"a depth image takes 1 to {MAX_POINTS:,} numbers in rows, got shape {z.shape}")
    (fx, _, cx), (_, fy, cy) = matrix[:2].tolist()
    if min(fx, fy) <= 0 or max(z.shape[1] / fx, z.shape[0] / fy) > 2 * WIDEST:
        raise InputError(f"focal lengths of {fx:g} and {fy:g} pixels do not fit the image; is it calibrated?")
    # Rounded, so that one frame gives one result in any type of number.
    z = np.where((z > 0) & (z < 1e30), z, 0).astype(np.float32).astype(float)
    z = np.rint(z / _QUANTUM) * _QUANTUM if z.max() > 1000 * _QUANTUM else z
    p_C, d = np.empty((*z.shape, 3)), _checked(distortion, distortion_model)
    if d:
        x, y, has_ray = _rays(z.shape, (fx, fy, cx, cy), d, distortion_model == "equidistant")
        z = z * has_ray
    else:
        x, y = (np.arange(z.shape[1]) - cx) / fx, (np.arange(z.shape[0])[:, None] - cy) / fy
    p_C[..., 0], p_C[..., 1], p_C[..., 2] = z * x, z * y, z
    return p_C


def _checked(distortion: ArrayLike, model: str) -> tuple[float, ...]:
    d = spatial.as_array(distortion, (-1,), "the distortion") if np.size(distortion) else np.empty(0)
    if not d.any() and model != "equidistant":
        return ()
    counts = _COEFFICIENTS[values.as_choice(model, _COEFFICIENTS, "distortion_model")]
    if len(d) and len(d) not in counts:
        raise InputError(f"{model} takes {' or '.join(map(str, counts))} coefficients, got {len(d)}")
    return tuple(d[: 4 if model == "equidistant" else None].tolist())


@functools.lru_cache(maxsize=2)
def _rays(
    shape: tuple[int, ...], intrinsics: tuple[float, ...], d: tuple[float, ...], is_fisheye: bool
) -> tuple[Array, Array, np.ndarray]:
    """Each pixel's x/z and y/z, and whether the model has an inverse there. In a corner it may not."""
    import cv2  # it is slow to load

    (fx, fy, cx, cy), D, zero = intrinsics, np.array(d), np.zeros(3)
    K = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    pixels = np.indices(shape, float)[::-1].reshape(2, -1).T[:, None].copy()
    if is_fisheye:
        xy = cv2.fisheye.undistortPoints(pixels, K, D)
        is_right = np.ones(len(xy), bool)
    else:
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # as OpenCV 4 and 5 name it
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, _REPROJECTED / 10)
        xy = undistort(pixels, K, D, R=np.eye(3), P=np.eye(3), criteria=criteria)
        back = [
            cv2.projectPoints(np.pad(part, [(0, 0), (0, 0), (0, 1)], constant_values=1), zero, zero, K, D)[0]
            for part in np.array_split(xy, len(xy) // 50_000 + 1)  # it also makes a large Jacobian
        ]
        is_right = np.abs(np.concatenate(back).reshape(-1, 2) - pixels[:, 0]).max(axis=1) < _REPROJECTED
    is_right &= np.abs(xy.reshape(-1, 2)).max(axis=1) < WIDEST
    x, y = np.where(is_right, xy.reshape(-1, 2).T, 0.0).reshape(2, *shape)
    return x, y, is_right.reshape(shape)
