"""The kinematics and the bulk of a hand with fingers, from its URDF. Everything is in the grasp frame G.

G is worked out from the posture half-way between open and closed. It lies between the thumb's tip and the
other tips, y points from the thumb to them, and +z points away from the palm.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Sphere, Surface
from grasp_planner.robot.collision.bodies import read_surface
from grasp_planner.robot.collision.kernels import body_poses
from grasp_planner.robot.kinematics import Linkage
from grasp_planner.robot.urdf.model import TreeModel
from grasp_planner.robot.urdf.tree import SINGLE_AXIS, LinkTree
from grasp_planner.spatial import Array

_MOST_ACROSS, _LARGEST = 7, 0.013  # balls along one side of a shape, and m of their radius
_MOST_BALLS = 2000
_TIP_LENGTH = 0.02  # m at the end of a fingertip's link, to which its ball is fitted
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


class Balls(NamedTuple):
    """They fill the links. The fingertips' come first, and those of radius zero are the links' corners."""

    joints: np.ndarray  # the one that carries each; 0 is the palm
    centers: Array  # in that joint's frame
    radii: Array


class FingerModel:
    """`motors` are the commanded joints, and the thumb is the first of `tips`. Raises `InputError`."""

    def __init__(self, urdf: str, motors: Sequence[str], tips: Sequence[str], middle: Array) -> None:
        self.tree = tree = LinkTree(urdf)
        moving = {name: joint for name, joint in tree.joints.items() if joint.kind in SINGLE_AXIS}
        if idle := sorted({joint.leader for joint in moving.values()} - set(motors)):
            raise InputError(f"'joints' lacks {', '.join(idle)}; every joint is commanded, or mimics one")
        for name in motors:
            if name not in moving or moving[name].leader != name or moving[name].kind != "revolute":
                raise InputError(f"'{name}' must be a revolute joint of the hand that mimics no other")
        self.lower, self.upper = (
            np.array([moving[name].limit.get(key, 0.0) for name in motors]) for key in ("lower", "upper")
        )
        self._built = built = TreeModel(tree, moving, tree.root)
        self.coupling, self.offsets = built.coupling(motors), built.offsets.astype(float)
        parents = np.array(list(built.model.parents), np.int64)
        self.is_moved_by = np.eye(len(parents), dtype=bool)
        """For each joint, itself and those above it."""
        for joint in range(1, len(parents)):
            self.is_moved_by[joint] |= self.is_moved_by[parents[joint]]
        self.balls = self._fill(tips)
        self.tip_count = len(tips)
        chains = self.is_moved_by[self.balls.joints[: len(tips)], 1:]
        if not chains.any(axis=1).all() or chains.sum(axis=0).max() > 1:
            raise InputError("each fingertip needs joints of its own between it and the palm")
        self.finger_of = np.r_[-1, np.where(chains.any(axis=0), chains.argmax(axis=0), -1)]
        """For each joint, the index of its fingertip, or -1."""
        self.finger_motors = chains @ np.abs(self.coupling) > 0
        """fingers × motors."""
        fingers = np.where(self.balls.radii > 0, self.finger_of[self.balls.joints], -1)
        fingers[parents[self.balls.joints] == 0] = -1  # knuckles stand side by side
        self.pairs = np.argwhere((fingers[:, None] >= 0) & (fingers[:, None] < fingers))
        """Of balls on different fingers."""

        X_PJ = np.array([X.homogeneous for X in built.model.jointPlacements])
        axes = np.array([np.zeros(3), *(joint.axis for joint in built.joints)])
        slides = np.array([False, *(joint.kind == "prismatic" for joint in built.joints)])
        frames = np.arange(len(parents)), np.tile(np.eye(4), (len(parents), 1, 1))
        self.linkage = Linkage(parents, X_PJ, axes, slides, *frames)
        self.X_RG = self._grasp_frame(middle, chains.argmax(axis=1) + 1)
        """In the URDF's root, which all was in until here."""
        X_GR, on_palm = spatial.invert(self.X_RG), self.balls.joints == 0
        X_PJ[parents == 0] = X_GR @ X_PJ[parents == 0]
        self.balls.centers[on_palm] = spatial.transform_points(X_GR, self.balls.centers[on_palm])
        self.is_palm = parents[self.balls.joints] == 0
        """For each ball, whether it is on the palm or a knuckle, which cannot open out of the way."""

    def joint_poses(self, posture: Array) -> Array:
        """`X_GJ`, with the palm's first."""
        X_GJ = body_poses(self.linkage, self.coupling @ posture + self.offsets, len(self.linkage.joints))
        X_GJ[:, 3] = 0, 0, 0, 1
        return X_GJ

    @property
    def tip_radius(self) -> float:
        return float(self.balls.radii[: self.tip_count].mean())

    def centers(self, posture: Array) -> Array:
        """Of the balls."""
        X_GJ = self.joint_poses(posture)[self.balls.joints]
        return np.einsum("bij,bj->bi", X_GJ[:, :3, :3], self.balls.centers) + X_GJ[:, :3, 3]

    def width(self, posture: Array) -> float:
        """m along y, from the thumb's tip to the mean of the others."""
        y, radii = self.centers(posture)[: self.tip_count, 1], self.balls.radii[: self.tip_count]
        return max(float(np.mean(y[1:] - radii[1:]) - y[0] - radii[0]), 0.0)

    def boxes(self, posture: Array) -> Array:
        """One round each rigid part, (n, 2, 3)."""
        centers, radii, joints = self.centers(posture), self.balls.radii[:, None], self.balls.joints
        low, high = centers - radii, centers + radii
        return np.array(
            [[low[joints == j].min(axis=0), high[joints == j].max(axis=0)] for j in np.unique(joints)]
        )

    def jacobian(self, posture: Array, joints: np.ndarray, points: Array) -> Array:
        """motors × points × 6: the twist, at each point, of the part that its one of `joints` carries."""
        X_GJ = self.joint_poses(posture)[1:]
        axes = np.einsum("jik,jk->ji", X_GJ[:, :3, :3], self.linkage.axes[1:])[:, None]
        turning = np.concatenate(
            np.broadcast_arrays(np.cross(axes, points - X_GJ[:, None, :3, 3]), axes), axis=2
        )
        twists = np.where(
            self.linkage.slides[1:, None, None], np.pad(axes, ((0, 0), (0, 0), (0, 3))), turning
        )
        return np.einsum("jm,pj,jpi->mpi", self.coupling, self.is_moved_by[joints, 1:], twists)

    def palm_gap(self, p_GQ: Array) -> float:
        """m from the palm to the nearest of some points. A corner could pass between the balls."""
        gaps = [np.inf]
        for (low, high), X_RS in self.palm:
            p_SQ = spatial.transform_points(spatial.invert(X_RS) @ self.X_RG, p_GQ)
            gaps.append(np.maximum(low - p_SQ, p_SQ - high).max(axis=1).min())
        return float(min(gaps))

    def touching_fingers(self, posture: Array, within: float) -> np.ndarray:
        """For each finger, whether it is nearer than `within`, in m, to another."""
        centers, (a, b) = self.centers(posture), self.pairs.T
        gaps = np.linalg.norm(centers[a] - centers[b], axis=1) - self.balls.radii[a] - self.balls.radii[b]
        return np.isin(
            np.arange(self.tip_count), self.finger_of[self.balls.joints[self.pairs[gaps < within]]]
        )

    def _grasp_frame(self, middle: Array, knuckles: np.ndarray) -> Array:
        tips, bases = self.centers(middle)[: self.tip_count], self.joint_poses(middle)[knuckles, :3, 3]
        origin, y = (tips[0] + tips[1:].mean(axis=0)) / 2, tips[1:].mean(axis=0) - tips[0]
        x = np.cross(y, origin - (bases[0] + bases[1:].mean(axis=0)) / 2)
        if np.linalg.norm(x) < 1e-5:
            raise InputError("between the open and closed postures, the thumb must face the other fingers")
        axes = np.column_stack([x, y, np.cross(x, y)])
        return spatial.pose(origin, axes / np.linalg.norm(axes, axis=0))

    def _fill(self, tips: Sequence[str]) -> Balls:
        shapes: dict[str, list[tuple[Surface, Array]]] = {}
        for name, link in self.tree.links.items():
            found = (read_surface(element, ()) for element in link.findall("collision"))
            shapes[name] = [(shape, self._built.mounts[name][1] @ X_LS) for shape, X_LS in found]
        self.palm = [
            (shape.bounds, X_RS)
            for name, parts in shapes.items()
            for shape, X_RS in parts
            if not self._built.mounts[name][0]
        ]
        """The bounds of each of its shapes, and that shape's pose in the URDF's root."""
        rows = []
        for tip in tips:
            if tip not in shapes:
                raise unknown_name("fingertip link", tip, shapes)
            if not shapes[tip]:
                raise InputError(f"the fingertip '{tip}' has no <collision> shape")
            rows.append([self._built.mounts[tip][0], *_tip_ball(shapes[tip])])
        ends = np.array(rows)
        for name, parts in shapes.items():
            joint = self._built.mounts[name][0]
            own = ends[ends[:, 0] == joint]
            for ball in (ball for shape, X_JS in parts for ball in _balls_in(shape, X_JS)):
                # What the fingertip's ball stands for must be free to touch.
                if not (np.linalg.norm(own[:, 1:4] - ball[:3], axis=1) < own[:, 4] + ball[3] / 2).any():
                    rows.append([joint, *ball])
        if len(rows) > _MOST_BALLS:
            raise InputError("the hand has too many <collision> shapes; give each link a few")
        table = np.array(rows)
        return Balls(table[:, 0].astype(np.int64), table[:, 1:4].copy(), table[:, 4].copy())


