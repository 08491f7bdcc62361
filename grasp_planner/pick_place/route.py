"""Builds a plan's motions one at a time, each timed to the limits and checked for collisions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.joint_path import JointPath, ToolMotion, straight_path
from grasp_planner.motion.move import Move
from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Follow, Margins, Step, Track
from grasp_planner.robot import CollisionModel
from grasp_planner.robot.collision.model import Collision
from grasp_planner.spatial import Array
from grasp_planner.world import Body

GRAZE = 0.0005  # m: the clearance of an approach and of a retreat
_SELF_CLEARANCE = DiffIKOptions().self_clearance


class Fault(NamedTuple):
    phase: str
    cause: str
    is_objects_own: bool = False
    """The object hits an obstacle, so another grasp would fare no better."""

    def __str__(self) -> str:
        return f"{self.phase}: {self.cause}"


class Stage:
    """The surroundings of some motions: the goal's, `bodies` too, and the fingers at `width`."""

    def __init__(self, context: Context, width: float, *bodies: Body | None) -> None:
        self.context, self._width, self._overlay = context, width, context.overlay.adding(*bodies)
        self.collision = context.collision.in_world(
            self._overlay.over(context.world), context.hand.posture(width)
        )

    def has_room_for_hand(self, X_WG: Array) -> bool:
        """Whether the gripper alone would be free there. It spares the search for a posture."""
        return not self.collision.tool_collides(X_WG)

    def margins(self, is_close: bool) -> Margins:
        clearance = self.context.options.clearance
        return Margins(self._overlay, self._width, min(GRAZE, clearance) if is_close else clearance, is_close)


@dataclass(frozen=True, eq=False)
class Route:
    """The steps so far, and where they leave the arm. Once it has a fault, it takes no more."""

    q: Array
    steps: tuple[Step, ...] = ()
    fault: Fault | None = None

    @property
    def start(self) -> Array:
        return next((step.trajectory.start for step in self.steps if isinstance(step, Follow)), self.q)

    def then(self, *steps: Step) -> "Route":
        return self if self.fault else Route(self.q, (*self.steps, *steps))

    def through(self, stage: Stage, keyframes: dict[str, Array]) -> "Route":
        """Straight moves to each pose in turn, at the full clearance."""
        route = self
        for phase, X_WG in keyframes.items():
            route = route.straight(stage, phase, X_WG)
        return route

    def straight(self, stage: Stage, phase: str, X_WG: Array, is_close: bool = False) -> "Route":
        """The tool's straight move. If it `is_close`, it may come within `GRAZE`, and lift or land things."""
        if self.fault:
            return self
        return self.along(stage, phase, straight_path(stage.context.arm, self.q, X_WG), is_close)

    def along(self, stage: Stage, phase: str, path: JointPath | str, is_close: bool) -> "Route":
        """A straight move of the tool whose path is known, or known not to exist."""
        if self.fault or isinstance(path, str):
            return Route(self.q, fault=self.fault or Fault(phase, str(path)))
        arm = stage.context.arm
        ends = arm.tool_pose(path.points[0]), arm.tool_pose(path.points[-1])
        duration = max(Move.quickest(*ends, stage.context.options).duration, path.least_duration(arm))
        return self.checked(
            stage, Track(phase, path.timed(duration), stage.margins(is_close), Move(*ends, duration))
        )

    def to_joints(self, stage: Stage, phase: str, q: Array) -> "Route":
        """The joints' straight move."""
        if self.fault:
            return self
        arm, path = stage.context.arm, JointPath(np.array([self.q, q]))
        duration = max(
            ToolMotion(arm, path.timed(1.0)).least_duration(stage.context.options), path.least_duration(arm)
        )
        return self.checked(stage, Follow(phase, path.timed(duration), stage.margins(is_close=False)))

    def checked(self, stage: Stage, step: Follow) -> "Route":
        """With the step, or with the fault that is across it."""
        stage.context.check_stop()
        if hit := obstruction(step, stage.collision):
            return Route(self.q, fault=Fault(step.phase, str(hit), hit.is_of_held))
        return Route(step.trajectory.end, (*self.steps, step))


def obstruction(step: Follow, collision: CollisionModel, since: float = 0.0) -> Collision | None:
    """What is across a step's path from that time on. `collision` has the step's overlay and width."""
    times = step.trajectory.sample_times()
    path = step.trajectory.positions(np.r_[since, times[times >= since]])
    landings = (step.trajectory.start, step.trajectory.end) if step.margins.may_land else ()
    limits = collision.limits_from(path[0], step.margins.clearance, _SELF_CLEARANCE, landings)
    return collision.first_collision(path, limits)


def no_motion(what: str, faults: Iterable[Fault | None]) -> Stop:
    counts = Counter(map(str, faults))
    reasons = "; ".join(f"{count} × {fault}" for fault, count in counts.most_common(4))
    return Stop(Outcome.NO_MOTION, f"{what}none of {counts.total()} motions works: {reasons}")
