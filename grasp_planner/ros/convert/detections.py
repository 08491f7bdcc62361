"""vision_msgs' 3D detections: in as poses and boxes, and out from found objects."""

from collections.abc import Iterable, Set

import numpy as np
from geometry_msgs.msg import Pose, PoseStamped, PoseWithCovariance
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox3D,
    Detection3D,
    Detection3DArray,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
)

from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.msg import FoundObject
from grasp_planner.ros.convert.standard import pose_from_message, vector_from_message
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.world.placed import free_name
from grasp_planner.world.world import MAX_OBSTACLES

# Best effort hears both kinds of publisher.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)

_THINNEST = 0.001  # m, for the box of a flat face


def detected_pose(message: Detection3DArray, wanted: str = "") -> PoseStamped | None:
    """Of the likeliest detection whose id or class is `wanted`, or of any. None if there is no such one."""
    found = [each for each in message.detections if wanted in ("", each.id, _best(each).hypothesis.class_id)]
    if not found:
        return None
    chosen = max(found, key=lambda each: _best(each).hypothesis.score)
    pose = _best(chosen).pose.pose  # a detector of boxes leaves it unset
    return PoseStamped(header=_header(message, chosen), pose=chosen.bbox.center if pose == Pose() else pose)


def detected_boxes(
    message: Detection3DArray, frames: Frames, frame: str, min_score: float, taken: Set[str] = frozenset()
) -> list[Obstacle]:
    """Each is named by its id, or else by its class and a count, as `cup_0`, that is not `taken`.

    One with no score is kept. TF is read at the stamp.
    """
    if len(message.detections) > MAX_OBSTACLES:
        raise InputError(f"{len(message.detections):,} detections are past the limit of {MAX_OBSTACLES:,}")
    boxes, names = [], {*taken, *(each.id for each in message.detections)}
    for each in message.detections:
        hypothesis = _best(each).hypothesis
        if 0 < hypothesis.score < min_score:
            continue
        names.add(name := each.id or free_name(hypothesis.class_id or "detection", names))
        size = vector_from_message(each.bbox.size, f"{name:.80}: bbox.size")
        if size.min() < 0 or not size.any():
            raise InputError(f"{name:.80}: a body needs the lengths of bbox.size, got {size.tolist()}")
        header = _header(message, each)
        X_WF = frames.lookup(frame, header.frame_id, header.stamp)
        X_FO = pose_from_message(each.bbox.center, f"{name:.80}: bbox.center")
        boxes.append(Obstacle(name, Box(np.maximum(size, _THINNEST)), X_WF @ X_FO))
    return boxes


def detections_message(objects: Iterable[FoundObject], header: Header) -> Detection3DArray:
    """Nothing is recognised, so each has the class `object`."""
    detections = [
        Detection3D(
            header=header,
            id=each.object.name,
            bbox=BoundingBox3D(center=each.box_pose, size=each.box_size),
            results=[
                ObjectHypothesisWithPose(
                    hypothesis=ObjectHypothesis(class_id="object", score=1.0),
                    pose=PoseWithCovariance(pose=each.box_pose),
                )
            ],
        )
        for each in objects
    ]
    return Detection3DArray(header=header, detections=detections)


def _best(detection: Detection3D) -> ObjectHypothesisWithPose:
    return max(detection.results, key=lambda each: each.hypothesis.score, default=ObjectHypothesisWithPose())


def _header(message: Detection3DArray, detection: Detection3D) -> Header:
    return detection.header if detection.header.frame_id else message.header
