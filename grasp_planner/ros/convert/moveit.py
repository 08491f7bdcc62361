"""moveit_msgs' collision objects and grasps. Import it only where `HAS_MOVEIT`."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import Pose, Vector3, Vector3Stamped
from moveit_msgs import msg
from shape_msgs.msg import Plane, SolidPrimitive
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Surface
from grasp_planner.geometry.formats.octomap import octomap_mesh
from grasp_planner.grasping import Grasp
from grasp_planner.robot.hands import Gripper, Hand
from grasp_planner.ros.convert.shapes import mesh_from_message, primitive_from_message
from grasp_planner.ros.convert.standard import pose_from_message, stamped_pose_message
from grasp_planner.spatial import Array
from grasp_planner.world.moveit_scene import THINNEST, plane_slab
from grasp_planner.world.world import MAX_OBSTACLES

_SAFETY_FACTOR = 2.0  # on the force that holds the object still, since MoveIt will accelerate it


class MoveItObject(NamedTuple):
    """Shapes S in an object O, which stands in a frame F."""

    frame: str
    X_FO: Array
    parts: tuple[tuple[Surface, Array], ...]  # each with its X_OS
    subframes: Mapping[str, Array] = {}  # in O
    link: str = ""  # that it is attached to
    touch_links: tuple[str, ...] = ()


def object_from_message(message: msg.CollisionObject) -> MoveItObject:
    """A cone or a prism becomes the cylinder or the box round it."""
    kinds = (
        (message.primitives, message.primitive_poses, _primitive),
        (message.meshes, message.mesh_poses, lambda mesh: (mesh_from_message(mesh), np.eye(4))),
        (message.planes, message.plane_poses, _slab),
    )
    if (count := sum(len(shapes) for shapes, _, _ in kinds)) > MAX_OBSTACLES:
        raise InputError(f"{count:,} shapes are past the limit of {MAX_OBSTACLES:,}")
    X_FO, parts = _pose(message.pose), []
    for shapes, poses, convert in kinds:
        if len(poses) > len(shapes):
            raise InputError("it has more poses than shapes")
        for shape, pose in itertools.zip_longest(shapes, poses, fillvalue=Pose()):
            surface, X_PS = convert(shape)
            X_OP = _pose(pose)
            if count == 1 and np.array_equal(X_FO, np.eye(4)):  # MoveIt's rule, on which a later MOVE depends
                X_FO, X_OP = X_OP, X_FO
            parts.append((surface, X_OP @ X_PS))
    subframes = dict(zip(message.subframe_names, map(_pose, message.subframe_poses), strict=False))
    return MoveItObject(message.header.frame_id, X_FO, tuple(parts), subframes)


def moved_object(old: MoveItObject, message: msg.CollisionObject) -> MoveItObject:
    """After a `MOVE`, which may give the shapes new poses in the object too."""
    poses = [*message.primitive_poses, *message.mesh_poses, *message.plane_poses]
    if poses and len(poses) != len(old.parts):
        raise InputError(f"it has {len(old.parts)} shapes, and the move has poses for {len(poses)}")
    parts = tuple((shape, _pose(pose)) for (shape, _), pose in zip(old.parts, poses, strict=False))
    return old._replace(frame=message.header.frame_id, X_FO=_pose(message.pose), parts=parts or old.parts)


def octomap_object(message: Any) -> MoveItObject | None:
    """Of an `OctomapWithPose`. None if nothing in it is occupied."""
    tree = message.octomap
    mesh = octomap_mesh(tree.data.tobytes(), tree.binary, tree.resolution) if len(tree.data) else None
    frame = message.header.frame_id or tree.header.frame_id
    return MoveItObject(frame, _pose(message.origin), ((mesh, np.eye(4)),)) if mesh else None


def grasp_message(
    name: str, grasp: Grasp, hand: Hand, X_WG: Array, X_LG: Array, frame: str, distance: float
) -> msg.Grasp:
    """Its pose is that of the link L that carries the hand. It approaches and lifts by `distance`, in m."""

    def along(direction: Array) -> msg.GripperTranslation:
        vector = Vector3(**dict(zip("xyz", direction.tolist(), strict=True)))
        stamped = Vector3Stamped(header=Header(frame_id=frame), vector=vector)
        return msg.GripperTranslation(direction=stamped, desired_distance=distance, min_distance=distance / 2)

    force = min(max(_SAFETY_FACTOR * grasp.required_force, hand.min_force), hand.max_force)
    effort = [hand.effort(force)] if isinstance(hand, Gripper) else []
    return msg.Grasp(
        id=name,
        grasp_pose=stamped_pose_message(X_WG @ spatial.invert(X_LG), frame),
        grasp_quality=grasp.quality,
        pre_grasp_posture=_posture(hand.posture(grasp.open_posture), []),
        # A gripper that arrives at the width does not squeeze.
        grasp_posture=_posture(hand.posture(grasp.squeeze(force)), effort),
        pre_grasp_approach=along(X_WG[:3, 2]),
        post_grasp_retreat=along(np.array([0.0, 0.0, 1.0])),
        post_place_retreat=along(-X_WG[:3, 2]),
    )


def _posture(positions: Mapping[str, float], effort: list[float]) -> JointTrajectory:
    point = JointTrajectoryPoint(positions=list(positions.values()), effort=effort)
    point.time_from_start.sec = 1  # a controller refuses a move that takes no time
    return JointTrajectory(joint_names=list(positions), points=[point] if positions else [])


def _pose(message: Pose) -> Array:
    """MoveIt takes a quaternion of zeros for no rotation."""
    q = message.orientation
    return pose_from_message(message if q.x or q.y or q.z or q.w else Pose(position=message.position))


def _primitive(message: SolidPrimitive) -> tuple[Surface, Array]:
    if message.type == SolidPrimitive.PRISM:
        corners = spatial.as_array([(p.x, p.y) for p in message.polygon.points], (-1, 2), "a prism's polygon")
        height = spatial.as_array(message.dimensions[:1], (1,), "a prism's height")
        middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
        return Box([*np.ptp(corners, axis=0), *height]), spatial.pose([*middle, 0])
    kind = SolidPrimitive.CYLINDER if message.type == SolidPrimitive.CONE else message.type
    dimensions = [each or THINNEST for each in message.dimensions]
    return primitive_from_message(SolidPrimitive(type=kind, dimensions=dimensions)), np.eye(4)


def _slab(plane: Plane) -> tuple[Surface, Array]:
    return plane_slab(spatial.as_array(plane.coef, (4,), "a plane's coefficients"))
