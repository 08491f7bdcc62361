"""The scorer's `~/find_objects`, and `~/plan_grasps` on a view."""

from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle, PointCloud, TabletopOptions, split_tabletop
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.msg import FoundObject
from grasp_planner.perception import Heap, HeapOptions, View, perceive, pixels_at, pixels_in
from grasp_planner.perception.masks import is_in_box
from grasp_planner.perception.scene_split import one_object
from grasp_planner.perception.updates import known_bodies, object_names, view_edit
from grasp_planner.perception.view import NotOneViewError
from grasp_planner.ros.clients import camera
from grasp_planner.ros.clients.world import WorldFollower
from grasp_planner.ros.convert.shapes import (
    cloud_from_message,
    has_shape,
    placed_from_message,
    placed_message,
    pose_of_shape,
)
from grasp_planner.ros.convert.standard import stamped_pose_message
from grasp_planner.ros.convert.views import (
    Frame,
    found_message,
    frame_from_cloud,
    frame_from_image,
    has_image,
)
from grasp_planner.ros.grasp_scorer.reach import Reach
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.queues import OnDemandClock
from grasp_planner.spatial import Array
from grasp_planner.srv import FindObjects, PlanGrasps

PARAMETERS = (HeapOptions, DensityOptions, *camera.PARAMETERS)
_MERGED = (
    "the cloud is not one camera's view from the origin of its frame, so it was taken as seen from all round"
)


class Seen(NamedTuple):
    """What a request to plan shows, and which of its objects it means."""

    heap: Heap
    among: list[int]
    X_WO: Array  # the frame that the reply's contacts are in
    warnings: list[str]


