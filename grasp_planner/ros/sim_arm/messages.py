"""The simulator's state as messages."""

import math
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Surface
from grasp_planner.msg import SimObject, SimState
from grasp_planner.robot.urdf.tree import LinkTree
from grasp_planner.ros.convert.markers import shape_marker
from grasp_planner.ros.convert.standard import pose_message, transform_message
from grasp_planner.sim import Scene, Simulator
from grasp_planner.spatial import Array

WORLD_FRAME = "world"


def joint_state_message(arms: Sequence[Simulator], stamp: Time) -> JointState:
    names, positions, velocities, efforts = list[str](), list[float](), list[float](), list[float]()
    for sim in arms:
        (q, v), fingers = sim.joint_state(), sim.gripper_positions
        names += [*sim.robot.joints, *fingers]
        positions += [*q.tolist(), *fingers.values()]
        velocities += [*v.tolist(), *(float(sim.data.joint(name).qvel[0]) for name in fingers)]
        efforts += [*sim.joint_efforts().tolist(), *[sim.pad_force] * len(fingers)]
    return JointState(
        header=Header(stamp=stamp), name=names, position=positions, velocity=velocities, effort=efforts
    )


def state_message(sim: Simulator, stamp: Time) -> SimState:
    objects, held = [], [item.name for item in sim.scene.objects if sim.is_in_hand(item.name)]
    for name in (item.name for item in sim.scene.objects):
        at_rest = sim.is_at_rest(name)
        bin_ = next((bin_.name for bin_ in sim.scene.bins if at_rest and sim.is_at_rest_in(name, bin_)), "")
        objects.append(
            SimObject(name=name, pose=pose_message(sim.object_pose(name)), at_rest=at_rest, bin=bin_)
        )
    return SimState(
        header=Header(stamp=stamp, frame_id=sim.robot.base_frame),
        objects=objects,
        grasp_pose=pose_message(sim.link_pose()),
        gripper_width=sim.gripper_width,
        pad_force=sim.pad_force,
        contact_force=float(np.linalg.norm(sim.contact_force(*held[:1]))),
        collisions=[f"{collision.link} with {collision.other}" for collision in sim.collisions],
    )


class SimTransforms:
    """What robot_state_publisher would send, with `world` at the arm's base and a frame for each object."""

    def __init__(self, sim: Simulator, urdf: str) -> None:
        self._sim = sim
        self._tree = LinkTree(urdf)
        for item in sim.scene.objects:
            if item.name in (WORLD_FRAME, *self._tree.links):
                raise InputError(f"the object '{item.name}' has the name of one of the robot's frames")

    def fixed(self) -> list[TransformStamped]:
        messages = self._of_joints(Time(), fixed=True)
        if WORLD_FRAME not in self._tree.links:
            root = self._tree.root
            messages.append(_stamped(Time(), WORLD_FRAME, root, self._sim.link_pose(root)))
        return messages

    def moving(self, stamp: Time) -> list[TransformStamped]:
        base, names = self._sim.robot.base_frame, [item.name for item in self._sim.scene.objects]
        objects = [_stamped(stamp, base, name, self._sim.object_pose(name)) for name in names]
        return self._of_joints(stamp, fixed=False) + objects

    def _of_joints(self, stamp: Time, fixed: bool) -> list[TransformStamped]:
        pose = self._sim.link_pose
        return [
            _stamped(stamp, joint.parent, joint.child, spatial.invert(pose(joint.parent)) @ pose(joint.child))
            for joint in self._tree.joints.values()
            if (joint.kind == "fixed") == fixed
        ]


def scene_markers(scene: Scene, base_frame: str) -> MarkerArray:
    """Each object's marker is locked to its frame, so this is sent only once."""
    markers = [_marker(o.name, o.shape, base_frame, o.X_WO, scene.color_of(o)) for o in scene.obstacles]
    markers += [_marker(item.name, item.shape, item.name, np.eye(4), item.color) for item in scene.objects]
    return MarkerArray(markers=markers)


def _marker(name: str, shape: Surface, frame: str, X: Array, color: tuple[float, ...]) -> Marker:
    marker = shape_marker(shape, most_faces=math.inf)
    marker.header.frame_id, marker.ns, marker.pose, marker.frame_locked = frame, name, pose_message(X), True
    marker.color = ColorRGBA(**dict(zip("rgba", map(float, (*color, 1)), strict=True)))
    return marker


def _stamped(stamp: Time, parent: str, child: str, X: Array) -> TransformStamped:
    header = Header(stamp=stamp, frame_id=parent)
    return TransformStamped(header=header, child_frame_id=child, transform=transform_message(X))
