"""The world's `~/detections`: each message replaces the bodies of the last."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rclpy.node import Node
from vision_msgs.msg import Detection3DArray

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Obstacle
from grasp_planner.options import Options, option
from grasp_planner.ros.convert.detections import NEWEST, detected_boxes
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.world.inputs import Inlet
from grasp_planner.world import Body
from grasp_planner.world.edit import PLACED, Edit, Key
from grasp_planner.world.placed import coincide

OWNER = "detections"


@dataclass(frozen=True, kw_only=True)
class DetectionOptions(Options):
    min_detection_score: float = option(0.0, "A detection with a lower score becomes no body.", low=0)
    detection_tolerance: float = option(
        0.003, "A detected box that moves less than this stays where it was.", unit="m", low=0
    )


class DetectionInput:
    def __init__(self, node: Node, inlet: Inlet) -> None:
        self._inlet = inlet
        self._logger = node.get_logger()
        self._options = declare_options(node, DetectionOptions)
        node.create_subscription(Detection3DArray, "~/detections", self._on_detections, NEWEST)

    def _on_detections(self, message: Detection3DArray) -> None:
        inlet = self._inlet
        try:
            if not inlet.frame():
                raise InputError("there is no robot description yet; or set world_frame")
            held = {body.name for body in inlet.world().carried}
            boxes = detected_boxes(
                message, inlet.frames, inlet.frame(), self._options.min_detection_score, held
            )
            if edit := self._edit_for(boxes):
                inlet.apply(edit)
        except InputError as error:
            self._logger.error(
                f"Detections were refused, and the last stand: {error}", throttle_duration_sec=5.0
            )

    def _edit_for(self, boxes: Sequence[Obstacle]) -> Edit | None:
        """None if nothing has changed, since every change makes the other nodes check their motion again."""
        world = self._inlet.world()
        held = {body.name for body in world.bodies if body.hold and body.hold.owner == OWNER}
        old = {body.name: body for body in world.obstacles if body.owner == OWNER}
        new = [
            old[box.name] if box.name in old and self._is_same(box, old[box.name]) else Body.of(box, OWNER)
            for box in boxes
            if box.name not in held
        ]
        placed = [
            body
            for body in world.obstacles
            if body.owner == PLACED
            and any(coincide(body.shape, box.shape, spatial.invert(body.X_WO) @ box.X_WO) for box in boxes)
        ]
        if set(new) == set(old.values()) and not placed:
            return None
        return Edit(clear=frozenset([OWNER]), remove=tuple(map(Key.of, placed)), add=tuple(new))

    def _is_same(self, first: Obstacle, second: Obstacle) -> bool:
        a, b = (spatial.transform_points(each.X_WO, each.shape.hull_points()) for each in (first, second))
        return (
            a.shape == b.shape
            and float(np.linalg.norm(a - b, axis=1).max()) <= self._options.detection_tolerance
        )
