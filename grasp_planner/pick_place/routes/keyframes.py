"""Poses of the grasp frame on the way, each with the phase that moves to it."""

import numpy as np

from grasp_planner import spatial
from grasp_planner.spatial import Array

Keyframes = list[tuple[str, Array]]

UP = np.array([0.0, 0.0, 1.0])
_LOW = 0.03  # m below its target, from which the tool first rises


def moved(X_WG: Array, vector: Array) -> Array:
    return spatial.pose(vector) @ X_WG


def line_to(X_WA: Array, phase: str, X_WB: Array) -> Keyframes:
    """Straight there; but from well below, up first."""
    climb = X_WB[2, 3] - X_WA[2, 3]
    rise = [("rise", moved(X_WA, climb * UP))] if climb > _LOW else []
    return [*rise, (phase, X_WB)]


def arch_to(X_WA: Array, phase: str, X_WB: Array, rise: float, crown: float, pivot: Array) -> Keyframes:
    """Round the base, `rise` m above the higher end, and `crown` m higher still in the middle."""
    height = max(X_WA[2, 3], X_WB[2, 3]) + rise
    X_WC, X_WD = (moved(X, (height - X[2, 3]) * UP) for X in (X_WA, X_WB))
    up = [("rise", X_WC)] if height - X_WA[2, 3] > _LOW else []
    over = [("clearance", X_WD)] if rise else []
    return [*up, ("clearance", moved(_midway_round(pivot, X_WC, X_WD), crown * UP)), *over, (phase, X_WB)]


def turned_poses(hull: Array, X_WO_before: Array, X_WO: Array, pivot: Array) -> list[Array]:
    """An object's pose; and then turned about its middle as the arm's base turns, and by quarter turns."""
    before, after = middle_of(hull, X_WO_before), middle_of(hull, X_WO)
    return [
        spatial.pose(after, spatial.rotation_from_rpy([0, 0, turn])) @ spatial.pose(-after) @ X_WO
        for turn in (0, turn_between(before, after, pivot), np.pi / 2, -np.pi / 2, np.pi)
    ]


def middle_of(p_OQ: Array, X_WO: Array) -> Array:
    """The centre of the upright box round some points."""
    p_WQ = spatial.transform_points(X_WO, p_OQ)
    return (p_WQ.min(axis=0) + p_WQ.max(axis=0)) / 2


def tilt_between(X_WA: Array, X_WB: Array) -> float:
    """The angle between an object's ways down at two poses."""
    return float(np.arccos(np.clip(X_WA[2, :3] @ X_WB[2, :3], -1, 1)))


def turn_between(a: Array, b: Array, pivot: Array) -> float:
    """About the vertical through `Arm.pivot`."""
    a, b = a[:2] - pivot, b[:2] - pivot
    return float(np.arctan2(a[0] * b[1] - a[1] * b[0], a[:2] @ b[:2]))


def _midway_round(pivot: Array, X_WA: Array, X_WB: Array) -> Array:
    """Half-way in bearing, radius and rotation, and as high as the higher. A chord could cut the arm."""
    a, b = X_WA[:3, 3] - [*pivot, 0], X_WB[:3, 3] - [*pivot, 0]
    bearing = np.arctan2(a[1], a[0]) + turn_between(a, b, 0 * pivot) / 2
    radius = (np.hypot(*a[:2]) + np.hypot(*b[:2])) / 2
    half_turn = spatial.rotation_from_rotvec(spatial.pose_error(X_WA, X_WB)[3:] / 2)
    position = [*pivot + radius * np.array([np.cos(bearing), np.sin(bearing)]), max(a[2], b[2])]
    return spatial.pose(position, half_turn @ X_WA[:3, :3])
