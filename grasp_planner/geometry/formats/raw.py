"""A shape as its file or message holds it."""

from dataclasses import dataclass, replace

from grasp_planner import spatial
from grasp_planner.geometry.cloud import PointCloud
from grasp_planner.geometry.mesh import Mesh
from grasp_planner.geometry.repair import Indices
from grasp_planner.spatial import Array

MAX_UNPACKED_BYTES = 2**29


@dataclass(frozen=True, eq=False)
class RawShape:
    """Nothing is dropped or repaired yet: `points` keeps its order and its NaNs."""

    points: Array
    normals: Array | None = None
    faces: Indices | None = None
    grid: tuple[int, int] | None = None  # rows and columns, if the points are the pixels of a depth image
    X_FS: Array | None = None  # the sensor's pose in the file's frame, if the file states it
    unit: float = 1.0  # m for one of the file's lengths

    def in_metres(self, unit: float | None = None) -> "RawShape":
        """`unit`, in m, replaces the file's own."""
        scale = unit or self.unit
        X_FS = None if self.X_FS is None else spatial.pose(self.X_FS[:3, 3] * scale, self.X_FS[:3, :3])
        return replace(self, points=self.points * scale, X_FS=X_FS, unit=1.0)

    def surface(self) -> Mesh | PointCloud:
        if self.faces is None:
            return PointCloud(self.points, self.normals)
        return Mesh(self.points, self.faces)
