"""What the planner is told of a simulated object."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle, PointCloud, Surface
from grasp_planner.grasping.heap import VIEW_OPTIONS, plan_heap
from grasp_planner.perception import Heap, Space, View, perceive, pixels_at
from grasp_planner.perception.heap import thinned
from grasp_planner.perception.masks import is_in_box
from grasp_planner.pick_place import PickGoal
from grasp_planner.pick_place.routes.keyframes import middle_of
from grasp_planner.sim import Scene, SceneObject, Simulator
from grasp_planner.spatial import Array

Perception = Callable[[Simulator, SceneObject], PickGoal]

_SPECK_RADIUS, _SPECK_POINTS = 0.005, 4  # a point with so few others this near is noise
_GUESS_REACH = 0.015  # m from a seen point, within which a surface counts as seen
_BOX_MARGIN = 0.003  # m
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
    """No model and no pose: what the scene's cameras see, less its obstacles.

    Where there are other objects, a box round this one says which is meant, as a detector's would.
    """
    scene = simulator.scene
    frames = [simulator.depth_cloud(camera) for camera in scene.cameras]
    points = np.vstack([np.empty((0, 3)), *frames])
    for obstacle in scene.obstacles:
        local = spatial.transform_points(spatial.invert(obstacle.X_WO), points)
        low, high = obstacle.shape.bounds
        points = points[((local < low - _SURFACE_BAND) | (local > high + _SURFACE_BAND)).any(axis=1)]
    neighbours = KDTree(points).query_ball_point(points, _SPECK_RADIUS, return_length=True)
    points = points[neighbours > _SPECK_POINTS]
    box = Obstacle(item.name, item.shape, simulator.object_pose(item.name))
    is_meant = is_in_box(points, box, _BOX_MARGIN) | (len(scene.objects) == 1)
    if not is_meant.any():
        raise InputError(f"no camera sees '{item.name}'")
    views = [
        View.from_cloud(PointCloud(frame, viewpoint=simulator.camera_now(camera).X_WC[:3, 3]))
        for camera, frame in zip(scene.cameras, frames, strict=True)
        if len(frame)
    ]
    if found := _partly_seen(points[is_meant], views):
        goal = goal_in_bin(scene, item, PointCloud(found.objects[0].outline), np.eye(4))
        options = dataclasses.replace(VIEW_OPTIONS, friction=item.friction)
        proposal = plan_heap(found, simulator.robot.gripper, item.mass, options, obstacles=scene.obstacles)
        goal = dataclasses.replace(goal, proposal=proposal)
    else:
        goal = goal_in_bin(scene, item, PointCloud(points[is_meant]), np.eye(4))
    others = [] if is_meant.all() else [Obstacle("the other objects", PointCloud(thinned(points[~is_meant])))]
    return dataclasses.replace(goal, obstacles=[*goal.obstacles, *others])


def _partly_seen(points: Array, views: list[View]) -> Heap | None:
    """The best view's heap, with those points as its object, unless the others show most of its far side."""
    shown = [points[view.classify(points) == Space.OCCUPIED] for view in views]
    best = int(np.argmax([len(each) for each in shown]))
    heap = perceive(views[best], target=pixels_at(views[best], shown[best]))
    if not heap.objects or not len(guess := heap.objects[0].estimated.points):
        return None
    is_unseen = np.all([view.classify(guess) == Space.UNSEEN for view in views], axis=0)
    is_far = KDTree(points).query(guess, distance_upper_bound=_GUESS_REACH)[0] > _GUESS_REACH
    return heap if len(views) == 1 or np.mean(is_unseen & is_far) > 0.5 else None


def goal_in_bin(scene: Scene, item: SceneObject, shape: Surface, X_WO: Array) -> PickGoal:
    """To move an object to its `place`, or else to the middle of the scene's second bin, the same way up."""
    if item.X_WO_placed is None:
        if len(scene.bins) < 2:
            raise InputError("the scene needs a `place` for its object, or two bins to move it between")
        source, target = (bin_.X_WB[:3, 3] for bin_ in scene.bins[:2])
        X_WO_placed = spatial.pose(target - [*middle_of(shape.hull_points(), X_WO)[:2], source[2]]) @ X_WO
    else:
        X_WO_placed = item.X_WO_placed
    return PickGoal(
        shape=shape,
        mass=item.mass,
        friction=item.friction,
        X_WO=X_WO,
        X_WO_placed=X_WO_placed,
        allow_turn=item.X_WO_placed is None,
        insert=item.insert,
        obstacles=scene.obstacles,
    )
