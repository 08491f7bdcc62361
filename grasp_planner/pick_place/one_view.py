"""A pick whose object is one camera's cloud, with the camera at the origin of the object's frame."""

import dataclasses
from typing import TypeVar

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import PointCloud
from grasp_planner.grasping import PlanOptions
from grasp_planner.grasping.heap import plan_heap
from grasp_planner.grasping.mass import assume_mass
from grasp_planner.perception import View
from grasp_planner.perception.scene_split import one_object
from grasp_planner.perception.view import NotOneViewError
from grasp_planner.pick_place.goal import Pick
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.world import World

PickT = TypeVar("PickT", bound=Pick)
_ALONG_APPROACH = 0.15  # rad: the cone of grasps about an approach that the goal gives


def minding_the_far_side(goal: PickT, planner: PickPlanner, world: World) -> PickT:
    """With grasps that keep out of what is likely behind the cloud. Any other goal is returned as it is."""
    if (
        not isinstance(goal.shape, PointCloud)
        or goal.grasps
        or goal.body
        or np.allclose(goal.X_WO, np.eye(4))
    ):
        return goal
    try:
        heap = one_object(View.from_cloud(goal.shape, goal.X_WO))
    except NotOneViewError:
        return goal
    if not heap.objects:
        return goal
    if goal.center_of_mass is not None:
        heap = heap.with_center_of_mass(0, spatial.transform_points(goal.X_WO, goal.p_OM))
    direction, (shape, p_OM) = goal.approach.direction, heap.objects[0].in_frame(spatial.invert(goal.X_WO))
    options = PlanOptions(
        seed=planner.options.seed,
        friction=goal.friction,
        max_force=planner.max_force(goal),
        approach_axis=(0.0, 0.0, -1.0) if direction is None else tuple(direction),
        approach_angle=planner.options.approach_angle if direction is None else _ALONG_APPROACH,
    )
    mass = assume_mass(shape) if goal.mass_is_assumed else goal.mass
    found = plan_heap(heap, planner.gripper, mass, options, obstacles=[*world.obstacles, *goal.obstacles])
    return dataclasses.replace(
        goal, mass=mass, center_of_mass=p_OM, proposal=found.moved(spatial.invert(goal.X_WO))
    )
