"""The scene's first camera, on the topics of a RealSense."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from grasp_planner.ros.convert.standard import transform_message
from grasp_planner.ros.convert.views import image_messages
from grasp_planner.sim import Simulator

FRAME = "camera_depth_optical_frame"


class SimCamera:
    def __init__(self, node: Node, sim: Simulator) -> None:
        self._sim, self._cameras = sim, sim.scene.cameras[:1]
        self._images = node.create_publisher(Image, "camera/depth/image_rect_raw", 1)
        self._infos = node.create_publisher(CameraInfo, "camera/depth/camera_info", 1)

    @property
    def is_watched(self) -> bool:
        return bool(
            self._cameras and self._images.get_subscription_count() + self._infos.get_subscription_count()
        )

    def transforms(self) -> list[TransformStamped]:
        """Its pose as calibrated, which is not quite where it is."""
        return [
            TransformStamped(
                header=Header(frame_id=camera.link or self._sim.robot.base_frame),
                child_frame_id=FRAME,
                transform=transform_message(camera.X_WC),
            )
            for camera in self._cameras
        ]

    def publish(self, stamp: Time) -> None:
        depth, K = self._sim.depth_image(self._cameras[0]), self._cameras[0].sensor.K
        image, info = image_messages(depth, K, Header(stamp=stamp, frame_id=FRAME))
        self._infos.publish(info)
        self._images.publish(image)
