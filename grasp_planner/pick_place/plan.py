"""A plan is data: typed steps that can be shown, checked again and run, from one state of the cell."""

import dataclasses
import enum
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.probe import Landing
from grasp_planner.grasping import Grasp
from grasp_planner.motion.move import progress
from grasp_planner.motion.touch.contact import USUAL_POLICY, ContactPolicy
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.pick_place.goal import Pick
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World
from grasp_planner.world.edit import Edit, Key
from grasp_planner.world.finger_grip import Posture
from grasp_planner.world.overlay import Overlay

_REJOINING_POINTS = 60
_FADING = 0.6  # of a motion's time, at its end, in which an offset is taken out


class CellState(NamedTuple):
    """All that a skill plans from. The arm is at rest."""

    world: World
    positions: Mapping[str, float]
    """Of the arm's and the hand's joints, by name. Others, such as a second arm's, may be there too."""
    least_force: float = math.inf
    """N: the lightest touch that the arm feels. It is infinite with no force sensor."""

    @property
    def can_feel(self) -> bool:
        return self.least_force < math.inf

    def q(self, joints: tuple[str, ...]) -> Array:
        return np.array([self.positions[name] for name in joints])


class Site(enum.Enum):
    """Where in a goal a motion or a fault lies."""

    TRANSFER = enum.auto()
    PICK = enum.auto()  # the approach, the grip and the lift
    PLACE = enum.auto()  # the descent, the release and the retreat


class Margins(NamedTuple):
    """What a motion was checked against, beside the world, and how."""

    overlay: Overlay
    fingers: Mapping[str, float]  # the positions of the hand's joints
    clearance: float  # m
    may_land: bool  # the held body may touch what it is lifted from or set on
    tolerance: float = 0.0  # m of the clearance, and up to half of it, that timing the path may have used
    arm_clearance: float = 0.0  # m, where it is more than `clearance`, of the links behind the tool
    may_touch: frozenset[str] = frozenset()  # the bodies that the hand and what it holds may press on


class Part(NamedTuple):
    """One phase of a motion, from `start` to `end` in s on its trajectory's clock."""

    phase: str  # a label for people
    start: float
    end: float
    margins: Margins
    site: Site = Site.TRANSFER


class Guard(NamedTuple):
    """A motion that goes on until it touches something."""

    motion: "Follow"  # as far as it may go, which can be past where the touch is expected
    must_touch: bool


class Insertion(NamedTuple):
    """How to seat the held object by touch. The axes F have z into the opening, and x toward its far wall."""

    R_WF: Array
    p_GL: Array  # the object's leading point, which enters first
    p_GT: Array  # the middle of its tip
    X_WG_seated: Array
    depth: float | None  # m from the rim to the seat, if the opening is known
    bearable: Array  # N at the tip along x, y and z, at which the grasp slips


class Drag(NamedTuple):
    """Press down on an object, and slide it."""

    force: float  # N
    travel: Array  # m in W
    passed: frozenset[str]  # the bodies that the hand may pass closer than the servo's clearance


@dataclass(frozen=True, eq=False)
class Follow:
    """Follow a trajectory of the joints, which joins its `parts` without a stop."""

    trajectory: Trajectory
    parts: tuple[Part, ...]
    required_force: float = 0.0
    """N on each pad, the most that a held object needs on the way."""
    tilt: float = 0.0
    """rad by which a held object tips on the way, beyond what its two ends need."""
    effect: Edit = dataclasses.field(default_factory=Edit)
    contact: ContactPolicy = USUAL_POLICY
    by_touch: Guard | Insertion | Drag | None = None
    """How the arm feels its way. The trajectory then shows only what is expected."""

    @property
    def phase(self) -> str:
        """The first part's."""
        return self.parts[0].phase

    @property
    def margins(self) -> Margins:
        """The last part's, whose overlay the servo is given."""
        return self.parts[-1].margins

    def part_at(self, time: float) -> Part:
        return next((part for part in self.parts if time < part.end), self.parts[-1])

    def resumed(self, time: float) -> "Follow":
        """The rest of it, from standing still at `time`."""
        rest, left = self.trajectory.resumed(time), [part for part in self.parts[:-1] if part.end > time]
        ends = sorted(rest.nearest_time(self.trajectory.positions(part.end)) for part in left)
        spans = zip([*left, self.parts[-1]], itertools.pairwise([0.0, *ends, rest.duration]), strict=True)
        parts = tuple(part._replace(start=start, end=end) for part, (start, end) in spans)
        during = [
            0.0 if t <= time else rest.nearest_time(self.trajectory.positions(t)) if t < math.inf else t
            for t in self.contact.during
        ]
        contact = dataclasses.replace(self.contact, during=(during[0], during[1]))
        return dataclasses.replace(self, trajectory=rest, parts=parts, contact=contact)

    def rejoined(self, q: Array) -> "Follow":
        """From q, which a touch has left a little off its start. It keeps that offset at first."""
        times, offset = np.linspace(0, self.trajectory.duration, _REJOINING_POINTS), q - self.trajectory.start
        fading = self.trajectory.duration * _FADING
        done, rate, _ = progress(np.clip(1 - (times[-1] - times[:, None]) / fading, 0, 1))
        positions = self.trajectory.positions(times) + (1 - done) * offset
        velocities = self.trajectory.velocities(times) - rate / fading * offset
        return dataclasses.replace(self, trajectory=Trajectory(times, positions, velocities))

    def rewound(self, time: float, phase: str) -> "Follow":
        """Back to its start, from standing still at `time`."""
        back = self.trajectory.reversed().resumed(self.trajectory.duration - time)
        return Follow(back, (self.parts[0]._replace(phase=phase, start=0.0, end=back.duration),))

    def retraced(self, phase: str) -> "Follow":
        """Back along its last part."""
        back = self.trajectory.resumed(self.parts[-1].start).reversed()
        contact = dataclasses.replace(USUAL_POLICY, pressing=self.contact.pressing)
        return Follow(
            back, (self.parts[-1]._replace(phase=phase, start=0.0, end=back.duration),), contact=contact
        )


