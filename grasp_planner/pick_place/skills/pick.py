"""Plans a pick, alone or with its place: one grasp, with its motion, timing and grip force."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping import Grasp
from grasp_planner.grasping.planner import Reachable
from grasp_planner.mechanics import Candidate
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Pick, PickGoal
from grasp_planner.pick_place.outcome import Fault, Outcome, Stop
from grasp_planner.pick_place.placement.release import placed_in_the_way, with_underside
from grasp_planner.pick_place.plan import Grip, Plan, Site
from grasp_planner.pick_place.routes import grip_force
from grasp_planner.pick_place.routes.keyframes import UP, moved
from grasp_planner.pick_place.routes.route import Leg, Route, Stage
from grasp_planner.pick_place.routes.timing import timed
from grasp_planner.pick_place.routes.transfer import Target, Transfers, Way, best_first, direct_first
from grasp_planner.pick_place.skills import place
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState

_SAME_SPOT = 0.015  # m between two grasps that would fail alike
_FAILED_BEFORE = 2.0  # the cost of being such a grasp
_DEEPEST_SEAT = 0.01  # m: an object that seems to be deeper in something was not merely seen a little off
_ROUNDING = 1e-6  # kg
_HINTED_SPOTS = 5


class Picking:
    """One goal. It raises `InputError` for a drop that the goal does not allow, and `Stop` with no spot."""

    def __init__(self, context: Context, goal: Pick, grip_limit: float) -> None:
        if grip_limit < context.hand.min_force:
            least = f"the gripper's least is {context.hand.min_force:g} N"
            raise Stop(Outcome.NO_GRASP, f"max_grip_force is {grip_limit:g} N, but {least}")
        if goal.mass_is_assumed:  # a guess is no reason to refuse
            most = context.arm.limits.rated_payload - context.arm.hand_mass - _ROUNDING
            goal = dataclasses.replace(goal, mass=most) if 0 < most < goal.mass else goal
        named = [body for body in context.world.obstacles if goal.body and body.name == goal.body]
        self._owner = named[0].owner if named else ""
        self._taken = tuple(dict.fromkeys([*named, *placed_in_the_way(context, goal.shape, goal.X_WO)]))
        context = context.hiding(self._taken)
        goal = dataclasses.replace(
            goal, shape=with_underside(context, goal.shape, goal.X_WO), center_of_mass=goal.p_OM
        )
        # With every shape in it from the start, no stage has to pack them again.
        self._shut = Stage(
            context, context.hand.posture(0.0), Body(grip_force.OBJECT, goal.shape, state=BodyState.HELD)
        )
        self.context = context = dataclasses.replace(context, collision=self._shut.collision)
        self.goal, self.grip_limit = goal, grip_limit
        self.place = goal.place if isinstance(goal, PickGoal) else goal.place_hint
        overlap = -Probe(goal.shape, context.obstacles).distances(goal.X_WO, 0.0).min(initial=0.0)
        self._contact_depth = min(float(overlap), _DEEPEST_SEAT)
        self.spots: list[place.Spot] = []  # that suit the object, whatever the grasp
        self.blocked: dict[int, place.Spot] = {}  # by id: spots at which the object itself collides
        self.placer: place.Spots | None = None
        if self.place:
            ungrasped = self.grip(Grasp(np.eye(4), 0.0, 0.0, [], np.empty((0, 6)), 0.0, 0.0, 0.0)).held
            self.placer = place.Spots(context, ungrasped, self.place)
            self.spots = self.placer.for_any_grasp

    def plans(self, searches: Iterable[Sequence[Grasp]]) -> Iterator[Plan | Fault]:
        """Each search's grasps are asked for only when the ones before have given no good way."""
        for way in best_first(way for grasps in searches for way in self._ways(grasps)):
            is_hint = self.place is not None and not isinstance(self.goal, PickGoal)
            plan = timed(self.context, way.route)
            yield self._up_to_the_lift(way.route, plan) if is_hint and isinstance(plan, Plan) else plan

    def grip(self, grasp: Grasp) -> Grip:
        """With the greatest force, until the motion has been timed."""
        held = grip_force.held_body(self.goal, grasp, self.grip_limit, self._contact_depth, self._owner)
        return Grip(held, grasp, self._taken)

    @property
    def is_hopeless(self) -> bool:
        """The object itself fits at none of its place poses."""
        return self.place is not None and all(id(spot) in self.blocked for spot in self.spots)

    def suits_a_place(self, X_WG: Array, reachable: Reachable) -> bool:
        """Whether a hand that grasps there has room at some pose of the place, and is within reach."""
        X_OG = spatial.invert(self.goal.X_WO) @ X_WG
        poses = ((spot.X_WO @ X_OG, spot.gone) for spot in self.spots)
        return not self.place or any(
            (gone or not self._shut.collision.tool_collision(X)) and reachable(X) for X, gone in poses
        )

    def ranked(self, grasps: Sequence[Grasp], failed: Sequence[Grasp]) -> list[Grasp]:
        """Those that the scorer says hold at both ends, best first. Raises `Stop` if none does."""
        goal, grip_limit = self.goal, self.grip_limit
        if overload := self.context.arm.overload(goal.mass):
            raise Stop(Outcome.NO_GRASP, overload)
        candidates = [Candidate(str(index), grasp.contacts) for index, grasp in enumerate(grasps)]
        at_place = [grip_force.resting_wrench(goal.mass, spot.X_WO[:3, :3]) for spot in self.spots[:1]]
        load = grip_force.load_of(goal.mass, goal.p_OM, goal.X_WO, at_place)
        scores, costs = self.context.services.score(candidates, load, grip_limit), {}
        for score in (score for score in scores if score.feasible):
            grasp = grasps[score.place]
            repeats = sum(np.linalg.norm((grasp.X_OG - old.X_OG)[:3, 3]) < _SAME_SPOT for old in failed)
            if goal.grasps or goal.proposal:
                costs[grasp] = score.place / len(scores) + _FAILED_BEFORE * repeats
            else:
                costs[grasp] = (
                    score.required_force / grip_limit - np.log(grasp.quality) + _FAILED_BEFORE * repeats
                )
        if not costs:
            raise Stop(
                Outcome.NO_GRASP, f"the scorer refused all {len(scores)} grasps. The best: {scores[0].reason}"
            )
        return sorted(costs, key=costs.__getitem__)

    def _ways(self, grasps: Sequence[Grasp]) -> Iterator[Way]:
        # The twin nearer to home goes first, so that the wrist does not wind up over many picks.
        R_OG_home = self.goal.X_WO[:3, :3].T @ self.context.arm.tool_pose(self.context.home)[:3, :3]
        twins = (
            twin
            for grasp in grasps
            for twin in sorted(
                {grasp: 0, grasp.twin(): 1}, key=lambda twin: -np.sum(twin.X_OG[:3, :3] * R_OG_home)
            )
        )
        transfers = Transfers(self.context)
        choices = (_Choice(self, transfers, self.grip(grasp)) for grasp in twins)
        return direct_first(
            itertools.takewhile(lambda _: not self.is_hopeless, choices), _Choice.direct, _Choice.detour
        )

    def _up_to_the_lift(self, route: Route, whole: Plan) -> Plan | Fault:
        """A pick whose place was only a hint. It grips hard enough for that place too."""
        last = max(
            row for row, step in enumerate(route.steps) if isinstance(step, Leg) and step.site is Site.PICK
        )
        pick = timed(self.context, Route(route.start).then(*route.steps[: last + 1]))
        return pick.gripping_with(whole.grip_force) if isinstance(pick, Plan) else pick


