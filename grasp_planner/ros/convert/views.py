"""Depth images and clouds to views, and what was found in them to messages. What comes in is checked."""

import array
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief
from grasp_planner.geometry import Obstacle, PointCloud
from grasp_planner.geometry.cloud import MAX_POINTS
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.msg import FoundObject
from grasp_planner.perception import RobotFilter, SeenObject, View
from grasp_planner.perception.lens import Lens, unproject
from grasp_planner.ros.convert.shapes import placed_message, raw_cloud_from_message
from grasp_planner.ros.convert.standard import point_message, pose_message, vector_message
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.spatial import Array
from grasp_planner.world import World

_DEPTHS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}  # and the m in one unit
_COLORS = {"rgb8": (3, 1), "bgr8": (3, -1), "rgba8": (4, 1), "bgra8": (4, -1)}  # channels, and their order
_MASKS = {"8UC1": ("u1", 1.0), "mono8": ("u1", 1.0)}


class Frame(NamedTuple):
    """One frame of a camera, as it came. F is the frame that its header names."""

    view: View
    header: Header
    X_WF: Array
    pixels: Array
    """A cloud's rows × columns × 3 in F, or an image's depths in m."""
    lens: Lens | None = None

    def points_under(self, mask: Image) -> Array:
        """In W."""
        is_marked = _numbers(mask, _MASKS, "mask") > 0
        if is_marked.shape != self.pixels.shape[:2]:
            raise InputError(
                f"the mask has {is_marked.shape} rows and columns, and the view {self.pixels.shape[:2]}"
            )
        p_F = (self.pixels if self.lens is None else unproject(self.pixels, *self.lens))[is_marked]
        if not len(p_F := p_F[np.isfinite(p_F).all(axis=1) & p_F.any(axis=1)]):
            raise InputError("the mask marks no pixel that has a depth")
        return spatial.transform_points(self.X_WF, p_F)

    def without_robot(
        self, robot: RobotFilter, frames: Frames, world_frame: str, world: World, tool: tuple[str, Array]
    ) -> View:
        """`tool` is a link, and the grasp frame's pose in it. Raises `InputError` if TF lacks a link."""

        def pose_of(link: str) -> Array:
            return frames.lookup(world_frame, link, self.header.stamp)

        held = world.held and Obstacle("held", world.held.shape, pose_of(tool[0]) @ tool[1] @ world.held.X_WO)
        return robot.apply(self.view, pose_of, held)


def has_image(image: Image) -> bool:
    return bool(len(image.data) or image.width or image.encoding)


def frame_from_image(
    depth: Image,
    info: CameraInfo,
    frames: Frames,
    world_frame: str,
    rectified: bool | None = None,
    scale: float | None = None,
    color: Image | None = None,
) -> Frame:
    """`scale` is the m in a unit of depth, if that is not the encoding's own."""
    units = {name: (code, scale or usual) for name, (code, usual) in _DEPTHS.items()}
    z, lens = _numbers(depth, units, "depth image"), _lens(depth, info, rectified)
    named = {each.header.frame_id.lstrip("/") for each in (depth, info)} - {""}
    if len(named) != 1:
        raise InputError(
            f"the depth image and its CameraInfo must name one optical frame, got {brief(sorted(named))}"
        )
    header = Header(stamp=depth.header.stamp, frame_id=named.pop())
    X_WC = frames.lookup(world_frame, header.frame_id, header.stamp)
    return Frame(
        View.from_depth(z, X_WC=X_WC, color=color and _colors(color), **lens._asdict()), header, X_WC, z, lens
    )


def frame_from_cloud(cloud: PointCloud2, X_WF: Array) -> Frame:
    """Raises `NotOneViewError` unless a camera at the origin of the cloud's frame can have seen it."""
    points = raw_cloud_from_message(cloud).points
    view = View.from_cloud(PointCloud(points), X_WF)
    return Frame(view, cloud.header, X_WF, points.reshape(cloud.height, cloud.width, 3))


