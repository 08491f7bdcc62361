"""Depth cameras' drivers, with each one's topics, encoding, unit, distortion and trigger."""

import array
from typing import NamedTuple

import cv2
import numpy as np
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger
from support.views import camera_at, depth_of
from tf2_msgs.msg import TFMessage

from grasp_planner.ros.convert.standard import LATCHED, transform_message

CAMERA = camera_at((0, -0.1, 0.8))
BARREL, RATIONAL = (-0.25, 0.06, 0, 0, 0), (0.6, 0.05, 0, 0, 0.002, 0.94, 0.2, 0.015)


class Driver(NamedTuple):
    depth: str
    info: str
    encoding: str
    unit: float
    d: tuple = (0.0,) * 5
    is_raw: bool = True
    trigger: tuple = ()


DRIVERS = {
    "realsense": Driver(
        "camera/camera/depth/image_rect_raw", "camera/camera/depth/camera_info", "16UC1", 0.001
    ),
    "orbbec": Driver("camera/depth/image_raw", "camera/depth/camera_info", "16UC1", 0.001, RATIONAL),
    "azure_kinect": Driver("depth/image_raw", "depth/camera_info", "32FC1", 1.0, RATIONAL),
    "zed": Driver("zed/zed_node/depth/depth_registered", "zed/zed_node/depth/camera_info", "32FC1", 1.0),
    "zivid": Driver("depth/image", "depth/camera_info", "32FC1", 1.0, BARREL, trigger=(Trigger, "capture")),
    # Its trigger has a type of its own. Any other with `success` stands in for that.
    "photoneo": Driver(
        "depth", "frame_info/current_camera", "32FC1", 0.001, trigger=(SetBool, "phoxi_camera/trigger_frame")
    ),
    # image_proc passes the raw CameraInfo on.
    "image_proc": Driver("depth/image_rect", "depth/camera_info", "16UC1", 0.001, BARREL, is_raw=False),
}


def distorted(depth, K, d):
    """What a camera with that lens records."""
    pixels = np.stack(np.meshgrid(*map(np.arange, depth.shape[::-1])), axis=-1).astype(np.float32)
    ideal = cv2.undistortPoints(pixels.reshape(-1, 1, 2), K, np.array(d, float), P=K).reshape(pixels.shape)
    return cv2.remap(depth.astype(np.float32), ideal, None, cv2.INTER_NEAREST)


class MockCamera:
    def __init__(self, node, driver, boxes):
        self.node, self.driver, self.works = node, driver, True
        K, depth = CAMERA.sensor.K, np.nan_to_num(depth_of(boxes, CAMERA), posinf=0)
        depth = (distorted(depth, K, driver.d) if driver.is_raw else depth) / driver.unit
        data = np.rint(depth).astype("<u2") if driver.encoding == "16UC1" else depth.astype("<f4")
        size = dict(zip(("height", "width"), depth.shape, strict=True))
        self.image = Image(
            encoding=driver.encoding, step=data.strides[0], data=array.array("B", data.tobytes()), **size
        )
        model = "rational_polynomial" if len(driver.d) == 8 else "plumb_bob"
        lens = {"k": K.ravel(), "p": (K @ np.eye(3, 4)).ravel(), "d": [*map(float, driver.d)]}
        self.info = CameraInfo(distortion_model=model, **lens, **size)
        self.images = node.create_publisher(Image, driver.depth, 1)
        self.infos = node.create_publisher(CameraInfo, driver.info, 1)
        pose = TransformStamped(
            header=Header(frame_id="base"), child_frame_id="optical", transform=transform_message(CAMERA.X_WC)
        )
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[pose]))
        if driver.trigger:
            node.create_service(*driver.trigger, self.on_trigger)
        else:
            node.create_timer(0.1, self.publish)

    def on_trigger(self, _, reply):
        if self.works and self.images.get_subscription_count():
            self.publish()
        reply.success, reply.message = self.works, "" if self.works else "no settings"
        return reply

    def publish(self):
        self.image.header = self.info.header = Header(
            stamp=self.node.get_clock().now().to_msg(), frame_id="optical"
        )
        self.infos.publish(self.info)
        self.images.publish(self.image)
