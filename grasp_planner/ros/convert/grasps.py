"""Grasps, and the object that they are for, to and from messages."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import PoseStamped

from grasp_planner import msg, spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping import Grasp, GraspCheck, HandPose
from grasp_planner.grasping.evaluation import MAX_GRASPS
from grasp_planner.ros.convert.contacts import contact_to_message
from grasp_planner.ros.convert.fingers import finger_messages
from grasp_planner.ros.convert.shapes import has_shape, placed_from_message
from grasp_planner.ros.convert.standard import pose_message, stamped_pose_message
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World

_SAME_PLACE = 0.01  # m


def object_from_message(
    message: msg.PlacedShape, world: World, frames: Frames, frame: str, role: str
) -> Obstacle:
    """A `Body` of the world, if the message gives only its name, or its name and shows it where it is."""
    if message.name and not has_shape(message):
        if (body := world.body(message.name)).is_held:
            raise InputError(f"{message.name:.80} is in the hand")
        return body
    given = placed_from_message(message, frames, frame, role)
    for body in world.obstacles:
        if body.name == message.name and _is_same_place(_bounds(body), _bounds(given)):
            return Body(body.name, given.shape, given.X_WO, body.state, body.owner)
    return given


def hand_poses(messages: Sequence[PoseStamped], X_WO: Array, frames: Frames, frame: str) -> list[HandPose]:
    if len(messages) > MAX_GRASPS:
        raise InputError(f"{len(messages):,} grasps are past the limit of {MAX_GRASPS:,}")
    X_OW = spatial.invert(X_WO)
    return [HandPose(X_OW @ frames.resolve(frame, pose, f"grasps[{i}]")) for i, pose in enumerate(messages)]


def grasp_message(grasp: Grasp, X_WO: Array, frame: str) -> msg.PlannedGrasp:
    return msg.PlannedGrasp(
        pose=stamped_pose_message(X_WO @ grasp.X_OG, frame),
        pose_in_object=pose_message(grasp.X_OG),
        width=grasp.width,
        opening=grasp.opening,
        fingers=finger_messages(grasp.fingers),
        required_force=grasp.required_force,
        robustness=grasp.robustness,
        quality=grasp.quality,
        contacts=[contact_to_message(contact) for contact in grasp.contacts],
    )


def check_message(check: GraspCheck, X_WO: Array, frame: str) -> msg.EvaluatedGrasp:
    grasp = grasp_message(check.grasp, X_WO, frame) if check.grasp else msg.PlannedGrasp()
    outcome = str(check.rejection or "holds")
    return msg.EvaluatedGrasp(feasible=check.feasible, outcome=outcome, reason=check.reason, grasp=grasp)


def _is_same_place(known: Array, given: Array) -> bool:
    """A camera may have seen only a part of the body."""
    middle = given.mean(axis=0)
    is_inside = (known[0] < middle).all() and (middle < known[1]).all()
    return bool(is_inside or np.abs(known - given).max() < _SAME_PLACE)


def _bounds(placed: Obstacle) -> Array:
    points = spatial.transform_points(placed.X_WO, placed.shape.hull_points())
    return np.array([points.min(axis=0), points.max(axis=0)])
