"""A plan is data: typed steps that can be shown, checked again and run."""

import dataclasses
import itertools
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
    tolerance: float = 0.0  # m of the clearance, and up to half of it, that timing the path may have used
    arm_clearance: float = 0.0  # m, where it is more than `clearance`, of the links behind the tool


class Part(NamedTuple):
    """One phase of a motion, from `start` to `end` in s on its trajectory's clock."""

    phase: str
    start: float
    end: float
    margins: Margins
    keyframes: tuple[Array, Array] | None = None
    """Of a straight move of the tool: its poses at the corners that the motion rounds."""


@dataclass(frozen=True, eq=False)
class Follow:
    """Follow a trajectory of the joints. It may join several phases without a stop.

    Then `phase` is the first one's, and `margins` the last one's, whose overlay the servo is given.
    """

    phase: str
    trajectory: Trajectory
    margins: Margins
    joined: tuple[Part, ...] = dataclasses.field(default=(), kw_only=True)

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.joined or (Part(self.phase, 0.0, self.trajectory.duration, self.margins),)

    def slowed(self, factor: float) -> "Follow":
        joined = tuple(
            part._replace(start=part.start * factor, end=part.end * factor) for part in self.joined
        )
        return dataclasses.replace(self, trajectory=self.trajectory.slowed(factor), joined=joined)

    def resumed(self, time: float) -> "Follow":
        """The rest of it, from standing still at `time`."""
        rest, left = self.trajectory.resumed(time), [part for part in self.parts[:-1] if part.end > time]
        ends = [
            0.0,
            *sorted(rest.nearest_time(self.trajectory.positions(part.end)) for part in left),
            rest.duration,
        ]
        spans = zip([*left, self.parts[-1]], itertools.pairwise(ends), strict=True)
        joined = tuple(part._replace(start=start, end=end) for part, (start, end) in spans)
        return Follow(joined[0].phase, rest, self.margins, joined=joined)

    def retraced(self, phase: str) -> "Follow":
        """Back along its last part."""
        return Follow(phase, self.trajectory.resumed(self.parts[-1].start).reversed(), self.margins)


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
    opens_on_the_way: bool = True
    """False when the hand must be ready before the arm sets out, since there is no room for it otherwise."""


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

    def gripping_with(self, least: float) -> "Plan":
        """The same motions, with a grip of at least so many N."""
        force = max(least, self.grip_force)

        def firmer(step: Grip) -> Grip:
            hold = dataclasses.replace(step.held.holding, grip_force=force)
            return dataclasses.replace(step, held=dataclasses.replace(step.held, hold=hold))

        steps = tuple(firmer(step) if isinstance(step, Grip) else step for step in self.steps)
        return dataclasses.replace(self, steps=steps, grip_force=force)

    @property
    def motions(self) -> list[Follow]:
        return [step for step in self.steps if isinstance(step, Follow)]

    @property
    def moves(self) -> dict[str, Move]:
        """The tool's straight moves in order, by the keyframe at which each ends."""
        moves = {}
        for step in self.motions:
            if isinstance(step, Track):
                moves[step.phase] = step.move
            for part in step.joined:
                if part.keyframes:
                    moves[part.phase] = Move(*part.keyframes, max(part.end - part.start, 1e-6))
        return moves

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
        return cls(plan.grasp, plan.moves, plan.X_WO_placed, plan.required_force, plan.grip_force, plan)

    @property
    def X_WG(self) -> Array:
        return self.moves["pick"].X_WB
