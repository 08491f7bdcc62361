"""The object, its weight, the obstacles and the hand's bulk, prepared for the search.

All is in frame L, which has the object's axes and sits at the middle of its bounds.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Cylinder, Mesh, Obstacle, PointCloud, Samples, Sphere, Surface
from grasp_planner.grasping.clearance import sweep
from grasp_planner.grasping.clearance.blocks import Blocks, Mask, make_blocks
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.mechanics import Load
from grasp_planner.robot.hands import Hand
from grasp_planner.spatial import Array

_FINEST, _COARSEST = 0.0006, 0.002  # m between samples; small objects get the finer ones
_USUAL_SAMPLES, _MOST_SAMPLES = 5_000, 200_000
_OBSTACLE_SPACING = 0.003  # m
_MOST_OBSTACLE_SAMPLES = 3_000_000
_GIVE = 0.005  # m by which an arm yields along its approach, and still grips
_GLANCING = 0.45  # the cosine of a face that a finger slides down: friction is about 0.6 there and beneath
_SHEET = 0.008  # m: a thinner cloud is one face and its noise
_BURIAL_SAMPLES = 5
_OPENING_STEPS = 1000  # at which the hand's boxes are worked out beforehand


class GraspSpace:
    def __init__(
        self,
        surface: Surface,
        hand: Hand,
        mass: float,
        X_WO: Array,
        obstacles: Sequence[Obstacle],
        options: PlanOptions,
        center_of_mass: ArrayLike | None = None,
    ) -> None:
        self.hand, self.options = hand, options
        self.friction = options.friction_of(hand)
        self.is_cloud = isinstance(surface, PointCloud)
        self.p_OL, self.size = surface.bounds.mean(axis=0), float(surface.extents.max())
        self.X_WL = X_WO @ spatial.pose(self.p_OL)
        self.up = X_WO[2, :3].copy()
        self.cone_axis = spatial.as_unit(options.approach_axis, 3, "approach_axis") @ X_WO[:3, :3]
        self.has_narrow_cone = options.approach_angle < np.pi / 2
        center = surface.center_of_mass if center_of_mass is None else center_of_mass
        p_OM = spatial.as_array(center, (3,), "center_of_mass")
        self.load = Load(mass, np.round(p_OM - self.p_OL, 7), X_WO[:3, :3])
        points, normals, self.spacing = sample_object(surface)
        if isinstance(surface, PointCloud):
            normals = _facing_out(surface, points, normals, -self.cone_axis)
        self.blocks = make_blocks(points - self.p_OL, normals, self.spacing)
        self.tree = KDTree(self.blocks.points, balanced_tree=False)

        X_LW = spatial.invert(self.X_WL)
        boxes = [obstacle for obstacle in obstacles if isinstance(obstacle.shape, Box)]
        self.box_poses = np.array([X_LW @ box.X_WO for box in boxes]).reshape(-1, 4, 4)
        self.box_halves = np.array([box.shape.extents / 2 for box in boxes]).reshape(-1, 3)
        self.is_buried = any(_buries(X_LW @ o.X_WO, o.shape, self.blocks.points) for o in obstacles)
        self.faces = (
            surface.as_given[0][surface.as_given[1]] - self.p_OL if isinstance(surface, Mesh) else None
        )
        self.thickness = float(np.ptp(surface.hull_points() @ self.up))
        hand_size = np.linalg.norm(np.abs(hand.boxes(hand.max_opening)).max(axis=1), axis=1).max()
        reach = (
            np.linalg.norm(surface.extents) / 2 + hand_size + options.approach_distance + options.clearance
        )
        self.clutter = _sample_near(
            X_LW, [o for o in obstacles if not isinstance(o.shape, Box)], float(reach)
        )

    @cached_property
    def hands(self) -> Array:
        """The boxes of a jaw or a cup at each step of its opening, as `sweep` takes them."""
        return sweep.fold(self.hand.boxes(np.linspace(0, self.hand.max_opening, _OPENING_STEPS + 1)))

    def room_from_object(self, frames: Array, openings: Array, margin: float, give_up: float = 0.0) -> Array:
        """As in `sweep`. The open hand comes from afar, so that it cannot start inside the object."""
        hands = self.hands_at(openings)
        return sweep.room_among_points(frames, hands, self.blocks, margin, margin, np.inf, give_up)

    def is_unblocked(self, frames: Array, hands: Array) -> Mask:
        """Whether those boxes get there, though they may push the object aside or press on it a little."""
        return sweep.room_among_points(frames, hands, self.blocks, 0.0, -_GIVE, np.inf, 0.0, _GLANCING) >= 0

    def room_from_obstacles(self, frames: Array, openings: Array, widths: Array, side: float = 0.0) -> Array:
        """The same among the obstacles, for all that each hand covers as it closes."""
        if self.is_buried:
            return np.full(len(frames), -np.inf)
        if not len(self.box_poses) + len(self.clutter.points):
            return np.zeros(len(frames))
        hands = sweep.enclosing(self.hands_at(openings), self.hands_at(widths))
        ahead, travel = self.options.clearance, self.options.approach_distance
        side, unseen = side + ahead, _OBSTACLE_SPACING / 2  # a corner can dip between samples
        return np.minimum(
            sweep.room_among_boxes(frames, hands, self.box_poses, self.box_halves, side, ahead, travel),
            sweep.room_among_points(
                frames, hands, self.clutter, side + unseen, ahead + unseen, travel, -np.inf
            ),
        )

    def coarseness(self, size: float) -> list[str]:
        """A warning, if the samples are too far apart for a contact of that size, in m."""
        words = f"the surface is known only every {self.spacing * 1000:.0f} mm, so the grasps are rough"
        return [words] if self.spacing > size / 3 else []

    def hands_at(self, openings: Array) -> Array:
        """The hand's boxes at each opening, as `sweep` takes them."""
        fractions = np.minimum(openings / self.hand.max_opening, 1)
        return self.hands[np.rint(fractions * _OPENING_STEPS).astype(np.intp)]