def image_messages(depth: Array, K: Array, header: Header) -> tuple[Image, CameraInfo]:
    """In 16UC1, from depths in m."""
    height, width = depth.shape
    data = array.array("B", np.rint(depth * 1000).clip(0, 65_535).astype("<u2").tobytes())
    size = {"header": header, "height": height, "width": width}
    lens = {"distortion_model": "plumb_bob", "d": [0.0] * 5, "r": np.eye(3).ravel()}
    info = CameraInfo(k=K.ravel(), p=(K @ np.eye(3, 4)).ravel(), **size, **lens)
    return Image(encoding="16UC1", step=2 * width, data=data, **size), info


def found_message(name: str, thing: SeenObject, density: DensityOptions, frame: str) -> FoundObject:
    (X_WB, size), (least, most) = thing.box, density.masses(thing.volume)
    return FoundObject(
        object=placed_message(Obstacle(name, thing.shape), frame),
        center_of_mass=point_message(thing.center_of_mass),
        box_pose=pose_message(X_WB),
        box_size=vector_message(size),
        volume=thing.volume,
        min_mass=least,
        max_mass=most,
        covered=thing.covered,
        in_container=thing.in_container,
    )


def _numbers(image: Image, encodings: dict[str, tuple[str, float]], role: str) -> Array:
    if image.encoding not in encodings:
        raise InputError(
            f"the {role}'s encoding must be {' or '.join(encodings)}, got {brief(image.encoding)}"
        )
    if not 0 < image.width * image.height <= MAX_POINTS:
        raise InputError(f"the {role} takes 1 to {MAX_POINTS:,} pixels, got {image.width}×{image.height}")
    code, scale = encodings[image.encoding]
    dtype = np.dtype("<>"[bool(image.is_bigendian)] + code)
    if image.step < image.width * dtype.itemsize or len(image.data) != image.step * image.height:
        raise InputError(
            f"the {role}'s {len(image.data):,} bytes and step of {image.step} do not fit "
            f"{image.width}×{image.height} pixels of {image.encoding}"
        )
    with np.errstate(invalid="ignore"):
        return (
            np.ndarray((image.height, image.width), dtype, image.data, 0, (image.step, dtype.itemsize))
            * scale
        )


def _colors(image: Image) -> np.ndarray:
    if image.encoding not in _COLORS:
        raise InputError(f"the colour image must be {' or '.join(_COLORS)}, got {brief(image.encoding)}")
    channels, order = _COLORS[image.encoding]
    if image.step < image.width * channels or len(image.data) != image.step * image.height:
        raise InputError(f"the colour image's {len(image.data):,} bytes do not fit its size")
    rgb = np.ndarray((image.height, image.width, 3), np.uint8, image.data, 0, (image.step, channels, 1))
    return rgb[..., ::order]


def _lens(depth: Image, info: CameraInfo, rectified: bool | None) -> Lens:
    """After the region of interest and the binning. A driver that rectifies nothing sets P equal to K."""
    if not (info.width or info.k.any() or info.p.any()):
        raise InputError("a depth image needs its camera_info")
    raw, projection = np.reshape(info.k, (3, 3)), np.reshape(info.p, (3, 4))[:, :3]
    if rectified is None:
        rectified = bool(info.p[0]) and not np.allclose(raw, projection)
    K = np.array(projection if info.p[0] and (rectified or not info.k[0]) else raw)
    bins, roi = np.maximum([info.binning_x, info.binning_y], 1), info.roi
    width, height = np.array([roi.width or info.width, roi.height or info.height]) // bins
    if (width, height) != (depth.width, depth.height):
        raise InputError(
            f"the depth image is {depth.width}×{depth.height}, but its CameraInfo is for {width}×{height}"
        )
    K[:2, 2] -= roi.x_offset, roi.y_offset
    K[:2] /= bins[:, None]
    if not (0 <= K[0, 2] <= info.width or roi.width) or not (0 <= K[1, 2] <= info.height or roi.height):
        raise InputError(f"the CameraInfo's centre, ({K[0, 2]:g}, {K[1, 2]:g}), is outside the image")
    return Lens(K) if rectified else Lens(K, tuple(info.d), info.distortion_model or "plumb_bob")
