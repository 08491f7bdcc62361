"""The object, the obstacles and the gripper, prepared for the search.

All is in frame L, which has the object's axes and sits at the middle of its bounds.
"""

import math
from collections.abc import Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle, PointCloud, Samples, Surface
from grasp_planner.grasping.jaw import sweep
from grasp_planner.grasping.jaw.blocks import Blocks, Mask, make_blocks
from grasp_planner.grasping.jaw.pads import Patches, close_pads
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

_FINEST, _COARSEST = 0.0006, 0.002  # m between samples; small objects get the finer ones
_USUAL_SAMPLES, _MOST_SAMPLES = 5_000, 200_000
_OBSTACLE_SPACING = 0.003  # m
_MOST_OBSTACLE_SAMPLES = 3_000_000
_OPENING_STEPS = 1000  # at which the hand's boxes are worked out beforehand
_SQUEEZE = 0.001  # m by which the closed fingers' boxes may overlap the object


class Workspace:
    def __init__(
        self,
        surface: Surface,
        gripper: Gripper,
        X_WO: Array,
        obstacles: Sequence[Obstacle],
        options: PlanOptions,
    ) -> None:
        self.gripper, self.options = gripper, options
        self._hands = sweep.fold(gripper.boxes(np.linspace(0, gripper.max_opening, _OPENING_STEPS + 1)))
        self.is_cloud = isinstance(surface, PointCloud)
        self.p_OL = surface.bounds.mean(axis=0)
        self.X_WL = X_WO @ spatial.pose(self.p_OL)
        self.up = X_WO[2, :3].copy()
        self.cone_axis = spatial.as_unit(options.approach_axis, 3, "approach_axis") @ X_WO[:3, :3]
        points, normals, self.spacing = sample_object(surface)
        self.blocks = make_blocks(points - self.p_OL, normals, self.spacing)

        X_LW = spatial.invert(self.X_WL)
        boxes = [obstacle for obstacle in obstacles if isinstance(obstacle.shape, Box)]
        self._box_poses = np.array([X_LW @ box.X_WO for box in boxes]).reshape(-1, 4, 4)
        self._box_halves = np.array([box.shape.extents / 2 for box in boxes]).reshape(-1, 3)
        hand_size = np.linalg.norm(np.abs(gripper.boxes(gripper.max_opening)).max(axis=1), axis=1).max()
        reach = (
            np.linalg.norm(surface.extents) / 2 + hand_size + options.approach_distance + options.clearance
        )
        self._clutter = _sample_near(
            X_LW, [o for o in obstacles if not isinstance(o.shape, Box)], float(reach)
        )

    def room_from_object(self, frames: Array, openings: Array, margin: float, give_up: float = 0.0) -> Array:
        """As in `sweep`. The open hand comes from afar, so that it cannot start inside the object."""
        hands = self._hands_at(openings)
        return sweep.room_among_points(frames, hands, self.blocks, margin, margin, np.inf, give_up)

    def room_from_obstacles(self, frames: Array, openings: Array, widths: Array, side: float = 0.0) -> Array:
        """The same among the obstacles, for all that each hand covers as it closes."""
        if not len(self._box_poses) + len(self._clutter.points):
            return np.zeros(len(frames))
        hands = sweep.enclosing(self._hands_at(openings), self._hands_at(widths))
        ahead, travel = self.options.clearance, self.options.approach_distance
        side, unseen = side + ahead, _OBSTACLE_SPACING / 2  # a corner can dip between samples
        return np.minimum(
            sweep.room_among_boxes(frames, hands, self._box_poses, self._box_halves, side, ahead, travel),
            sweep.room_among_points(
                frames, hands, self._clutter, side + unseen, ahead + unseen, travel, -np.inf
            ),
        )

    def close(self, frames: Array, openings: Array, widths: Array) -> Patches:
        """`widths` are estimates, which say how far the pads will have advanced."""
        compliance = self.options.pad_compliance * (2 if self.is_cloud else 1)  # and the sensor's noise
        advances = self.gripper.pad_advance(widths)
        return close_pads(frames, openings, advances, self.gripper.pad_size, self.blocks, compliance)

    def only_pads_touch(self, frames: Array, widths: Array) -> Mask:
        hands = self._hands_at(widths)
        return sweep.room_among_points(frames, hands, self.blocks, -_SQUEEZE, -_SQUEEZE, -_SQUEEZE, 0.0) >= 0

    def _hands_at(self, openings: Array) -> Array:
        shares = np.minimum(openings / self.gripper.max_opening, 1)
        return self._hands[np.rint(shares * _OPENING_STEPS).astype(np.intp)]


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
