"""Builds a plan's path one leg at a time, each checked for collisions."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.kinematics.line import JointPath, straight_path
from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.motion.touch.contact import USUAL_POLICY, ContactPolicy, allow_touching
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Straight
from grasp_planner.pick_place.outcome import Clash, Fault
from grasp_planner.pick_place.plan import Drag, Follow, Grip, Insertion, Margins, Part, Release, Site
from grasp_planner.pick_place.routes.keyframes import Keyframes
from grasp_planner.planning.curves import points_on
from grasp_planner.robot import Arm, CollisionModel
from grasp_planner.robot.collision.model import STRIDE, Collision
from grasp_planner.spatial import Array
from grasp_planner.world import Body
from grasp_planner.world.edit import Edit

GRAZE = 0.0005  # m: the hand's clearance in an approach and in a retreat
SELF_CLEARANCE = DiffIKOptions().self_clearance
_ARM_GRAZE = 0.007  # m: that of the links behind it, which have no need to come so near
_GLANCE = 0.04  # m between looks at a leg. Most that fail are then quick to refuse; the timed one is proved.
_TOUCHING = 0.002  # m
_TILT_SPACING = 0.1  # rad between looks at the tilt


class Stage:
    """The surroundings of some motions: the goal's, `bodies` too, and the hand's joints at `fingers`."""

    def __init__(self, context: Context, fingers: Mapping[str, float], *bodies: Body | None) -> None:
        self.context, self.fingers, self._overlay = context, fingers, context.overlay.adding(*bodies)
        self.held = next((body for body in bodies if body and body.is_held), None)

    @classmethod
    def carrying(cls, context: Context, held: Body) -> "Stage":
        return cls(
            context, context.hand.posture(held.hold.closed_posture) if held.hold else context.fingers, held
        )

    @cached_property
    def collision(self) -> CollisionModel:
        context = self.context
        joints = {**context.state.positions, **self.fingers}
        return context.collision.in_world(self._overlay.over(context.world), joints)

    def hand_fault(self, phase: str, X_WG: Array, site: Site) -> Fault | None:
        """What the gripper alone would hit there. It spares the search for a posture."""
        if not (hit := self.collision.tool_collision(X_WG)):
            return None
        clash = Clash(self.collision, self.fingers, (hit.first, hit.second), self.context.q[None], X_WG)
        return Fault(phase, str(hit), site, clash=clash)

    def touched_at(self, path: Array, within: float = _TOUCHING) -> frozenset[str]:
        """The names of the bodies `within` m of the hand or what it holds, at any of those postures."""
        collision, names = self.collision, set[str]()
        of_tool, obstacles = collision.moves_with_tool(), {body.name for body in collision.world.obstacles}
        for q in path:
            near = collision.near(q, within, 0.0)
            names.update(
                collision.pair_names(pair)[1] for pair in near.pairs[near.spare < 0] if of_tool[pair]
            )
        return frozenset(names & obstacles)

    def margins(self, is_close: bool) -> Margins:
        clearance = self.context.options.clearance
        if not is_close:
            return Margins(self._overlay, self.fingers, clearance, False)
        near, behind = min(GRAZE, clearance), min(_ARM_GRAZE, clearance)
        return Margins(self._overlay, self.fingers, near, True, arm_clearance=behind)


@dataclass(frozen=True, eq=False)
class Manner:
    """How a leg is moved, where that is not as usual. The arm stops before it and after it."""

    speed: float  # m/s of the tool, at most
    contact: ContactPolicy = USUAL_POLICY
    by_touch: "Reach | Insertion | Drag | None" = None
    effect: Edit = dataclasses.field(default_factory=Edit)


class Reach(NamedTuple):
    """The path of a `Guard`, before it is timed."""

    path: JointPath
    must_touch: bool


class Leg(NamedTuple):
    """One phase's path, untimed. If it `is_close`, it may come within `GRAZE`, and lift or land things."""

    phase: str
    stage: Stage
    path: JointPath
    site: Site = Site.TRANSFER
    is_close: bool = False
    is_straight: bool = False  # for the tool
    is_whole: bool = False  # the goal asked for it, so no blend may cut into it
    manner: Manner | None = None
    curves: Array | None = None  # of a planned path, of which `path` has only the ends

    @property
    def margins(self) -> Margins:
        margins = self.stage.margins(self.is_close)
        return margins._replace(may_touch=self.manner.contact.may_touch) if self.manner else margins

    @property
    def points(self) -> Array:
        """Rows of joint positions, between which it is nearly straight."""
        return self.path.points if self.curves is None or not len(self.curves) else points_on(self.curves, 4)

    def obstruction(self, path: Array, stride: float = STRIDE) -> Collision | None:
        """Of some joint positions on or near it."""
        return _first_collision(self.stage.collision, path, self.margins, self.path.points[[0, -1]], stride)

    def fault(self, hit: Collision) -> Fault:
        clash = Clash(self.stage.collision, self.stage.fingers, (hit.first, hit.second), self.points)
        return Fault(self.phase, str(hit), self.site, hit.is_of_held, clash)