def _buries(X_LS: Array, solid: Surface, points: Array) -> bool:
    """Whether the object is inside a solid, of which only the surface is sampled."""
    some = spatial.transform_points(spatial.invert(X_LS), points[:: len(points) // _BURIAL_SAMPLES + 1])
    if isinstance(solid, Mesh):
        return bool(len(some)) and all(map(solid.encloses, some))
    if not isinstance(solid, Sphere | Cylinder) or not len(some):
        return False
    radii = np.linalg.norm(some if isinstance(solid, Sphere) else some[:, :2], axis=1)
    return bool((radii < solid.radius).all() and (np.abs(some) < solid.extents / 2).all())


def _facing_out(cloud: PointCloud, points: Array, normals: Array, toward: Array) -> Array:
    """Toward the camera. With none, away from the middle; or `toward`, on a sheet that has no middle."""
    if cloud.viewpoint is not None:
        heights = np.einsum("ij,ij->i", normals, cloud.viewpoint - points)
    else:
        arms = points - cloud.center_of_mass
        heights = np.einsum("ij,ij->i", normals, arms)
        is_sheet = np.ptp(points @ np.linalg.eigh(arms.T @ arms)[1][:, 0]) < _SHEET if len(points) else False
        heights = normals @ toward if is_sheet else heights
    return np.where(heights[:, None] < 0, -normals, normals)


def sample_object(surface: Surface) -> Samples:
    area = float(2 * surface.extents @ np.roll(surface.extents, 1))  # of its bounds
    spacing = min(max(math.sqrt(area / _USUAL_SAMPLES), _FINEST), _COARSEST)
    if isinstance(surface, PointCloud):
        spacing = _COARSEST  # larger cubes average more of the noise away
    return surface.sample(round(max(spacing, math.sqrt(area / _MOST_SAMPLES)), 4))


def _sample_near(X_LW: Array, obstacles: Sequence[Obstacle], reach: float) -> Blocks:
    """The obstacles' surfaces within `reach` of L's origin."""
    found, count = [np.empty((0, 3))], 0
    for obstacle in obstacles:
        X_LB = X_LW @ obstacle.X_WO
        within = spatial.invert(X_LB)[:3, 3] + np.array([[-reach], [reach]])
        points = spatial.transform_points(X_LB, obstacle.shape.obstacle_points(_OBSTACLE_SPACING, within))
        if (count := count + len(points)) > _MOST_OBSTACLE_SAMPLES:
            area = _MOST_OBSTACLE_SAMPLES * _OBSTACLE_SPACING**2
            raise InputError(
                f"obstacles near the object are past the limit of {area:.0f} m² of surface; use boxes"
            )
        found.append(points[np.linalg.norm(points, axis=1) <= reach])
    points = np.vstack(found)
    return make_blocks(points, np.zeros_like(points), 2 * _OBSTACLE_SPACING)
