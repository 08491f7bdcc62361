"""Brings the servo its world. The side thread does the work, and the control loop takes the result."""

from collections.abc import Callable

import numpy as np
from rclpy.node import Node

from grasp_planner.errors import InputError
from grasp_planner.motion import Reason, Servo
from grasp_planner.ros.clients.world import WorldFollower
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.side_thread import SideThread
from grasp_planner.spatial import Array
from grasp_planner.world import World
from grasp_planner.world.overlay import Overlay


class Surroundings:
    """A new servo must be held for `NO_WORLD` until `refresh` has run.

    `adopt_scale` gets the speed scale that the world kept for this node's earlier run, before any motion.
    """

    def __init__(
        self,
        node: Node,
        side: SideThread,
        frames: Frames,
        servo: Callable[[], Servo | None],
        adopt_scale: Callable[[float], None],
    ) -> None:
        self._side, self._frames, self._servo, self._adopt_scale = side, frames, servo, adopt_scale
        self.follower = WorldFollower(node, self._locate, self.refresh, side.node)
        self.overlay: Overlay | None = None  # of the goal that has the arm
        self._given: tuple[Servo, World, Overlay | None] | None = None

    def refresh(self) -> None:
        """On the side thread."""
        if (servo := self._servo()) is None:
            return
        follower, prepared = self.follower, None
        missing, world, overlay = follower.missing, follower.world, self.overlay
        if servo.collision and self._given != (servo, world, overlay):
            try:
                prepared = servo.collision.in_world(overlay.over(world) if overlay else world)
                self._given = servo, world, overlay
            except InputError as error:
                missing = f"the world cannot be used: {error}"

        def adopt() -> None:
            if servo.collision and prepared:
                servo.collision.take_world_from(prepared)
            if follower.speed_scale is not None:
                self._adopt_scale(follower.speed_scale)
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
