"""Standard messages to and from arrays. What comes in is checked."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, Twist, Vector3, Wrench
from numpy.typing import ArrayLike
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from grasp_planner import spatial
from grasp_planner.spatial import Array

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def vector_from_message(message: Point | Vector3, name: str = "vector") -> Array:
    return spatial.as_array([message.x, message.y, message.z], (3,), name)


def pose_from_message(message: Pose | Transform, name: str = "pose") -> Array:
    if isinstance(message, Pose):
        p, q = message.position, message.orientation
    else:
        p, q = message.translation, message.rotation
    xyzw = spatial.as_unit([q.x, q.y, q.z, q.w], 4, f"{name}'s orientation")
    return spatial.pose(vector_from_message(p, f"{name}'s position"), spatial.rotation_from_quaternion(xyzw))


def twist_from_message(message: Twist, name: str = "twist") -> Array:
    return np.concatenate([vector_from_message(part, name) for part in (message.linear, message.angular)])


def wrench_from_message(message: Wrench, name: str = "wrench") -> Array:
    return np.concatenate([vector_from_message(part, name) for part in (message.force, message.torque)])


def seconds_from_message(stamp: Time | Duration) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def point_message(p: Array) -> Point:
    return Point(**_xyz(p))


def vector_message(v: Array) -> Vector3:
    return Vector3(**_xyz(v))


def pose_message(X: Array) -> Pose:
    return Pose(position=point_message(X[:3, 3]), orientation=_quaternion_message(X))


def stamped_pose_message(X: Array, frame: str, stamp: Time | None = None) -> PoseStamped:
    return PoseStamped(header=Header(frame_id=frame, stamp=stamp or Time()), pose=pose_message(X))


def transform_message(X: Array) -> Transform:
    return Transform(translation=vector_message(X[:3, 3]), rotation=_quaternion_message(X))


def twist_message(V: Array) -> Twist:
    return Twist(linear=vector_message(V[:3]), angular=vector_message(V[3:]))


def wrench_message(wrench: Array) -> Wrench:
    return Wrench(force=vector_message(wrench[:3]), torque=vector_message(wrench[3:]))


def time_message(seconds: float) -> Time:
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def duration_message(seconds: float) -> Duration:
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Duration(sec=sec, nanosec=nanosec)


def flat_array(numbers: ArrayLike, code: str = "d") -> "array.array[Any]":
    """A message takes an `array` of its own type whole, and checks anything else number by number."""
    return array.array(code, np.asarray(numbers, dtype=code).tobytes())


def _quaternion_message(X: Array) -> Quaternion:
    x, y, z, w = spatial.quaternion_from_rotation(X[:3, :3]).tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def _xyz(v: Array) -> dict[str, Any]:
    return {"x": float(v[0]), "y": float(v[1]), "z": float(v[2])}
