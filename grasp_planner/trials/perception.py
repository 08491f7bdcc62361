"""What the planner is told of a simulated object."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle, PointCloud, Surface
from grasp_planner.pick_place import PickGoal
from grasp_planner.pick_place.keyframes import middle_of
from grasp_planner.sim import Scene, SceneObject, Simulator
from grasp_planner.spatial import Array

Perception = Callable[[Simulator, SceneObject], PickGoal]

_SPECK_RADIUS, _SPECK_POINTS = 0.005, 4  # a point with so few others this near is noise
_SURFACE_BAND = 0.0015  # m round a known obstacle, within which a depth point is taken to be on it


def exact_model(simulator: Simulator, item: SceneObject) -> PickGoal:
    """The true shapes and poses, of the other objects too."""
    scene = simulator.scene
    goal = goal_in_bin(scene, item, item.shape, simulator.object_pose(item.name))
    others = [
        Obstacle(o.name, o.shape, simulator.object_pose(o.name)) for o in scene.objects if o.name != item.name
    ]
    return dataclasses.replace(goal, obstacles=[*goal.obstacles, *others])


def depth_views(simulator: Simulator, item: SceneObject) -> PickGoal:
    """No model and no pose: what the scene's cameras see, less its obstacles. The object must be alone."""
    scene = simulator.scene
    points = np.vstack([simulator.depth_cloud(camera) for camera in scene.cameras])
    for obstacle in scene.obstacles:
        local = spatial.transform_points(spatial.invert(obstacle.X_WO), points)
        low, high = obstacle.shape.bounds
        points = points[((local < low - _SURFACE_BAND) | (local > high + _SURFACE_BAND)).any(axis=1)]
    neighbours = KDTree(points).query_ball_point(points, _SPECK_RADIUS, return_length=True)
    return goal_in_bin(scene, item, PointCloud(points[neighbours > _SPECK_POINTS]), np.eye(4))


def goal_in_bin(scene: Scene, item: SceneObject, shape: Surface, X_WO: Array) -> PickGoal:
    """To move an object from the scene's first bin to the middle of its second, the same way up."""
    if len(scene.bins) < 2:
        raise InputError("the scene needs two bins: one to pick from, and one to place in")
    source, target = (bin_.X_WB[:3, 3] for bin_ in scene.bins[:2])
    shift = target - [*middle_of(shape.hull_points(), X_WO)[:2], source[2]]
    return PickGoal(
        shape=shape,
        mass=item.mass,
        friction=item.friction,
        X_WO=X_WO,
        X_WO_placed=spatial.pose(shift) @ X_WO,
        allow_turn=True,
        obstacles=scene.obstacles,
    )
