"""What comes back from a goal: why a motion was refused, how planning went, and how the goal ended."""

import enum
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grasp_planner.errors import GraspPlannerError
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.pick_place.goal import AnyGoal
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.plan import CellState, Plan, Site
from grasp_planner.robot import CollisionModel
from grasp_planner.spatial import Array


class Outcome(enum.StrEnum):
    """The action's error codes have the same names."""

    SUCCEEDED = enum.auto()
    INVALID_GOAL = enum.auto()
    CANCELED = enum.auto()
    NO_GRASP = enum.auto()
    NO_MOTION = enum.auto()
    MISSED = enum.auto()
    DROPPED = enum.auto()
    ARM_BLOCKED = enum.auto()
    SCORER_UNAVAILABLE = enum.auto()
    GRIPPER_UNAVAILABLE = enum.auto()
    DRIVER_UNAVAILABLE = enum.auto()
    SERVO_UNAVAILABLE = enum.auto()
    BUSY = enum.auto()
    STILL_HOLDING = enum.auto()
    INTERNAL_ERROR = enum.auto()
    WORLD_UNAVAILABLE = enum.auto()
    CAMERA_UNAVAILABLE = enum.auto()
    CONTACT = enum.auto()
    NOT_SEATED = enum.auto()
    SENSOR_UNAVAILABLE = enum.auto()
    CONTAINER_FULL = enum.auto()


class Clash(NamedTuple):
    """What it takes to show a collision."""

    collision: CollisionModel
    fingers: Mapping[str, float]
    pair: tuple[str, str]
    path: Array  # rows of joint positions, along which it happens
    X_WG: Array | None = None  # or else the hand's pose, for which `path` has only a posture to start from


class Fault(NamedTuple):
    """Why one motion was refused."""

    phase: str
    cause: str
    site: Site = Site.TRANSFER
    is_objects_own: bool = False
    """The object hits an obstacle, so another grasp would fare no better."""
    clash: Clash | None = None
    X_WO: Array | None = None
    """Of a spot that was rejected."""

    def __str__(self) -> str:
        return f"{self.phase}: {self.cause}"


class Stop(GraspPlannerError):
    """Ends a goal from wherever it is. An executor's `run` turns it into a result."""

    def __init__(self, outcome: Outcome, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.outcome, self.faults = outcome, tuple(faults)

    @property
    def is_refusal(self) -> bool:
        """Planning found no grasp or no motion, so another goal might fare better."""
        return self.outcome in (Outcome.NO_GRASP, Outcome.NO_MOTION)


def no_motion(faults: Sequence[Fault], preface: str = "") -> Stop:
    counts = Counter(map(str, faults))
    reasons = "; ".join(f"{count} × {fault}" for fault, count in counts.most_common(4))
    return Stop(Outcome.NO_MOTION, f"{preface}none of {counts.total()} motions works: {reasons}", faults)


@dataclass(frozen=True, eq=False)
class Attempt:
    """All that one planning of a goal was given, and what came of it."""

    state: CellState
    goal: AnyGoal
    failed: Sequence[Grasp]
    options: PickOptions  # with the seed
    grasps: GraspPlan | None = None
    plan: Plan | None = None
    refusal: GraspPlannerError | None = None

    def planned(self) -> Plan:
        """Its plan. Raises its refusal."""
        if self.plan is None:
            assert self.refusal is not None
            raise self.refusal
        return self.plan

    @property
    def result(self) -> str:
        """In words, with enough figures to tell two plans apart."""
        if self.plan is None:
            return str(self.refusal)
        words = f"a plan with {self.plan.duration:.2f} s of motion"
        if self.plan.X_WG is None:
            return words
        x, y, z = self.plan.X_WG[:3, 3]
        return f"{words}, which grips with {self.plan.grip_force:.1f} N at ({x:z.4f}, {y:z.4f}, {z:z.4f}) m"

    @property
    def collisions(self) -> list[tuple[Fault, int]]:
        """One example of each that refused a motion, with how many it refused. The commonest come first."""
        faults = [f for f in self.refusal.faults if f.clash] if isinstance(self.refusal, Stop) else []
        examples = {str(fault): fault for fault in reversed(faults)}
        return [(examples[words], count) for words, count in Counter(map(str, faults)).most_common()]


@dataclass(frozen=True)
class Progress:
    phase: str = "planning"
    attempt: int = 0
    share: float = 0.0
    """From 0 to 1, through this plan."""
    plan: Plan | None = None
    site: Site | None = None
    """None while the arm waits for a plan."""


@dataclass(frozen=True)
class PickResult:
    outcome: Outcome
    message: str
    attempts: int = 0
    """How many were begun. With none, the arm never moved."""
    holding: bool = False
    plan: Plan | None = None
    """The last one that was begun, or the one that `plan_only` made."""
    planning: Attempt | None = None
    """The last, which a record stores and the replay page shows."""
    measured_mass: float = 0.0
    """kg, as weighed during the last lift. Zero with no force sensor."""
