"""What running a plan needs of the outside. The node supplies it over ROS, and a trial from the simulator.

Any method but `halt` may raise `Stop`, when the goal is canceled or a part has died. None may hang.
"""

from typing import NamedTuple, Protocol

from grasp_planner.motion.following.execution import Ending
from grasp_planner.pick_place.plan import Follow
from grasp_planner.robot.hands import HandPort
from grasp_planner.spatial import Array
from grasp_planner.world import World
from grasp_planner.world.edit import Edit

NEAR_ENOUGH = 0.004  # rad


class ArmReading(NamedTuple):
    time: float  # s
    q: Array


class MotionEnd(NamedTuple):
    ending: Ending
    message: str


class ArmPort(Protocol):
    def read(self) -> ArmReading: ...

    def start(self, step: Follow, is_exact: bool) -> None:
        """Begin a motion among the world and the step's overlay.

        Unless it `is_exact`, it has arrived once every joint is within `NEAR_ENOUGH`.
        """

    def advance(self) -> MotionEnd | None:
        """Let one period pass. Returns why the motion ended or was refused, or None until then."""

    def halt(self) -> None:
        """Bring the arm to rest, and leave the gripper as it is."""


class WorldPort(Protocol):
    @property
    def world(self) -> World:
        """The same object for as long as nothing has changed."""

    def edit(self, edit: Edit) -> None:
        """`world` shows the change at once."""


class Ports(NamedTuple):
    arm: ArmPort
    hand: HandPort
    surroundings: WorldPort


class LocalWorld:
    """A `WorldPort` for a world that no other process shares."""

    def __init__(self, world: World | None = None) -> None:
        self.world = world or World()

    def edit(self, edit: Edit) -> None:
        self.world = edit.applied_to(self.world)
