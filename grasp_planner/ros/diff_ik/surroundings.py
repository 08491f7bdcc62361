"""Brings the servo its world. The side thread does the work, and the control loop takes the result."""

from collections.abc import Callable

import numpy as np
from rclpy.node import Node

from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Mesh, Obstacle, PointCloud, Surface
from grasp_planner.geometry.convexity import convex_hull
from grasp_planner.motion import Reason, Servo
from grasp_planner.ros.clients.world import WorldFollower
from grasp_planner.ros.convert.shapes import named_obstacles
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.side_thread import SideThread
from grasp_planner.spatial import Array
from grasp_planner.srv import UpdateObstacles
from grasp_planner.world import Body, World
from grasp_planner.world.edit import Edit, Key
from grasp_planner.world.overlay import Overlay
from grasp_planner.world.world import MAX_OBSTACLES

OWNER = "diff_ik"


class Surroundings:
    """A new servo must be held for `NO_WORLD` until `refresh` has run."""

    def __init__(
        self, node: Node, side: SideThread, frames: Frames, servo: Callable[[], Servo | None]
    ) -> None:
        self._side, self._frames, self._servo = side, frames, servo
        self.follower = WorldFollower(node, self._locate, self.refresh, side.node)
        self.overlay: Overlay | None = None  # of the goal that has the arm
        self._given: tuple[Servo, World, Overlay | None] | None = None
        name = node.resolve_service_name("~/update_obstacles")
        side.node.create_service(UpdateObstacles, name, self._on_update)

    def refresh(self) -> None:
        """On the side thread."""
        if (servo := self._servo()) is None:
            return
        follower, prepared = self.follower, None
        missing, world, overlay = follower.missing, follower.world, self.overlay
        if servo.collision and self._given != (servo, world, overlay):
            prepared = servo.collision.in_world(overlay.over(world) if overlay else world)
            self._given = servo, world, overlay

        def adopt() -> None:
            if servo.collision and prepared:
                servo.collision.take_world_from(prepared)
            servo.hold(Reason.PAUSED, follower.paused)
            servo.hold(Reason.NO_WORLD, bool(missing), missing)

        self._side.on_main(adopt)

    def _locate(self, frame: str) -> Array:
        if (servo := self._servo()) is None:
            raise InputError("there is no robot description yet")
        arm = servo.arm
        if frame in arm.frames and arm.tree.joints_above(frame) == arm.tree.joints_above(arm.base_frame):
            return arm.frame_pose(frame, np.zeros(len(arm.joint_names)))
        return self._frames.lookup(arm.base_frame, frame)

    def _on_update(
        self, request: UpdateObstacles.Request, response: UpdateObstacles.Response
    ) -> UpdateObstacles.Response:
        try:
            self.follower.catch_up()
            self.follower.edit(self._edit_for(request))
            self.refresh()
            response.success = True
        except InputError as error:
            response.message = str(error)
        response.names = self._own_names()
        return response

    def _own_names(self) -> list[str]:
        return [body.name for body in self.follower.world.bodies if body.owner == OWNER]

    def _edit_for(self, request: UpdateObstacles.Request) -> Edit:
        """This service changes only what it was given itself, so its callers cannot erase the scene."""
        if (servo := self._servo()) is None:
            raise InputError("not ready: there is no robot description yet")
        if servo.collision is None:
            raise InputError("avoid_collisions is off, so obstacles would be ignored")
        present = self._own_names()
        for name in request.remove:
            if name not in present:
                raise unknown_name("obstacle", name, present)
        added = tuple(map(_as_hull, named_obstacles(request.add, self._frames, servo.arm.base_frame)))
        clear = frozenset([OWNER] if request.clear else [])
        edit = Edit(clear=clear, remove=tuple(Key(OWNER, name) for name in request.remove), add=added)
        if (
            count := sum(b.owner == OWNER for b in edit.applied_to(self.follower.world).bodies)
        ) > MAX_OBSTACLES:
            raise InputError(f"{count} obstacles are past the limit of {MAX_OBSTACLES}")
        return edit


def _as_hull(obstacle: Obstacle) -> Body:
    shape: Surface = obstacle.shape
    if isinstance(shape, Mesh | PointCloud):
        points = (
            shape.points if isinstance(shape, PointCloud) else shape.as_given[0][np.unique(shape.as_given[1])]
        )
        hull = convex_hull(points)
        shape = Mesh(hull.points[hull.vertices], np.searchsorted(hull.vertices, hull.simplices))
    return Body(obstacle.name, shape, obstacle.X_WO, owner=OWNER)