@dataclass(frozen=True, eq=False)
class Route:
    """The steps so far, and where they leave the arm. Once it has a fault, it takes no more."""

    q: Array
    steps: tuple[Leg | Grip | Release, ...] = ()
    fault: Fault | None = None
    site: Site = Site.TRANSFER  # of the legs that are added next

    @property
    def legs(self) -> list[Leg]:
        return [step for step in self.steps if isinstance(step, Leg)]

    @property
    def start(self) -> Array:
        return self.legs[0].path.points[0] if self.legs else self.q

    @cached_property
    def travel(self) -> float:
        """The length of its path in the space of the joints, in rad."""
        return float(sum(np.linalg.norm(np.diff(leg.points, axis=0), axis=1).sum() for leg in self.legs))

    def at(self, site: Site) -> "Route":
        return dataclasses.replace(self, site=site)

    def failing(self, fault: Fault) -> "Route":
        return self if self.fault else Route(self.q, fault=fault)

    def then(self, *steps: Leg | Grip | Release) -> "Route":
        if self.fault:
            return self
        ends = [self.q, *(step.path.points[-1] for step in steps if isinstance(step, Leg))]
        return Route(ends[-1], (*self.steps, *steps), site=self.site)

    def followed_by(self, later: "Route") -> "Route":
        return self.failing(later.fault) if later.fault else self.then(*later.steps)

    def through(self, stage: Stage, keyframes: Keyframes) -> "Route":
        """Straight moves to each pose in turn, at the full clearance."""
        route = self
        for phase, X_WG in keyframes:
            route = route.straight(stage, phase, X_WG)
        return route

    def straight(
        self,
        stage: Stage,
        phase: str,
        X_WG: Array,
        close: Straight | None = None,
        manner: Manner | None = None,
    ) -> "Route":
        """The tool's straight move. An approach or a retreat is `close`, with what the goal says of it."""
        if self.fault:
            return self
        return self.along(stage, phase, straight_path(stage.context.arm, self.q, X_WG), close, manner)

    def along(
        self,
        stage: Stage,
        phase: str,
        path: JointPath | str,
        close: Straight | None,
        manner: Manner | None = None,
    ) -> "Route":
        """A straight move of the tool whose path is known, or known not to exist."""
        if isinstance(path, str):
            return self.failing(Fault(phase, path, self.site))
        is_close, is_whole = close is not None, close is not None and close.is_set
        leg = Leg(phase, stage, path, self.site, is_close, is_straight=True, is_whole=is_whole, manner=manner)
        return self._checked(leg)

    def to_joints(self, stage: Stage, phase: str, q: Array) -> "Route":
        """The joints' straight move."""
        return self._checked(Leg(phase, stage, JointPath(np.array([self.q, q])), self.site))

    def _checked(self, leg: Leg) -> "Route":
        if self.fault:
            return self
        leg.stage.context.check_stop()
        hit = leg.obstruction(leg.path.points, _GLANCE)
        return self.failing(leg.fault(hit)) if hit else self.then(leg)


def tilts(arm: Arm, points: Array) -> Array:
    """By how many rad the tool has tipped since the first of some joint positions, at steps along them."""
    along = np.append(0.0, np.cumsum(np.abs(np.diff(points, axis=0)).max(axis=1)))
    steps = np.linspace(0, along[-1], int(along[-1] / _TILT_SPACING) + 2)
    path = np.transpose([np.interp(steps, along, joint) for joint in points.T])
    ups = np.array([arm.tool_pose(q)[2, :3] for q in path])
    return np.asarray(np.arccos(np.clip(ups @ ups[0], -1, 1)))


def obstruction(step: Follow, part: Part, collision: CollisionModel, since: float = 0.0) -> Collision | None:
    """What is across a part of a step from that time on. `collision` has the part's overlay and fingers."""
    trajectory, since = step.trajectory, max(since, part.start)
    times = trajectory.sample_times()
    path = trajectory.positions(np.r_[since, times[(times > since) & (times < part.end)], part.end])
    return _first_collision(collision, path, part.margins, trajectory.positions([part.start, part.end]))


def _first_collision(
    collision: CollisionModel, path: Array, margins: Margins, ends: Array, stride: float = STRIDE
) -> Collision | None:
    self_clearance = SELF_CLEARANCE - margins.tolerance
    clearance = max(margins.clearance - margins.tolerance, margins.clearance / 2)
    limits = collision.limits_from(path[0], clearance, self_clearance, ends if margins.may_land else ())
    if margins.arm_clearance > margins.clearance:
        wider = collision.limits_from(path[0], margins.arm_clearance - margins.tolerance, self_clearance)
        limits = np.where(collision.moves_with_tool(), limits, np.maximum(limits, wider))
    return collision.first_collision(path, allow_touching(collision, limits, margins.may_touch), stride)
