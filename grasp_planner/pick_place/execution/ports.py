"""What running a plan needs of the outside. The node supplies it over ROS, and a trial from the simulator.

Any method but `halt` may raise `Stop`, when the goal is canceled or a part has died. None may hang.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple, Protocol

import numpy as np

from grasp_planner.motion.following.execution import Ending
from grasp_planner.motion.servo.reflex import SENSOR_FAULTS
from grasp_planner.motion.status import Reason, State, Status
from grasp_planner.motion.touch.admittance import Compliance
from grasp_planner.motion.touch.weighing import Weight
from grasp_planner.pick_place.plan import Follow
from grasp_planner.robot.hands import HandPort
from grasp_planner.spatial import Array
from grasp_planner.world import World
from grasp_planner.world.edit import Edit
from grasp_planner.world.traffic import Outlook, Turn

NEAR_ENOUGH = 0.004  # rad
_ENDINGS: dict[str, Ending] = dict.fromkeys(SENSOR_FAULTS, Ending.SENSOR_FAULT)
_ENDINGS |= {Reason.CONTACT: Ending.CONTACT, Reason.NOT_FOLLOWING: Ending.BLOCKED}


class ArmReading(NamedTuple):
    time: float  # s
    q: Array
    wrench: Array | None = None  # what the world applies to the tool, at the tool point and in W's axes
    least_force: float = math.inf  # N: the lightest touch that it feels. It is infinite with no sensor.
    weight: Weight | None = None  # of what was lifted since `start_weighing`
    others: Mapping[str, float] = MappingProxyType({})  # the positions of a cell's other arms' joints


class MotionEnd(NamedTuple):
    ending: Ending
    message: str

    @classmethod
    def of(cls, status: Status) -> "MotionEnd | None":
        """For a stream of commands: why the servo has halted it, or None if it has not."""
        if status.state is not State.HALTED:
            return None
        ending = next(
            (_ENDINGS[reason] for reason in status.reasons if reason in _ENDINGS), Ending.INTERRUPTED
        )
        return cls(ending, str(status))


class ArmPort(Protocol):
    def read(self) -> ArmReading: ...

    def start(self, step: Follow, is_exact: bool) -> None:
        """Begin a motion among the world and the step's overlay.

        Unless it `is_exact`, it has arrived once every joint is within `NEAR_ENOUGH`.
        """

    def advance(self) -> MotionEnd | None:
        """Let one period pass. Returns why the motion ended or was refused, or None until then."""

    def comply(self, step: Follow, compliance: Compliance) -> MotionEnd | None:
        """Yield or press for one period, among the step's overlay. Returns why it cannot, or else None."""

    def halt(self) -> None:
        """Bring the arm to rest, and leave the gripper as it is."""

    def start_weighing(self) -> None:
        """With the hand empty, just before it grips."""

    def set_payload(self, mass: float, p_GM: Array) -> None:
        """Say what the hand holds: kg, and its centre in the grasp frame. It does not wait."""


class WorldPort(Protocol):
    @property
    def world(self) -> World:
        """The same object for as long as nothing has changed."""

    def edit(self, edit: Edit) -> None:
        """`world` shows the change at once."""


class TrafficPort(Protocol):
    """A `Traffic`, here or in another process."""

    def look(self, arm: str) -> Outlook: ...

    def reserve(self, arm: str, cells: np.ndarray, end: Mapping[str, float]) -> None: ...

    def advance(
        self, arm: str, rest: np.ndarray | None = None, entering: np.ndarray | None = None
    ) -> Turn: ...

    def release(self, arm: str) -> None:
        """It never waits or raises."""


class Ports(NamedTuple):
    arm: ArmPort
    hand: HandPort
    surroundings: WorldPort
    traffic: TrafficPort | None = None  # for an arm that shares its workspace


class LocalWorld:
    """A `WorldPort` for a world that no other process shares."""

    def __init__(self, world: World | None = None) -> None:
        self.world = world or World()

    def edit(self, edit: Edit) -> None:
        self.world = edit.applied_to(self.world)