class _Choice:
    """The ways with one grasp."""

    def __init__(self, picking: Picking, transfers: Transfers, grip: Grip) -> None:
        context, goal, held = picking.context, picking.goal, grip.held
        self._picking, self._transfers, self._grip, self._goal = picking, transfers, grip, goal
        self._options, self._start = context.options, Route(context.q)
        fingers = context.hand.posture(grip.grasp.open_posture)
        self._beside = Stage(context, fingers, Body(held.name, goal.shape, goal.X_WO))
        # The grasp's own way in was checked on the object as it was sampled. Another way has not been.
        self._approach = Stage(context, fingers) if goal.approach.direction is None else self._beside
        self._carry = Stage.carrying(context, held)
        self._placings: list[place.Placing] = []
        if picking.place and picking.placer:
            spots = itertools.islice(picking.placer.of(held), _HINTED_SPOTS)
            self._placings = [place.Placing(self._carry, transfers, picking.place, spot) for spot in spots]
        self._lifted: Way | None = None  # by the direct way

    def direct(self) -> Iterator[Way]:
        if self._picking.place and not self._placings:
            yield Way(self._start.failing(Fault("place", "no spot has room for the hand", Site.PLACE)))
            return
        if self._placings and all(placing.hand_fault for placing in self._placings):
            yield from self._placings[0].direct(Way(self._start))
            return
        for way in self._transfers.direct(self._beside, self._start, self._target(is_for_detour=False)):
            if not way.route.fault:
                self._lifted = way
            yield from self._placed_directly(way)

    def detour(self) -> Iterator[Way]:
        placings, lifted = self._possible_placings(), self._lifted
        if not self._transfers.can_detour or (self._picking.place and not placings):
            return
        if (
            placings
            and lifted
            and not lifted.is_poor
            and self._transfers.is_clear(self._carry, lifted.route.q)
        ):
            yield from self._placed_by_detour(lifted, placings)
            return
        reachable = list(itertools.islice((p for p in placings if p.is_within_reach(self._start.q)), 1))
        if placings and not reachable:
            return
        for way in self._transfers.detour(self._beside, self._start, [self._target(is_for_detour=True)]):
            yield from self._placed_directly(way)
            if not way.route.fault:
                yield from self._placed_by_detour(way, reachable)

    def _possible_placings(self) -> list[place.Placing]:
        return [
            each
            for each in self._placings
            if id(each.spot) not in self._picking.blocked and not each.hand_fault
        ]

    def _placed_directly(self, lifted: Way) -> Iterator[Way]:
        if lifted.route.fault or not self._placings:
            yield lifted
            return
        for placing in self._possible_placings():
            for way in placing.direct(lifted):
                yield self._noted(placing, way)

    def _placed_by_detour(self, lifted: Way, placings: Sequence[place.Placing]) -> Iterator[Way]:
        for placing in placings:
            for way in placing.detour(lifted):
                yield self._noted(placing, way)
                if not way.route.fault:
                    return

    def _noted(self, placing: place.Placing, way: Way) -> Way:
        """A spot at which the object itself collides is not tried with other grasps."""
        if (fault := way.route.fault) and fault.site is Site.PLACE and fault.is_objects_own:
            self._picking.blocked[id(placing.spot)] = placing.spot
        return way

    def _target(self, is_for_detour: bool) -> Target:
        X_WG, goal, height = self._grip.X_WG, self._goal, self._options.lift_height

        def lifted(route: Route, lift: float) -> Route:
            return route.straight(
                self._carry, "post_pick", moved(X_WG, goal.retreat.vector(UP, lift)), goal.retreat
            )

        def onward(route: Route) -> Route:
            route = route.at(Site.PICK).straight(self._approach, "pick", X_WG, goal.approach).then(self._grip)
            if route.fault or not is_for_detour:
                return lifted(route, height)
            for lift in (height, min(place.SHORT_LIFT, height)):
                if not (up := lifted(route, lift)).fault and self._transfers.is_clear(self._carry, up.q):
                    return up
            return up.failing(Fault("post_pick", "there is no room to lift it clear", Site.PICK))

        approach = goal.approach.vector(X_WG[:3, 2], self._options.approach_distance)
        return Target("pre_pick", moved(X_WG, -approach), onward)
