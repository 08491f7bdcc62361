"""What a detector of boxes sends."""

from geometry_msgs.msg import Vector3
from vision_msgs.msg import BoundingBox3D, Detection3D, ObjectHypothesis, ObjectHypothesisWithPose

from grasp_planner import spatial
from grasp_planner.ros.convert.standard import pose_message


def detection(kind, score, position, name=""):
    return Detection3D(
        id=name,
        results=[ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=kind, score=float(score)))],
        bbox=BoundingBox3D(center=pose_message(spatial.pose(position)), size=Vector3(x=0.05, y=0.05, z=0.1)),
    )
