"""The scorer's results in other people's messages: `~/detections`, and `~/moveit_grasps`."""

from collections.abc import Sequence
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray

from grasp_planner.errors import InputError
from grasp_planner.grasping import Grasp
from grasp_planner.msg import FoundObject
from grasp_planner.options import Options, option
from grasp_planner.robot import RobotPreset
from grasp_planner.robot.hands import Hand
from grasp_planner.ros.convert.detections import detections_message
from grasp_planner.ros.convert.standard import LATCHED
from grasp_planner.ros.optional import HAS_MOVEIT
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.spatial import Array

if HAS_MOVEIT:
    from moveit_msgs import msg as moveit_msgs

    from grasp_planner.ros.convert.moveit import grasp_message

_QUEUE = 1000


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    moveit_link: str = option(
        "", "The link that `~/moveit_grasps` places. Empty: the preset's flange, or else the gripper's mount."
    )


class Exports:
    def __init__(self, node: Node, frames: Frames, world_frame: str, robot: RobotPreset | None) -> None:
        self._node, self._frames, self._frame, self._robot = node, frames, world_frame, robot
        self._link = declare_options(node, ExportOptions).moveit_link
        if self._link and not robot:
            raise InputError("moveit_link needs the parameter robot")
        self._detections = node.create_publisher(Detection3DArray, "~/detections", LATCHED)
        self._grasps = (
            node.create_publisher(moveit_msgs.Grasp, "~/moveit_grasps", _QUEUE) if HAS_MOVEIT else None
        )

    def objects(self, objects: Sequence[FoundObject], view: Header) -> None:
        self._detections.publish(detections_message(objects, Header(frame_id=self._frame, stamp=view.stamp)))

    def grasps(self, grasps: Sequence[Grasp], X_WO: Array, hand: Hand, approach_distance: float) -> None:
        """One message for each, the best first. Its id is its index in the reply."""
        if self._grasps is None or not self._grasps.get_subscription_count():
            return
        X_LG = hand.X_MG
        try:
            if robot := self._robot:
                X_LF = self._frames.lookup(self._link or robot.flange_frame, robot.flange_frame)
                X_LG = X_LF @ robot.X_FM @ hand.X_MG
        except InputError as error:
            self._node.get_logger().error(f"No grasps were published for MoveIt: moveit_link: {error}")
            return
        for index, grasp in enumerate(grasps):
            X_WG = X_WO @ grasp.X_OG
            self._grasps.publish(
                grasp_message(str(index), grasp, hand, X_WG, X_LG, self._frame, approach_distance)
            )
