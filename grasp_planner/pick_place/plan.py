"""A plan is data: typed steps that can be shown, checked again and run."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

from grasp_planner.geometry.proximity.probe import Landing
from grasp_planner.grasping import Grasp
from grasp_planner.motion.move import Move
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.spatial import Array
from grasp_planner.world import Body
from grasp_planner.world.overlay import Overlay


class Margins(NamedTuple):
    """What a motion was checked against, beside the world, and how."""

    overlay: Overlay
    width: float  # m between the fingers
    clearance: float  # m
    may_land: bool  # the held body may touch what it is lifted from or set on


@dataclass(frozen=True, eq=False)
class Follow:
    """Follow a trajectory of the joints."""

    phase: str
    trajectory: Trajectory
    margins: Margins

    def slowed(self, factor: float) -> "Follow":
        return dataclasses.replace(self, trajectory=self.trajectory.slowed(factor))

    def resumed(self, time: float) -> "Follow":
        return dataclasses.replace(self, trajectory=self.trajectory.resumed(time))


@dataclass(frozen=True, eq=False)
class Track(Follow):
    """Take the tool along a straight move. An arm that takes only twists tracks `move` instead."""

    move: Move

    def slowed(self, factor: float) -> "Track":
        return Track(self.phase, self.trajectory.slowed(factor), self.margins, self.move.slowed(factor))

    def resumed(self, time: float) -> "Track":
        rest = self.trajectory.resumed(time)
        return Track(
            self.phase, rest, self.margins, Move(self.move.pose(time), self.move.X_WB, rest.duration)
        )

    def retraced(self, phase: str) -> "Track":
        back = Move(self.move.X_WB, self.move.X_WA, self.move.duration)
        return Track(phase, self.trajectory.reversed(), self.margins, back)


@dataclass(frozen=True, eq=False)
class Grip:
    """Close on the object, which is then `held`."""

    held: Body
    phase: str = "grasp"


@dataclass(frozen=True, eq=False)
class Release:
    """Let go of the object at `X_WO`."""

    X_WO: Array
    phase: str = "release"


Step = Follow | Grip | Release


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    steps: tuple[Step, ...]
    grasp: Grasp | None = None
    """Of a plan that picks."""
    X_WG: Array | None = None
    """That grasp, in the base frame."""
    required_force: float = 0.0
    """N on each pad, the most over the motion."""
    grip_force: float = 0.0
    X_WO_placed: Array | None = None
    """Of a plan that places."""
    landing: Landing | None = None
    """What is known to be beneath the place pose, and how far."""

    @property
    def motions(self) -> list[Follow]:
        return [step for step in self.steps if isinstance(step, Follow)]

    @property
    def duration(self) -> float:
        """In s, without the gripper's time."""
        return sum(step.trajectory.duration for step in self.motions)


@dataclass(frozen=True, eq=False)
class PickPlan:
    """A pick and place as its straight moves, for a `Cell`."""

    grasp: Grasp
    moves: dict[str, Move]
    """In order, by the keyframe at which each ends."""
    X_WO_placed: Array
    required_force: float
    """N on each pad, the most over the whole carry."""
    grip_force: float
    source: Plan | None = None
    """The plan that it was made from."""

    @classmethod
    def of(cls, plan: Plan) -> "PickPlan":
        assert plan.grasp is not None and plan.X_WO_placed is not None
        moves = {step.phase: step.move for step in plan.steps if isinstance(step, Track)}
        return cls(plan.grasp, moves, plan.X_WO_placed, plan.required_force, plan.grip_force, plan)

    @property
    def X_WG(self) -> Array:
        return self.moves["pick"].X_WB
