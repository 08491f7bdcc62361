"""What planning one goal may use. None of it moves, or changes with time."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from grasp_planner.mechanics import Candidate, Load, ScoreOptions, score_grasps
from grasp_planner.motion.move import MoveLimits
from grasp_planner.motion.touch.contact import approach_speed
from grasp_planner.pick_place.goal import Goal
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import CellState
from grasp_planner.robot import Arm, CollisionModel, Hand
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World
from grasp_planner.world.overlay import Overlay

_TOUCH_MARGIN = 0.8  # for the force at which a touch is first felt, and for a slow servo


class Score(NamedTuple):
    """The scorer's verdict on the candidate at `place` in the request."""

    place: int
    feasible: bool
    required_force: float
    reason: str


def score_here(candidates: Sequence[Candidate], load: Load, max_force: float) -> list[Score]:
    """Best first."""
    verdicts = score_grasps(candidates, load, ScoreOptions(max_normal_force=max_force))
    return [Score(v.index, v.feasible, v.required_force, v.reason) for v in verdicts]


class Services(NamedTuple):
    """A scorer, such as another process's, and a way to give up."""

    score: Callable[[Sequence[Candidate], Load, float], list[Score]] = score_here
    should_stop: Callable[[], bool] = lambda: False


@dataclass(frozen=True, eq=False)
class Context:
    collision: CollisionModel
    hand: Hand
    home: Array
    options: PickOptions
    state: CellState
    overlay: Overlay
    services: Services
    max_force: float | None = None  # N of contact that stops the goal. None: the servo's own limit.
    joint_stiffness: tuple[float, ...] = ()  # as in the preset

    @property
    def arm(self) -> Arm:
        return self.collision.arm

    @property
    def world(self) -> World:
        return self.state.world

    @property
    def q(self) -> Array:
        return self.state.q(self.arm.joint_names)

    @property
    def pivot(self) -> Array:
        return self.arm.pivot(self.q)

    @property
    def fingers(self) -> dict[str, float]:
        return {name: self.state.positions[name] for name in self.hand.joints}

    @cached_property
    def obstacles(self) -> tuple[Body, ...]:
        return self.overlay.over(self.world).obstacles

    @property
    def touch_speed(self) -> float:
        """m/s at which a touch presses with no more than `touch_force`, and the goal's `max_force`."""
        return _TOUCH_MARGIN * approach_speed(min(self.options.touch_force, self.max_force or math.inf))

    def hiding(self, bodies: Sequence[Body]) -> "Context":
        """Without the world's bodies of those names."""
        hidden = (*self.overlay.hidden, *(body.name for body in bodies))
        return dataclasses.replace(self, overlay=self.overlay._replace(hidden=hidden)) if bodies else self

    def check_stop(self) -> None:
        if self.services.should_stop():
            raise Stop(Outcome.CANCELED, "canceled")


def options_for(goal: Goal, options: PickOptions) -> PickOptions:
    changes = {
        name: value for name in ("clearance", "safety_factor") if (value := getattr(goal, name)) is not None
    }
    if goal.speed:
        ratio = min(goal.speed / options.linear_speed, 1.0)
        changes |= {
            "linear_speed": goal.speed,
            "angular_speed": ratio * options.angular_speed,
            "linear_acceleration": ratio**2 * options.linear_acceleration,
            "angular_acceleration": ratio**2 * options.angular_acceleration,
        }
    elif options.full_speed:
        changes |= {
            name: math.inf for name, usual in vars(MoveLimits()).items() if getattr(options, name) == usual
        }
    return dataclasses.replace(options, **changes)
