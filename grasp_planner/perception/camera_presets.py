"""Where a depth camera's driver publishes, and how to read it. See docs/cameras.md."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

from grasp_planner.documents import read_document
from grasp_planner.documents.shipped import check_ros_name, check_version, locate
from grasp_planner.options import Options, option

_RECTIFIED = re.compile(r"((^|[/_])rect(ified)?(_[^/]*)?|depth_registered)$")


@dataclass(frozen=True, kw_only=True)
class CameraOptions(Options):
    depth_topic: str = option("camera/depth/image_rect_raw", "Depth images, in 16UC1 or 32FC1.")
    camera_info_topic: str = option("camera/depth/camera_info", "Their CameraInfo.")
    cloud_topic: str = option("", "A PointCloud2 in the camera's frame, in place of those two.")
    color_topic: str = option("", "Colour images that are registered to the depth, pixel for pixel.")
    depth_scale: float | None = option(
        None, "One unit of depth. Unset: 0.001 for 16UC1, and 1 for 32FC1.", unit="m", above=0, high=1
    )
    rectified: bool | None = option(
        None, "Whether distortion is already removed. Unset: true if the topic's name has `rect` in it."
    )
    trigger_service: str = option("", "A service that makes the camera take one frame.")
    empty_view: str = option("", "A depth image of the cell with no objects, as a 16-bit PNG or `.npy`.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in filter(None, [*self.topics, self.trigger_service]):
            check_ros_name(name)

    @property
    def topics(self) -> list[str]:
        """Those that make one frame. The first has the depth."""
        images = [self.depth_topic, self.camera_info_topic, *filter(None, [self.color_topic])]
        return [self.cloud_topic] if self.cloud_topic else images

    def is_rectified(self, topic: str) -> bool:
        """`topic` is the depth's full name. ROS names a rectified image `image_rect`."""
        return bool(_RECTIFIED.search(topic)) if self.rectified is None else self.rectified


def load_camera(name_or_path: str | Path) -> CameraOptions:
    """A shipped preset, such as `realsense`, or a file. Raises `InputError`."""
    document = read_document(path := locate("camera", name_or_path))
    check_version(document)
    options = document.options(CameraOptions, ["version"])
    empty = options.empty_view.replace("\\", "/")
    return dataclasses.replace(options, empty_view=empty and str(path.parent / Path(empty).expanduser()))