class Views:
    def __init__(
        self,
        node: Node,
        frames: Frames,
        world_frame: str,
        follower: WorldFollower,
        reach: Reach,
        tabletop: TabletopOptions,
    ) -> None:
        self._frames, self._frame, self._follower, self._reach = frames, world_frame, follower, reach
        self._options = declare_options(node, HeapOptions)
        self.density = declare_options(node, DensityOptions)
        self._tabletop, self._logger = tabletop, node.get_logger()
        self._camera = camera.RosCamera(node, frames, OnDemandClock(node).stamp)

    def find_objects(self, request: FindObjects.Request) -> FindObjects.Response:
        cloud, region, warnings = request.cloud, self._region(request), list[str]()
        if request.use_camera + has_image(request.depth) + bool(len(cloud.data) or cloud.width) != 1:
            raise InputError("give either a cloud, or a depth image with its camera_info, or use_camera")
        if missing := self._follower.missing:  # its furniture would be taken for objects
            warnings.append(f"the world was not used: {missing}")
        try:
            if request.use_camera:
                frame = self._new_frame()
            elif has_image(request.depth):
                frame = self._frame_in(request)
            else:
                X_WF = self._frames.lookup(self._frame, cloud.header.frame_id, cloud.header.stamp)
                frame = frame_from_cloud(cloud, X_WF)
            view = self._without_robot(frame, warnings)
            if request.use_camera and self._reach.preset and (warnings or not self._reach.robot_filter):
                raise InputError(next(iter(warnings), "nothing on robot_description"))
            heap = perceive(view, self._options, region=region, known=known_bodies(self._follower.world))
            if heap.support is None:
                warnings.append(
                    "found no level support; is the frame an optical one, and its transform right?"
                )
        except NotOneViewError:
            if request.use_camera:
                raise
            heap, warnings = self._merged(cloud_from_message(cloud), X_WF, region), [*warnings, _MERGED]
        objects = self.messages(heap)
        if request.update_world:
            self._follower.edit(view_edit(self._follower.world, heap))
        rooms = [
            Obstacle(f"container_{index}", Box(each.size), each.X_WB @ spatial.pose([0, 0, each.size[2] / 2]))
            for index, each in enumerate(heap.containers)
        ]
        return FindObjects.Response(
            success=True,
            message=f"found {len(heap.objects)}" if heap.objects else heap.why_empty,
            objects=objects,
            support=[stamped_pose_message(heap.support.X_WS, self._frame)] if heap.support else [],
            containers=[placed_message(room, self._frame) for room in rooms],
            warnings=warnings,
        )

    def seen_in(self, request: PlanGrasps.Request) -> Seen | None:
        """None for an object that is known from all round."""
        placed, region, warnings = request.object, self._region(request), list[str]()
        is_chosen, X_WO = has_image(request.mask) or (region and not request.any_object), np.eye(4)
        if has_image(request.depth):
            if has_shape(placed):
                raise InputError("give either an object or a depth image")
            frame = self._frame_in(request)
        elif len(placed.cloud.data):
            X_WF = pose_of_shape(placed, self._frames, self._frame)
            X_WO = X_WO if request.any_object else X_WF
            try:
                if np.allclose(X_WF, np.eye(4)):
                    raise NotOneViewError(f"the cloud is in {self._frame}, and not in a camera's frame")
                frame = frame_from_cloud(placed.cloud, X_WF)
            except NotOneViewError as error:
                if is_chosen:
                    raise InputError(f"a mask or a region needs one camera's view, but {error}") from None
                if not request.any_object:
                    return None
                heap = self._merged(cloud_from_message(placed.cloud), X_WF, region)
                return Seen(heap, list(range(len(heap.objects))), X_WO, [_MERGED])
        elif is_chosen or request.any_object:
            raise InputError("any_object, mask and region need a cloud or a depth image")
        else:
            return None
        view = self._without_robot(frame, warnings)
        known = [] if request.ignore_world else known_bodies(self._follower.world)
        if has_image(request.mask):
            heap = perceive(view, self._options, target=pixels_at(view, frame.points_under(request.mask)))
        elif region and is_chosen:
            heap = perceive(view, self._options, target=pixels_in(view, region))
        else:
            heap = perceive(view, self._options, region=region, known=known)
            is_scene = request.tabletop or request.any_object or has_image(request.depth)
            heap = heap if is_scene or heap.support else one_object(view)
        count, index = len(heap.objects), request.object_index
        if not request.any_object and 0 < count <= index:
            raise InputError(f"there is no object {index}: the view has {count}")
        return Seen(heap, list(range(count)) if request.any_object or not count else [index], X_WO, warnings)

    def messages(self, heap: Heap) -> list[FoundObject]:
        return [
            found_message(name, each, self.density, self._frame)
            for name, each in zip(object_names(self._follower.world, heap), heap.objects, strict=True)
        ]

    def _frame_in(self, request: Any) -> Frame:
        rectified = next(iter(request.rectified), None)
        return frame_from_image(request.depth, request.camera_info, self._frames, self._frame, rectified)

    def _new_frame(self) -> Frame:
        self._camera.open()
        try:
            return self._camera.frame(self._frame)
        finally:
            self._camera.close()

    def _without_robot(self, frame: Frame, warnings: list[str]) -> View:
        self._logger.info("Loading the solvers for views; the first run compiles them", once=True)
        try:
            if robot := self._reach.robot_filter:
                return frame.without_robot(
                    robot, self._frames, self._frame, self._follower.world, self._reach.tool
                )
        except InputError as error:
            warnings.append(f"the robot was not removed from the view: {error}")
        return frame.view

    def _merged(self, cloud: PointCloud, X_WF: Array, region: Obstacle | None) -> Heap:
        heap = Heap.of_tabletop(split_tabletop(cloud, self._tabletop, X_WF[2, :3]), X_WF)
        return heap.only(lambda thing: not region or float(is_in_box(thing.seen.points, region).mean()) > 0.5)

    def _region(self, request: Any) -> Obstacle | None:
        if not has_shape(request.region):
            return None
        return placed_from_message(request.region, self._frames, self._frame, "region")