def _tip_ball(parts: Sequence[tuple[Surface, Array]]) -> Array:
    """Its centre and radius: a sphere's own, or else those of the end that is farthest from the joint."""
    if spheres := [np.r_[X_JS[:3, 3], shape.radius] for shape, X_JS in parts if isinstance(shape, Sphere)]:
        return max(spheres, key=lambda ball: float(np.linalg.norm(ball[:3])))
    points = np.vstack([spatial.transform_points(X_JS, shape.sample(0.001).points) for shape, X_JS in parts])
    along = points.mean(axis=0) / np.linalg.norm(points.mean(axis=0))
    end = points[points @ along > (points @ along).max() - _TIP_LENGTH]
    across = np.linalg.eigh(np.cov((end - np.outer(end @ along, along)).T))[1][:, 1:]
    low, high = (end @ across).min(axis=0), (end @ across).max(axis=0)
    radius = (high - low).min() / 2
    return np.r_[across @ (low + high) / 2 + along * ((end @ along).max() - radius), radius]


def _balls_in(shape: Surface, X_JS: Array) -> Array:
    """Rows of centre and radius: a grid on the shape's bounding box, and the shape's outermost points."""
    if isinstance(shape, Sphere):
        return np.r_[X_JS[:3, 3], shape.radius][None]
    radius = np.clip(shape.extents.min() / 2, 1e-4, _LARGEST)
    counts = np.minimum(np.ceil((shape.extents - 2 * radius) / (1.2 * radius) - 0.05) + 1, _MOST_ACROSS)
    low, high = shape.bounds + np.array([[radius], [-radius]])
    lines = (np.linspace(a, b, int(n)) for a, b, n in zip(low, high, counts, strict=True))
    grid, hull = np.array(list(itertools.product(*lines))), shape.hull_points()
    grid = grid[(np.isclose(grid, low) | np.isclose(grid, high)).any(axis=1)]
    corners = hull[np.unique((hull / np.maximum(shape.extents, 1e-9) @ _CORNERS.T).argmax(axis=0))]
    radii = np.repeat([radius, 0.0], [len(grid), len(corners)])
    return np.column_stack([spatial.transform_points(X_JS, np.vstack([grid, corners])), radii])
