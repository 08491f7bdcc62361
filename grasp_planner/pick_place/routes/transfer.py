"""The one way from A to B: a line, then an arch round the base, then the motion planner.

What follows a transfer, such as an approach, is straight and depends on the posture in which the transfer
ends. So it is worked out first from each posture that could begin it, and the planner joins the arm to one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from grasp_planner.motion.kinematics.line import JointPath
from grasp_planner.motion.move import pose_error
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Straight
from grasp_planner.pick_place.outcome import Fault
from grasp_planner.pick_place.plan import Site
from grasp_planner.pick_place.routes.keyframes import UP, arch_to, line_to, moved, turn_between
from grasp_planner.pick_place.routes.route import SELF_CLEARANCE, Leg, Route, Stage, tilts
from grasp_planner.planning import MotionOptions, MotionPlanner
from grasp_planner.planning.endpoints import postures_at
from grasp_planner.planning.planner import UPRIGHT
from grasp_planner.spatial import Array

T = TypeVar("T")

_DIRECT_TRIES = 4
_SHORT_SWING = np.radians(45)  # about the base: a longer chord would pull a load in toward the arm
_CROWN = 0.3  # how much higher an arch's middle is than its ends, as a share of `lift_height`
_SPARE = 0.0015  # m beyond the clearance, for the planner's slack
_TILT_SLACK = 0.05  # rad beyond what the ends need
_DESCENTS, _MAX_DESCENTS = 8, 900  # of IK: for one pose, and for one goal
_SAMPLES, _MAX_SEARCHES = 8000, 10
_LEVER = 0.35  # m of the tool's travel that a rad of the joints' usually gives
_LONG_FACTOR, _LONG_MARGIN = 1.3, 0.3  # a route is long past so many times the least travel, and so many rad
_TIPPING_COST = 100.0  # rad of travel that one rad of needless tilt is worth


class Target(NamedTuple):
    """Where a transfer ends: at a pose of the grasp frame and, if `q` is given, in that posture."""

    phase: str
    X_WG: Array
    onward: Callable[[Route], Route] = lambda route: route
    """Adds the straight moves that follow."""
    q: Array | None = None


class Way(NamedTuple):
    """A route that has a transfer in it. One that `is_poor` is long, or tips its load."""

    route: Route
    needless_tilt: float = 0.0  # rad
    is_poor: bool = False

    @property
    def cost(self) -> float:
        return self.route.travel + _TIPPING_COST * self.needless_tilt

    def after(self, earlier: "Way") -> "Way":
        """Rated together with the way that its route begins with."""
        return Way(self.route, self.needless_tilt + earlier.needless_tilt, self.is_poor or earlier.is_poor)


def direct_first(
    choices: Iterable[T], direct: Callable[[T], Iterator[Way]], detour: Callable[[T], Iterator[Way]]
) -> Iterator[Way]:
    """The direct ways of a few choices come before any detour, unless one of them is free but poor."""
    waiting = []
    for count, choice in enumerate(choices, 1):
        is_free = False
        for way in direct(choice):
            is_free |= way.route.fault is None
            yield way
        waiting.append(choice)
        if is_free:
            yield from detour(waiting.pop())
        if count >= _DIRECT_TRIES:
            yield from (way for each in waiting for way in detour(each))
            waiting = []
    yield from (way for each in waiting for way in detour(each))


def best_first(ways: Iterable[Way], patience: int = 3) -> Iterator[Way]:
    """Faults and good ways as they come. Poor ones wait for a good one, up to `patience` of them."""
    waiting: list[Way] = []
    for way in ways:
        if way.route.fault:
            yield way
            continue
        waiting = sorted([*waiting, way], key=lambda each: each.cost)
        if not way.is_poor or len(waiting) >= patience:
            yield from waiting
            waiting = []
    yield from waiting


class Transfers:
    """Its budgets are for one goal, and are counts, so that the same goal gets the same answer."""

    def __init__(self, context: Context) -> None:
        self._context, self._rng = context, np.random.default_rng(context.options.seed)
        # With no obstacle at all, not even the floor is known, and a path could swing through it.
        may_detour = context.options.motion != "straight" and bool(context.obstacles)
        self._descents_left = _MAX_DESCENTS
        self._searches_left = _MAX_SEARCHES if may_detour else 0

    @property
    def can_detour(self) -> bool:
        return self._descents_left > 0 and self._searches_left > 0

    def direct(
        self, stage: Stage, start: Route, target: Target, is_line_first: bool = False
    ) -> Iterator[Way]:
        """A line and then ever higher arches, until one is free. A line that `is_line_first` never rises."""
        for transfer in self._direct_transfers(stage, Route(start.q), target, is_line_first):
            way = self._rated(
                stage, start, transfer, target.onward(Route(transfer.q)) if not transfer.fault else transfer
            )
            yield way
            if not transfer.fault and (way.route.fault is None or way.route.fault.site is not Site.TRANSFER):
                return  # a higher arch would be longer, and would end alike

    def detour(self, stage: Stage, start: Route, targets: Sequence[Target]) -> Iterator[Way]:
        """A planned path to the posture, at any of the targets, that is cheapest to reach."""
        if not self.can_detour or not targets:
            return
        onward = [route for target in targets for route in self.onward_from(stage, target, start.q)]
        free = [route for route in onward if not route.fault]
        if not free:
            yield from map(Way, onward[:1])
            return
        transfer = self._planned(stage, targets[0].phase, start.q, np.array([each.start for each in free]))
        chosen = min(free, key=lambda each: np.abs(each.start - transfer.q).max())
        yield self._rated(stage, start, transfer, chosen)

    def onward_from(self, stage: Stage, target: Target, near: Array) -> list[Route]:
        """What follows from each free posture at the target, or the fault if there is no such posture."""
        self._context.check_stop()
        if target.q is not None:
            return [target.onward(Route(target.q))]
        if fault := stage.hand_fault(target.phase, target.X_WG, Site.TRANSFER):
            return [Route(near, fault=fault)]
        postures, cause = self._postures(stage, target.X_WG, near)
        clear = [q for q in postures if self.is_clear(stage, q)]
        return [target.onward(Route(q)) for q in clear] or [Route(near, fault=Fault(target.phase, cause))]

    def is_clear(self, stage: Stage, q: Array) -> bool:
        """Whether a planned path could end there with its whole clearance."""
        near = stage.collision.near(q, self._context.options.clearance + _SPARE, SELF_CLEARANCE + _SPARE)
        return bool((near.spare >= 0).all())

    def _postures(self, stage: Stage, X_WG: Array, near: Array) -> tuple[list[Array], str]:
        """Free ones with the grasp frame there, and the cause to give if none of them serves."""
        self._descents_left -= _DESCENTS
        found, hit = postures_at(stage.collision, X_WG, [near, self._context.home], self._rng, _DESCENTS)
        if found and (pair := stage.collision.nearest(found[0])):
            return found, f"{pair.first} would come within the clearance of {pair.second}"
        if hit and hit.collision:
            return found, f"{hit.collision.first} would hit {hit.collision.second}"
        return found, "the pose is out of the arm's reach"

    def _direct_transfers(
        self, stage: Stage, start: Route, target: Target, is_line_first: bool
    ) -> Iterator[Route]:
        X_WA, X_WB = self._context.arm.tool_pose(start.q), target.X_WG
        lift, pivot = self._context.options.lift_height, self._context.arm.pivot(start.q)
        postures = [] if target.q is None else [target.q]
        if target.q is None:
            is_short_swing = abs(turn_between(X_WA[:3, 3], X_WB[:3, 3], pivot)) < _SHORT_SWING
            if is_line_first:
                yield start.straight(stage, target.phase, X_WB)
            elif is_short_swing or stage.held is None:
                yield start.through(stage, line_to(X_WA, target.phase, X_WB))
            for rise in (0.0, lift):
                yield start.through(stage, arch_to(X_WA, target.phase, X_WB, rise, _CROWN * lift, pivot))
            if is_line_first and not self.can_detour:
                postures = self._postures(stage, X_WB, start.q)[0][:1]
        for q in postures:
            yield start.to_joints(stage, target.phase, q)
            for rise in (lift, 2 * lift):  # for a hand that is among low things
                yield start.straight(stage, "rise", moved(X_WA, rise * UP), Straight()).to_joints(
                    stage, target.phase, q
                )

    def _planned(self, stage: Stage, phase: str, q: Array, goals: Array) -> Route:
        options, max_tilt = self._context.options, np.inf
        if stage.held:
            needed = min(tilts(self._context.arm, np.array([q, goal]))[-1] for goal in goals)
            max_tilt = max(options.max_tilt, needed + _TILT_SLACK)
        settings = MotionOptions(
            clearance=options.clearance + _SPARE,
            self_clearance=SELF_CLEARANCE + _SPARE,
            max_tilt=max_tilt,
            max_samples=_SAMPLES,
            time_limit=np.inf,
            safety_factor=1.0,  # the route is timed later, as a whole
        )
        self._searches_left -= 1
        result = MotionPlanner(stage.collision, settings).plan(
            stage.collision.world,
            q,
            goals,
            seed=int(self._rng.integers(2**31)),
            should_stop=self._context.services.should_stop,
        )
        if result.path is None:
            return Route(q, fault=Fault(phase, result.reason))
        return Route(q).then(Leg(phase, stage, JointPath(result.path[[0, -1]]), curves=result.curves))

    def _rated(self, stage: Stage, start: Route, transfer: Route, onward: Route) -> Way:
        route = start.followed_by(transfer).followed_by(onward)
        if route.fault:
            return Way(route)
        arm, needless_tilt = self._context.arm, 0.0
        if stage.held:
            tipped = tilts(arm, np.vstack([leg.points for leg in transfer.legs]))
            if tipped.max() > max(self._context.options.max_tilt, tipped[-1] + _TILT_SLACK) + 1e-3:
                cause = f"the object would tip by {tipped.max():.1f} rad, past max_tilt"
                return Way(route.failing(Fault(transfer.legs[-1].phase, cause)))
            needless_tilt = max(tipped.max() - tipped[-1] - UPRIGHT, 0.0)
        offset = pose_error(arm.tool_pose(start.q), arm.tool_pose(transfer.q))
        usual = np.hypot(np.linalg.norm(offset[:3]) / _LEVER, np.linalg.norm(offset[3:]))
        least = min(float(np.linalg.norm(transfer.q - start.q)), usual)
        is_poor = needless_tilt > 0 or transfer.travel > _LONG_FACTOR * least + _LONG_MARGIN
        return Way(route, needless_tilt, is_poor)
