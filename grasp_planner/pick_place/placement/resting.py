"""How an object can rest on a level surface, and whether it stays on an uneven one."""

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.convexity import convex_hull
from grasp_planner.geometry.footprint import outline
from grasp_planner.mechanics import Contact, required_force
from grasp_planner.pick_place.routes.keyframes import UP
from grasp_planner.spatial import Array

_FLAT = 0.0008  # m within which points of a hull bear on the surface together
_STEADY = 0.1  # the tangent of the least tilt that topples a stable pose
_SAME_FACE = np.cos(np.radians(15))
_NUDGES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) * 0.15  # of its weight, sideways


def resting_rotation(hull_points: Array, p_OM: Array, R_WO: Array) -> Array:
    """The nearest rotation at which a face of the hull lies flat, with the centre of mass above it."""
    faces = _faces_under(hull_points, p_OM)
    return laid_on(faces[np.argmax(faces[:, :3] @ -R_WO[2]), :3], R_WO) if len(faces) else R_WO


def stable_downs(hull_points: Array, p_OM: Array) -> list[Array]:
    """For each pose that a small knock does not topple, its down in the object's axes. Steadiest first."""
    found = []
    for face in _faces_under(hull_points, p_OM):
        axes = np.linalg.svd(face[None, :3])[2][1:].T
        feet = (hull_points[hull_points @ face[:3] + face[3] > -_FLAT] - p_OM) @ axes
        found.append((outline(feet).depth_of(np.zeros(2)) / -(face @ [*p_OM, 1]), face[:3]))
    downs: list[Array] = []
    for steadiness, down in sorted(found, key=lambda each: -each[0]):
        if steadiness > _STEADY and all(down @ other < _SAME_FACE for other in downs):
            downs.append(down)
    return downs


def laid_on(down: Array, R_WO: Array) -> Array:
    """The least turn of `R_WO` that points the object's axis `down` down."""
    axis, cosine = np.cross(R_WO @ down, -UP), -R_WO[2] @ down
    sine = np.linalg.norm(axis)
    axis = axis / sine if sine > 1e-9 else np.array([1.0, 0, 0])
    return spatial.rotation_from_rotvec(axis * np.arctan2(sine, cosine)) @ R_WO


def stays_on(supports: Array, p_M: Array, friction: float) -> bool:
    """Whether level supports at those x and y, at height zero, hold an object under a nudge from any side."""
    contacts = [Contact([*corner, 0], UP, "frictional", friction) for corner in outline(supports).corners]
    return bool(np.isfinite(required_force(contacts, [[*nudge, -1, 0, 0, 0] for nudge in _NUDGES], p_M)))


def _faces_under(hull_points: Array, p_OM: Array) -> Array:
    """The hull's planes on which the foot of the centre of mass lies."""
    planes = np.unique(convex_hull(hull_points).equations.round(9), axis=0)
    feet = p_OM - planes[:, :3] * (planes @ [*p_OM, 1])[:, None]
    return planes[[(planes[:, :3] @ foot + planes[:, 3]).max() < 1e-7 for foot in feet]]
