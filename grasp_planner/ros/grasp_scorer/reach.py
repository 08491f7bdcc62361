"""Whether the arm can reach a grasp, from a preset or from `robot_description`."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String

from grasp_planner import spatial
from grasp_planner.errors import InputError, MissingExtraError
from grasp_planner.grasping.planner import Reachable
from grasp_planner.options import Options, option
from grasp_planner.perception import RobotFilter
from grasp_planner.robot.preset_file import load_robot
from grasp_planner.robot.urdf.description import GRASP_FRAME
from grasp_planner.ros.convert.standard import LATCHED
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.spatial import Array

if TYPE_CHECKING:
    from grasp_planner.robot.arm import Arm

_RESTARTS = 8


@dataclass(frozen=True, kw_only=True)
class ReachOptions(Options):
    robot: str = option("", "A preset's name or file: the arm whose reach planning checks.")
    base_frame: str = option("", "With no preset: the arm's base in `robot_description`. Empty: its root.")
    grasp_frame: str = option(GRASP_FRAME, "With no preset: the link that is the gripper's grasp frame.")


class UnknownArmError(InputError):
    """There is no usable description of the arm, or not yet."""


class Reach:
    """Pinocchio is loaded by the first check, so that a node which only scores does without it."""

    def __init__(self, node: Node, frames: Frames, options: ReachOptions) -> None:
        self.preset = load_robot(options.robot) if options.robot else None
        self._frames, self._options = frames, options
        self._description = ""
        self._last_good: Arm | None = None
        node.create_subscription(String, "robot_description", self._on_description, LATCHED)

    def checker(self, world_frame: str, seed: int) -> Reachable:
        try:
            self._last_good = self._arm
        except UnknownArmError:  # a bad description erases nothing
            if self._last_good is None:
                raise
        arm = self._last_good
        from grasp_planner.motion.kinematics.ik import IKOptions, solve_ik

        X_BW = spatial.invert(self._frames.lookup(world_frame, arm.base_frame))
        rng, options = np.random.default_rng(seed), IKOptions(restarts=_RESTARTS)
        home = self.preset.home if self.preset else None

        def reachable(X_WG: Array) -> bool:
            return solve_ik(arm, X_BW @ X_WG, rng, start=home, options=options).solved

        return reachable

    @functools.cached_property
    def robot_filter(self) -> RobotFilter | None:
        """None until `robot_description` has come. Raises `InputError` if that cannot be read."""
        return RobotFilter(self._description) if self._description else None

    @property
    def tool(self) -> tuple[str, Array]:
        """A link, and the grasp frame's pose in it."""
        preset = self.preset
        return (preset.flange_frame, preset.X_FG) if preset else (self._options.grasp_frame, np.eye(4))

    def _on_description(self, message: String) -> None:
        self._description = message.data
        for cached in ("_arm", "robot_filter"):
            vars(self).pop(cached, None)

    @functools.cached_property
    def _arm(self) -> "Arm":
        preset = self.preset
        if not self._description and not (preset and preset.model):
            raise UnknownArmError("nothing has published robot_description; or set the parameter robot")
        from grasp_planner.robot.arm import Arm

        try:
            if preset is None:
                return Arm(self._description, self._options.base_frame, self._options.grasp_frame)
            urdf = self._description or preset.description()
            return Arm(urdf, preset.base_frame, preset.flange_frame, preset.joints, preset.X_FG)
        except (InputError, MissingExtraError) as error:
            raise UnknownArmError(f"the arm's description cannot be used: {error}") from None
