"""How a goal is going, and how it ended."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from grasp_planner.errors import GraspPlannerError
from grasp_planner.pick_place.plan import PickPlan, Plan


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


class Stop(GraspPlannerError):
    """Ends a goal from wherever it is. An executor's `run` turns it into a result."""

    def __init__(self, outcome: Outcome, message: str, faults: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.outcome, self.faults = outcome, tuple(faults)  # the `Fault` of each motion that was refused


PlanT = TypeVar("PlanT", Plan, PickPlan)


@dataclass(frozen=True)
class Progress(Generic[PlanT]):
    """An `Executor` gives it a `Plan`, and a `PickExecutor` a `PickPlan`."""

    phase: str
    attempt: int
    share: float
    """From 0 to 1, through this plan."""
    plan: PlanT | None


@dataclass(frozen=True)
class PickResult(Generic[PlanT]):
    outcome: Outcome
    message: str
    attempts: int = 0
    """How many were begun. With none, the arm never moved."""
    holding: bool = False
    plan: PlanT | None = None
    """The last one that was begun, or the one that `plan_only` made."""
