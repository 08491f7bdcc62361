"""Which pixels of a view show a box, some points, a known body or the robot."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.perception.view import Mask, View
from grasp_planner.spatial import Array

_AXES = np.array([v for v in itertools.product((-1, 0, 1), repeat=3) if any(v)], float)
_AXES /= np.linalg.norm(_AXES, axis=1, keepdims=True)
_KNOWN_MARGIN = 0.007  # m: the error of a calibrated view
_LEVEL = np.cos(np.radians(1))
_ROBOT_MARGIN = 0.02  # m; a link is also larger than its collision shape, and its stamp is not exact
_HELD_MARGIN = 0.03  # m; its shape is an estimate, and it shifts as the hand closes


def pixels_in(view: View, box: Obstacle) -> Mask:
    """Those whose points lie in a box. Raises `InputError` for another shape."""
    if not isinstance(box.shape, Box):
        raise InputError("region: must be a box")
    return is_in_box(view.points.reshape(-1, 3), box).reshape(view.depth.shape)


def pixels_at(view: View, p_W: Array) -> Mask:
    """Those that show n×3 points, such as the ones under a detector's mask."""
    marked = np.zeros_like(view.is_seen)
    marked[view.pixels_of(p_W)[:2]] = True
    return marked & view.is_seen


def is_in_box(p_W: Array, box: Obstacle, margin: float = 0.0) -> Mask:
    """The box is the bounds of the obstacle's shape."""
    x, y, z = np.abs((p_W - box.X_WO[:3, 3]) @ box.X_WO[:3, :3] - box.shape.bounds.mean(axis=0)).T
    half = box.shape.extents / 2 + margin
    return (x <= half[0]) & (y <= half[1]) & (z <= half[2])


def is_on_bodies(p_W: Array, bodies: Iterable[Obstacle]) -> Mask:
    is_on = np.zeros(len(p_W), bool)
    for body in bodies:
        rows = np.flatnonzero(is_in_box(p_W, body, _KNOWN_MARGIN))
        if len(rows) and not isinstance(body.shape, Box):
            p_O = spatial.transform_points(spatial.invert(body.X_WO), p_W[rows])
            within = np.array([p_O.min(axis=0) - _KNOWN_MARGIN, p_O.max(axis=0) + _KNOWN_MARGIN])
            surface = KDTree(body.shape.obstacle_points(_KNOWN_MARGIN / 2, within))
            rows = rows[np.isfinite(surface.query(p_O, distance_upper_bound=_KNOWN_MARGIN)[0])]
        is_on[rows] = True
    return is_on


class RobotFilter:
    """Takes a robot, and what it holds, out of views. Raises `InputError` for a URDF that cannot be read."""

    def __init__(self, urdf: str, package_dirs: Sequence[str | Path] = ()) -> None:
        from grasp_planner.robot.collision.bodies import read_collision  # it is slow to load
        from grasp_planner.robot.urdf.text import parse_urdf

        self._corners: dict[str, list[Array]] = {}
        for link in parse_urdf(urdf).findall("link"):
            for element in link.findall("collision"):
                geometry, X_LS = read_collision(element, package_dirs)
                pieces = geometry.pieces
                p_S = pieces.points if len(pieces.points) else np.sign(_AXES) * pieces.halves[0]
                self._corners.setdefault(link.get("name", ""), []).append(spatial.transform_points(X_LS, p_S))

    def apply(self, view: View, pose_of: Callable[[str], Array], held: Obstacle | None = None) -> View:
        """`pose_of(link)` and `held` are in the view's world, at its time. What they hid is then unseen."""
        is_robot = np.zeros_like(view.is_seen)
        for link, shapes in self._corners.items():
            X_WL = pose_of(link)
            for p_L in shapes:
                _mark(is_robot, view, X_WL, p_L, _ROBOT_MARGIN)
        if held:
            _mark(is_robot, view, held.X_WO, held.shape.hull_points(), _HELD_MARGIN)
        return view.without(ndimage.maximum_filter(is_robot, 3)) if is_robot.any() else view


def _mark(marked: Mask, view: View, X_WL: Array, p_L: Array, margin: float) -> None:
    """The pixels within `margin` of a polytope of 26 faces round the points."""
    corners = np.array(list(itertools.product(*zip(p_L.min(0) - margin, p_L.max(0) + margin, strict=True))))
    rows, columns, depths = view.pixels_of(spatial.transform_points(X_WL, corners))
    if depths.max() <= 0:
        return
    window = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    window = window if depths.min() > 0 else np.s_[:, :]
    near = view.depth[window] < depths.max()
    local = (view.points[window][near] - X_WL[:3, 3]) @ X_WL[:3, :3]
    marked[window][near] |= (local @ _AXES.T <= (p_L @ _AXES.T).max(axis=0) + margin).all(axis=1)


def is_over_floor(p_W: Array, known: Sequence[Obstacle]) -> bool:
    """Whether the point lies in plan within a known bin, whose floor is the box `NAME/floor`."""
    floors = (body for body in known if body.name.endswith("/floor") and isinstance(body.shape, Box))
    return any(is_in_box(np.array([[*p_W[:2], body.X_WO[2, 3]]]), body)[0] for body in floors)


def known_floor(p_W: Array, known: Sequence[Obstacle]) -> Array | None:
    """The plane (n, d) of the highest level box that lies under most of the points, if there is one."""
    middle, tops = np.median(p_W, axis=0), []
    for body in known:
        if isinstance(body.shape, Box) and np.abs(body.X_WO[2, :3]).max() > _LEVEL:
            top = body.X_WO[2, 3] + np.abs(body.X_WO[2, :3]) @ body.shape.extents / 2
            if top < middle[2] and is_in_box(np.array([[*middle[:2], body.X_WO[2, 3]]]), body)[0]:
                tops.append(top)
    return np.array([0, 0, 1, -max(tops)]) if tops else None
