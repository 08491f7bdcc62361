"""Finds a camera's pose from views of the arm, whose shape is known. M is the frame that carries it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import small_gicp
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.perception.completion import Patch
from grasp_planner.perception.heap import thinned
from grasp_planner.perception.view import View
from grasp_planner.robot.collision.bodies import read_surface
from grasp_planner.robot.urdf.text import parse_urdf
from grasp_planner.spatial import Array

_SPACING, _COARSE = 0.006, 0.02  # m between points
_SEARCH = (0.15, 0.1, 0.1, 0.06, 0.06, 0.04, 0.04, 0.025)  # m within which two points pair up, at each step
_REFINING = (0.02, 0.015, 0.01, 0.008, 0.006, 0.006, 0.006, 0.006)
# The rotation vector of each first guess.
_TURNS = 0.15 * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
_FACING, _PIXEL, _BEHIND = 0.35, 0.02, 0.015  # the least cosine; x/z and m of the test for what is hidden
_LEAST_POINTS, _LEAST_SHARE, _MOST_RESIDUAL = 500, 0.5, 0.003
_LEAST_HOLD = 0.03  # of a motion of the camera that must show along the normals, whatever its direction
_LEVER = 0.5  # m at which a turn counts as a motion


class Sighting(NamedTuple):
    view: View  # its pose plays no part
    arm: Patch  # the robot's surface at that moment, in M


class Calibration(NamedTuple):
    X_MC: Array
    residual: float
    """m: the root mean square of the matched points' distances from the seen surface."""
    share: float
    """Of the arm's points that should be in view, those that were matched."""
    shift: float
    """m by which those points seemed to be off, on average, with the first pose."""
    doubt: str
    """Why the views do not fix the answer, or ""."""


class RobotSurface:
    """Of a URDF's `visual` or `collision` shapes. Raises `InputError` if they cannot be read."""

    def __init__(self, urdf: str, kind: str, package_dirs: Sequence[str | Path] = ()) -> None:
        self._parts: list[tuple[str, Patch]] = []
        for link in parse_urdf(urdf).findall("link"):
            for element in link.findall(kind):
                shape, X_LS = read_surface(element, package_dirs)
                self._parts.append((link.get("name", ""), _moved(X_LS, Patch(*shape.sample(_SPACING)[:2]))))
        if not self._parts:
            raise InputError(f"the URDF has no <{kind}>")

    def at(self, pose_of: Callable[[str], Array]) -> Patch:
        """`pose_of(link)` is in M."""
        return Patch.join(*(_moved(pose_of(link), patch) for link, patch in self._parts))


def calibrate(sightings: Sequence[Sighting], X_MC: Array) -> Calibration:
    """From a pose that may be 50 mm and 10° off, by generalised ICP over all of the views at once."""
    unseen = Calibration(X_MC, np.inf, 0.0, 0.0, "the camera sees too little of the arm")
    if not sightings:
        return unseen
    coarse, fine = ([_Pair(each, spacing) for each in sightings] for spacing in (_COARSE, _SPACING))
    guesses = (X_MC @ spatial.pose(rotation=spatial.rotation_from_rotvec(turn)) for turn in _TURNS)
    found = [_aligned(coarse, spatial.invert(guess), _SEARCH) for guess in guesses]
    X_CM = max(found, key=lambda X: sum(len(pair.matches(X, _COARSE)[1]) for pair in coarse))
    X_CM = _aligned(fine, X_CM, _REFINING)
    patches, errors, counts = zip(*(pair.matches(X_CM, 2 * _SPACING) for pair in fine), strict=True)
    (p_C, n_C), error = _moved(X_CM, Patch.join(*patches)), np.concatenate(errors)
    if len(error) < _LEAST_POINTS:
        return unseen
    residual, share = float(np.sqrt(np.mean(error**2))), len(error) / sum(counts)
    shift = np.linalg.norm(spatial.transform_points(X_CM @ X_MC, p_C) - p_C, axis=1).mean()
    rows = np.hstack([np.cross(p_C - p_C.mean(axis=0), n_C) / _LEVER, n_C])
    doubt = ""
    if share < _LEAST_SHARE or residual > _MOST_RESIDUAL:
        doubt = f"only {share:.0%} of the arm was found, to {residual * 1000:.1f} mm; check the first pose"
    elif np.linalg.svd(rows, compute_uv=False)[-1] < _LEAST_HOLD * np.sqrt(len(rows)):
        doubt = "the arm was seen in too small or too plain a part, so the camera could turn or slide"
    return Calibration(spatial.invert(X_CM), residual, share, float(shift), doubt)


