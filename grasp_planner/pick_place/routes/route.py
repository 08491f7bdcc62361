"""Builds a plan's path one leg at a time, each checked for collisions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.kinematics.line import JointPath, straight_path
from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Straight
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Follow, Grip, Margins, Part, Release
from grasp_planner.planning.curves import points_on
from grasp_planner.robot import CollisionModel
from grasp_planner.robot.collision.model import STRIDE, Collision
from grasp_planner.spatial import Array
from grasp_planner.world import Body

GRAZE = 0.0005  # m: the hand's clearance in an approach and in a retreat
_ARM_GRAZE = 0.007  # m: that of the links behind it, which have no need to come so near
_GLANCE = 0.04  # m between looks at a leg. Most that fail are then quick to refuse; the timed one is proved.
_SELF_CLEARANCE = DiffIKOptions().self_clearance


class Fault(NamedTuple):
    phase: str
    cause: str
    is_objects_own: bool = False
    """The object hits an obstacle, so another grasp would fare no better."""
    clash: "Clash | None" = None

    def __str__(self) -> str:
        return f"{self.phase}: {self.cause}"


SLIPS = Fault("carry", "the object would slip, however slowly it went")


class Stage:
    """The surroundings of some motions: the goal's, `bodies` too, and the fingers at `width`."""

    def __init__(self, context: Context, width: float, *bodies: Body | None) -> None:
        self.context, self._width, self._overlay = context, width, context.overlay.adding(*bodies)

    @cached_property
    def collision(self) -> CollisionModel:
        context = self.context
        return context.collision.in_world(
            self._overlay.over(context.world), context.hand.posture(self._width)
        )

    def has_room_for_hand(self, X_WG: Array) -> bool:
        """Whether the gripper alone would be free there. It spares the search for a posture."""
        return not self.collision.tool_collision(X_WG)

    def margins(self, is_close: bool) -> Margins:
        clearance = self.context.options.clearance
        if not is_close:
            return Margins(self._overlay, self._width, clearance, False)
        return Margins(
            self._overlay, self._width, min(GRAZE, clearance), True, 0.0, min(_ARM_GRAZE, clearance)
        )


class Clash(NamedTuple):
    """What it takes to show a collision."""

    stage: Stage
    pair: tuple[str, str]
    path: Array  # rows of joint positions, along which it happens
    X_WG: Array | None = None  # or else the hand's pose, for which `path` has only a posture to start from


class Leg(NamedTuple):
    """One phase's path, untimed. If it `is_close`, it may come within `GRAZE`, and lift or land things."""

    phase: str
    stage: Stage
    path: JointPath
    is_close: bool = False
    is_straight: bool = False  # for the tool
    is_whole: bool = False  # the goal asked for it, so no blend may cut into it
    curves: Array | None = None  # of a planned path, of which `path` has only the ends

    @property
    def margins(self) -> Margins:
        return self.stage.margins(self.is_close)

    def obstruction(self, path: Array, stride: float = STRIDE) -> Collision | None:
        """Of some joint positions on or near it."""
        return _first_collision(self.stage.collision, path, self.margins, self.path.points[[0, -1]], stride)

    def fault(self, hit: Collision) -> Fault:
        points = self.path.points if self.curves is None else points_on(self.curves, 4)
        return Fault(self.phase, str(hit), hit.is_of_held, Clash(self.stage, (hit.first, hit.second), points))


@dataclass(frozen=True, eq=False)
class Route:
    """The steps so far, and where they leave the arm. Once it has a fault, it takes no more."""

    q: Array
    steps: tuple[Leg | Grip | Release, ...] = ()
    fault: Fault | None = None

    @property
    def start(self) -> Array:
        return next((step.path.points[0] for step in self.steps if isinstance(step, Leg)), self.q)

    def then(self, *steps: Grip | Release) -> "Route":
        return self if self.fault else Route(self.q, (*self.steps, *steps))

    def through(self, stage: Stage, keyframes: dict[str, Array]) -> "Route":
        """Straight moves to each pose in turn, at the full clearance."""
        route = self
        for phase, X_WG in keyframes.items():
            route = route.straight(stage, phase, X_WG)
        return route

    def straight(self, stage: Stage, phase: str, X_WG: Array, close: Straight | None = None) -> "Route":
        """The tool's straight move. An approach or a retreat is `close`, with what the goal says of it."""
        if self.fault:
            return self
        return self.along(stage, phase, straight_path(stage.context.arm, self.q, X_WG), close)

    def along(self, stage: Stage, phase: str, path: JointPath | str, close: Straight | None) -> "Route":
        """A straight move of the tool whose path is known, or known not to exist."""
        if self.fault or isinstance(path, str):
            return Route(self.q, fault=self.fault or Fault(phase, str(path)))
        return self._checked(Leg(phase, stage, path, close is not None, True, bool(close and close.is_set)))

    def to_joints(self, stage: Stage, phase: str, q: Array) -> "Route":
        """The joints' straight move."""
        return self if self.fault else self._checked(Leg(phase, stage, JointPath(np.array([self.q, q]))))

    def _checked(self, leg: Leg) -> "Route":
        leg.stage.context.check_stop()
        if hit := leg.obstruction(leg.path.points, _GLANCE):
            return Route(self.q, fault=leg.fault(hit))
        return Route(leg.path.points[-1], (*self.steps, leg))


def obstruction(step: Follow, part: Part, collision: CollisionModel, since: float = 0.0) -> Collision | None:
    """What is across a part of a step from that time on. `collision` has the part's overlay and width."""
    trajectory, since = step.trajectory, max(since, part.start)
    times = trajectory.sample_times()
    path = trajectory.positions(np.r_[since, times[(times > since) & (times < part.end)], part.end])
    return _first_collision(collision, path, part.margins, trajectory.positions([part.start, part.end]))


def no_motion(what: str, faults: Sequence[Fault]) -> Stop:
    counts = Counter(map(str, faults))
    reasons = "; ".join(f"{count} × {fault}" for fault, count in counts.most_common(4))
    return Stop(Outcome.NO_MOTION, f"{what}none of {counts.total()} motions works: {reasons}", faults)


def _first_collision(
    collision: CollisionModel, path: Array, margins: Margins, ends: Array, stride: float = STRIDE
) -> Collision | None:
    self_clearance = _SELF_CLEARANCE - margins.tolerance
    clearance = max(margins.clearance - margins.tolerance, margins.clearance / 2)
    limits = collision.limits_from(path[0], clearance, self_clearance, ends if margins.may_land else ())
    if margins.arm_clearance > margins.clearance:
        wider = collision.limits_from(path[0], margins.arm_clearance - margins.tolerance, self_clearance)
        limits = np.where(collision.moves_with_tool(), limits, np.maximum(limits, wider))
    return collision.first_collision(path, limits, stride)
