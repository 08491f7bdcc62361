"""What the camera found. W is the arm's base frame."""

from dataclasses import dataclass, field

from grasp_planner import spatial
from grasp_planner.geometry import PointCloud
from grasp_planner.msg import FoundObject
from grasp_planner.ros.convert.shapes import cloud_from_message
from grasp_planner.ros.convert.standard import pose_from_message, vector_from_message
from grasp_planner.spatial import Array


@dataclass(frozen=True, eq=False)
class Thing:
    """An object in view. Its frame O is upright, at the middle of the box round it."""

    name: str
    shape: PointCloud = field(repr=False)
    """Its seen side and its estimated far side, in O."""
    X_WO: Array = field(repr=False)
    size: Array
    """Of its box, in m."""
    center_of_mass: Array = field(repr=False)
    """In O."""
    covered: float = 0.0
    """From 0 to 1: how much of its outline lies under other things."""

    @classmethod
    def of(cls, found: FoundObject) -> "Thing":
        X_WO, cloud = pose_from_message(found.box_pose), cloud_from_message(found.object.cloud)
        X_OW = spatial.invert(X_WO)
        normals = None if cloud.normals is None else cloud.normals @ X_WO[:3, :3]
        shape = PointCloud(spatial.transform_points(X_OW, cloud.points), normals)
        p_OM = spatial.transform_points(X_OW, vector_from_message(found.center_of_mass))
        return cls(found.object.name, shape, X_WO, vector_from_message(found.box_size), p_OM, found.covered)