@dataclass(frozen=True, eq=False)
class Grip:
    """Close on an object, which is then `held`."""

    held: Body
    grasp: Grasp
    taken: tuple[Body, ...] = ()
    """The bodies of the world that stood for the object while it lay there."""
    opens_on_the_way: bool = True
    """False when the hand must be ready before the arm sets out, since there is no room for it otherwise."""
    phase: str = "grasp"

    @property
    def force(self) -> float:
        """N on each pad."""
        return self.held.holding.grip_force

    @property
    def X_WG(self) -> Array:
        return self.held.holding.X_WO_picked @ self.grasp.X_OG

    @property
    def posture(self) -> Posture:
        """In which it leaves the hand."""
        return self.grasp.closed_posture

    @property
    def effect(self) -> Edit:
        return Edit(remove=tuple(map(Key.of, self.taken)), add=(self.held,))

    def with_force(self, force: float) -> "Grip":
        hold = dataclasses.replace(self.held.holding, grip_force=force)
        return dataclasses.replace(self, held=dataclasses.replace(self.held, hold=hold))


@dataclass(frozen=True, eq=False)
class Release:
    """Open the hand, and leave the held object at `X_WO`."""

    X_WO: Array | None
    """None when the hand is empty, or holds something unknown."""
    opening: Posture
    landing: Landing | None
    """What is known to be beneath it, and how far."""
    effect: Edit
    phase: str = "release"

    @property
    def posture(self) -> Posture:
        """In which it leaves the hand."""
        return self.opening

    def moved(self, X: Array) -> "Release":
        """For a hand that has ended elsewhere than planned, by the motion `X` in W."""
        left = tuple(dataclasses.replace(body, X_WO=X @ body.X_WO) for body in self.effect.add)
        return dataclasses.replace(self, effect=dataclasses.replace(self.effect, add=left))


Step = Follow | Grip | Release


@dataclass(frozen=True, eq=False)
class Plan:
    start: CellState
    steps: tuple[Step, ...]
    end_positions: Mapping[str, float]
    stages: Mapping[int, Pick] = dataclasses.field(default_factory=dict)
    """The rows that follow a set-down or a push, and the goal that is left at each."""

    @cached_property
    def end(self) -> CellState:
        """The state that it leaves, from which the next goal can be planned."""
        world = self.start.world
        for step in self.steps:
            world = step.effect.applied_to(world)
        return self.start._replace(world=world, positions=self.end_positions)

    def then(self, later: "Plan", rest: Pick) -> "Plan":
        """`later` starts from this one's `end`, and `rest` is the goal that is left at that point."""
        stages = {row + len(self.steps): goal for row, goal in {0: rest, **later.stages}.items()}
        return Plan(self.start, self.steps + later.steps, later.end_positions, {**self.stages, **stages})

    @property
    def motions(self) -> list[Follow]:
        return [step for step in self.steps if isinstance(step, Follow)]

    @property
    def grips(self) -> list[Grip]:
        return [step for step in self.steps if isinstance(step, Grip)]

    @property
    def releases(self) -> list[Release]:
        return [step for step in self.steps if isinstance(step, Release)]

    @property
    def duration(self) -> float:
        """In s, without the gripper's time."""
        return sum(step.trajectory.duration for step in self.motions)

    @property
    def grasp(self) -> Grasp | None:
        """Of its first grip."""
        return self.grips[0].grasp if self.grips else None

    @property
    def X_WG(self) -> Array | None:
        """That grasp, in W."""
        return self.grips[0].X_WG if self.grips else None

    @property
    def grip_force(self) -> float:
        """N on each pad: of its first grip, or else of the one that it starts with."""
        held = self.grips[0].held if self.grips else self.start.world.held
        return held.hold.grip_force if held and held.hold else 0.0

    @property
    def required_force(self) -> float:
        """N on each pad, the most over its motions."""
        return max((step.required_force for step in self.motions), default=0.0)

    @property
    def tilt(self) -> float:
        """rad by which a held object tips on the way, beyond what the goal needs."""
        return max((step.tilt for step in self.motions), default=0.0)

    @property
    def X_WO_placed(self) -> Array | None:
        """Where its last release leaves the object."""
        return self.releases[-1].X_WO if self.releases else None

    @property
    def landing(self) -> Landing | None:
        """What is known to be beneath that pose, and how far."""
        return self.releases[-1].landing if self.releases else None

    def gripping_with(self, least: float) -> "Plan":
        """The same motions, with grips of at least so many N."""
        steps = (s.with_force(max(least, s.force)) if isinstance(s, Grip) else s for s in self.steps)
        return dataclasses.replace(self, steps=tuple(steps))