class _Pair:
    """One view, and the arm that it should show."""

    def __init__(self, sighting: Sighting, spacing: float) -> None:
        view = sighting.view
        self._view = view.moved(spatial.invert(view.X_WC))
        self._points = thinned(view.p_C[view.is_seen], spacing)
        self._arm = sighting.arm.take(
            np.arange(0, len(sighting.arm.points), round((spacing / _SPACING) ** 2))
        )
        self.cloud, self.tree = _prepared(self._points)
        self._nearest = KDTree(self._points)

    def visible(self, X_CM: Array) -> Patch:
        """In M: the arm's points that face the camera, are in its picture, and lie behind no others."""
        p_C, n_C = _moved(X_CM, self._arm)
        rows, columns, z = self._view.pixels_of(p_C)
        height, width = self._view.depth.shape
        is_shown = (rows > 0) & (columns > 0) & (rows < height - 1) & (columns < width - 1)
        kept = np.flatnonzero(
            is_shown & (-np.einsum("ij,ij->i", p_C, n_C) > _FACING * np.linalg.norm(p_C, axis=1))
        )
        pixels = np.unique(np.floor(p_C[kept, :2] / z[kept, None] / _PIXEL) @ [1, 1e4], return_inverse=True)[
            1
        ]
        nearest = np.full(len(kept), np.inf)
        np.minimum.at(nearest, pixels, z[kept])
        return self._arm.take(kept[z[kept] < nearest[pixels] + _BEHIND + _PIXEL * z[kept]])

    def matches(self, X_CM: Array, reach: float) -> tuple[Patch, Array, int]:
        """The visible points with a seen one so near, their distances along the normal, and of how many."""
        visible = self.visible(X_CM)
        p_C, n_C = _moved(X_CM, visible)
        distances, nearest = self._nearest.query(p_C, distance_upper_bound=reach)
        rows = np.flatnonzero(np.isfinite(distances))
        return (
            visible.take(rows),
            np.einsum("ij,ij->i", self._points[nearest[rows]] - p_C[rows], n_C[rows]),
            len(p_C),
        )


def _aligned(pairs: Sequence[_Pair], X_CM: Array, reaches: Sequence[float]) -> Array:
    """Each step adds up the views' normal equations."""
    for reach in reaches:
        H, b = 1e-6 * np.eye(6), np.zeros(6)
        for pair in pairs:
            if min(len(points := pair.visible(X_CM).points), pair.cloud.size()) >= 30:
                source = _prepared(points)[0]
                step = small_gicp.align(pair.cloud, source, pair.tree, X_CM, "GICP", reach, max_iterations=1)
                H, b = H + step.H, b + step.b
        turn, shift = np.linalg.solve(H, -b).reshape(2, 3)
        X_CM = X_CM @ spatial.pose(shift, spatial.rotation_from_rotvec(turn))
    return X_CM


def _prepared(points: Array) -> tuple[Any, Any]:
    cloud = small_gicp.PointCloud(points)
    tree = small_gicp.KdTree(cloud)
    small_gicp.estimate_covariances(cloud, tree, 10)
    return cloud, tree


def _moved(X: Array, patch: Patch) -> Patch:
    return Patch(spatial.transform_points(X, patch.points), patch.normals @ X[:3, :3].T)
