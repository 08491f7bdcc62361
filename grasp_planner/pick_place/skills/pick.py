"""Plans a pick, alone or with its place: one grasp, with its motion, timing and grip force."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.grasping.planner import Reachable
from grasp_planner.mechanics import Candidate
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Pick, PickGoal
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Follow, Grip, Plan
from grasp_planner.pick_place.routes import grip_force
from grasp_planner.pick_place.routes.keyframes import UP, arching_to, moved, rising_to, turned_poses
from grasp_planner.pick_place.routes.route import Clash, Fault, Route, Stage, no_motion, obstruction
from grasp_planner.pick_place.routes.timing import Schedule, schedule
from grasp_planner.pick_place.routes.transfer import SHORT_LIFT, Detours
from grasp_planner.pick_place.skills import place
from grasp_planner.robot.collision.model import SINKING
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState

_MOST_ROUTES = 120
_SAME_SPOT = 0.015  # m between two grasps that would fail alike
_FAILED_BEFORE = 2.0  # the cost of being such a grasp
_DEEPEST_SEAT = 0.01  # m: an object that seems to be deeper in something was not merely seen a little off


class _Choice(NamedTuple):
    grasp: Grasp
    held: Body
    route: Route
    X_WO_placed: Array | None


class Picking:
    def __init__(self, context: Context, goal: Pick, max_force: float) -> None:
        # With every shape in it from the start, no stage has to pack them again.
        carrying = Stage(context, 0.0, Body(grip_force.OBJECT, goal.shape, state=BodyState.HELD))
        self._context = context = dataclasses.replace(context, collision=carrying.collision)
        self._goal, self._max_force, self._shut = goal, max_force, carrying
        overlap = -Probe(goal.shape, context.obstacles).distances(goal.X_WO, 0.0).min(initial=0.0)
        self._contact_depth = min(float(overlap), _DEEPEST_SEAT)
        self._places: list[Array] = []
        if isinstance(goal, PickGoal):
            self._places = [goal.X_WO_placed]
            if goal.allow_turn:
                self._places = turned_poses(goal.shape.hull_points(), goal.X_WO, goal.X_WO_placed)

    def plan(self, q: Array, width: float, propose: Callable[[], GraspPlan], failed: Sequence[Grasp]) -> Plan:
        """Straight moves with any grasp come before a way round. Grasps like the `failed` come last."""
        grasps, faults = list(self._ranked(propose, failed)), list[Fault]()
        for choice in chain(self._straight(q, grasps), self._round(q, grasps)):
            if not isinstance(
                timed := schedule(self._context, choice.route, choice.held, self._max_force), Fault
            ):
                return self._finished(timed, choice, width)
            faults.append(timed)
        raise no_motion("grasps hold, but ", faults)

    def suits_a_place(self, X_WG: Array, reachable: Reachable) -> bool:
        """Whether a hand that grasps there has room at some pose of the place, and is within reach."""
        X_OG = spatial.invert(self._goal.X_WO) @ X_WG
        poses = (X_WO @ X_OG for X_WO in self._places)
        return not self._places or any(self._shut.has_room_for_hand(X) and reachable(X) for X in poses)

    def _straight(self, q: Array, grasps: list[Grasp]) -> Iterator[_Choice]:
        places, count = list(self._places), 0
        for grasp in grasps:
            held = grip_force.held_body(self._goal, grasp, self._max_force, self._contact_depth)
            for route, X_WO_placed in self._routes(q, grasp, held, places):
                yield _Choice(grasp, held, route, X_WO_placed)
                count += 1
                if route.fault and route.fault.phase == "place" and route.fault.is_objects_own:
                    places[:] = [X_WO for X_WO in places if X_WO is not X_WO_placed]
            if count > _MOST_ROUTES or (self._places and not places):
                return

    def _round(self, q: Array, grasps: list[Grasp]) -> Iterator[_Choice]:
        context, goal, detours = self._context, self._goal, Detours(self._context)
        probe, deepest = Probe(goal.shape, context.obstacles), self._contact_depth + SINKING
        places = [X_WO for X_WO in self._places if probe.distances(X_WO, 0.0).min(initial=0.0) > -deepest]
        for grasp in grasps if places or not self._places else ():
            if detours.is_spent:
                return
            held = grip_force.held_body(goal, grasp, self._max_force, self._contact_depth)
            beside, carrying, X_WB = (
                self._beside(grasp, held),
                Stage(context, grasp.width, held),
                self._pre_pick(grasp),
            )
            X_WO_placed, down = None, list[Route]()
            if isinstance(goal, PickGoal):
                ways = (
                    (X_WO, place.ways_down(detours, carrying, q, held, X_WO, goal.place)) for X_WO in places
                )
                X_WO_placed, down = next(((X_WO, found) for X_WO, found in ways if found), (None, []))
                if not down:
                    continue
            lifted = functools.partial(self._lifted_clear, detours, beside, carrying, grasp, held)
            if up := detours.onward_from(beside, X_WB, q, lifted):
                route = detours.join(beside, "pre_pick", Route(q), up)
                if down and not route.fault:
                    route = detours.join(carrying, "pre_place", route, down)
                yield _Choice(grasp, held, route, X_WO_placed)

    def _lifted_clear(
        self, detours: Detours, beside: Stage, carrying: Stage, grasp: Grasp, held: Body, route: Route
    ) -> Route:
        """From `pre_pick` to a lift that leaves the whole clearance."""
        route, height = self._gripped(route, beside, grasp, held), self._context.options.lift_height
        for lift in (height, min(SHORT_LIFT, height)):
            X_WA = moved(self._goal.X_WO @ grasp.X_OG, self._goal.retreat.vector(UP, lift))
            lifted = route.straight(carrying, "post_pick", X_WA, self._goal.retreat)
            if not lifted.fault and detours.is_clear(carrying, lifted.q):
                return lifted
        return Route(route.q, fault=lifted.fault or Fault("post_pick", "there is no room to lift it clear"))

    def _ranked(self, propose: Callable[[], GraspPlan], failed: Sequence[Grasp]) -> Iterator[Grasp]:
        """Those that the scorer says hold at both ends, each with its half-turn twin."""
        context, goal, max_force = self._context, self._goal, self._max_force
        if max_force < context.hand.min_force:
            raise Stop(
                Outcome.NO_GRASP,
                f"max_grip_force is {max_force:g} N, but the gripper's least is {context.hand.min_force:g} N",
            )
        proposed = propose()
        if not proposed.grasps:
            raise Stop(Outcome.NO_GRASP, "; ".join([proposed.summary, *proposed.warnings]))
        candidates = [Candidate(str(index), grasp.contacts) for index, grasp in enumerate(proposed.grasps)]
        at_place = [grip_force.resting_wrench(goal.mass, X_WO[:3, :3]) for X_WO in self._places[:1]]
        scores = context.services.score(
            candidates, grip_force.load_of(goal.mass, goal.p_OM, goal.X_WO, at_place), max_force
        )
        costs = {}
        for score in (score for score in scores if score.feasible):
            grasp = proposed.grasps[score.place]
            repeats = sum(np.linalg.norm((grasp.X_OG - old.X_OG)[:3, 3]) < _SAME_SPOT for old in failed)
            own = (
                score.place / len(scores)
                if goal.grasps or goal.proposal
                else score.required_force / max_force - np.log(grasp.quality)
            )
            costs[grasp] = own + _FAILED_BEFORE * repeats
        if not costs:
            raise Stop(
                Outcome.NO_GRASP, f"the scorer refused all {len(scores)} grasps. The best: {scores[0].reason}"
            )
        # The twin nearer to home goes first, so that the wrist does not wind up over many picks.
        R_OG_home = goal.X_WO[:3, :3].T @ context.arm.tool_pose(context.home)[:3, :3]
        for grasp in sorted(costs, key=costs.__getitem__):
            yield from sorted([grasp, grasp.twin()], key=lambda twin: -np.sum(twin.X_OG[:3, :3] * R_OG_home))

    def _pre_pick(self, grasp: Grasp) -> Array:
        X_WG = self._goal.X_WO @ grasp.X_OG
        return moved(X_WG, -self._goal.approach.vector(X_WG[:3, 2], self._context.options.approach_distance))

    def _beside(self, grasp: Grasp, held: Body) -> Stage:
        return Stage(self._context, grasp.opening, Body(held.name, self._goal.shape, self._goal.X_WO))

    def _gripped(self, route: Route, beside: Stage, grasp: Grasp, held: Body) -> Route:
        # The grasp's own way in was checked on the object as it was sampled. Another way has not been.
        around = Stage(self._context, grasp.opening) if self._goal.approach.direction is None else beside
        return route.straight(around, "pick", self._goal.X_WO @ grasp.X_OG, self._goal.approach).then(
            Grip(held)
        )

    def _routes(
        self, q: Array, grasp: Grasp, held: Body, places: list[Array]
    ) -> Iterator[tuple[Route, Array | None]]:
        """The straight moves with one grasp, for each height of carry and place pose."""
        context, goal, options = self._context, self._goal, self._context.options
        X_WG, carrying = goal.X_WO @ grasp.X_OG, Stage(context, grasp.width, held)
        hits = [carrying.collision.tool_collision(place.release_pose(context, held, X)) for X in places]
        if hits and all(hits) and (hit := hits[0]):
            clash = Clash(carrying, hit[1:3], q[None], place.release_pose(context, held, places[0]))
            yield Route(q, fault=Fault("place", str(hit), clash=clash)), None
            return
        beside, places = (
            self._beside(grasp, held),
            [X for X, hit in zip(places, hits, strict=True) if not hit],
        )
        route = Route(q).through(
            beside, rising_to(context.arm.tool_pose(q), "pre_pick", self._pre_pick(grasp))
        )
        route = self._gripped(route, beside, grasp, held)
        for lift in (options.lift_height, 2 * options.lift_height):
            X_WA = moved(X_WG, goal.retreat.vector(UP, lift))
            lifted = route.straight(carrying, "post_pick", X_WA, goal.retreat)
            if lifted.fault or not isinstance(goal, PickGoal):
                yield lifted, None
                return
            for X_WO in places:
                X_WB = place.above_place(context, held, X_WO, goal.place, lift)
                carried = lifted.through(carrying, arching_to(X_WA, "pre_place", X_WB, lift))
                yield place.set_down(carrying, carried, held, X_WO, goal.place), X_WO

    def _has_room_to_open(self, timed: Schedule, grasp: Grasp, held: Body, width: float) -> bool:
        """Whether the way to the approach is also free with the fingers as they start, and half-way."""
        steps = takewhile(lambda step: not isinstance(step, Grip), timed.steps)
        parts = [(step, part) for step in steps if isinstance(step, Follow) for part in step.parts][:-1]
        lying = Body(held.name, self._goal.shape, self._goal.X_WO)
        stages = [Stage(self._context, each, lying) for each in (width, (width + grasp.opening) / 2)]
        return not any(obstruction(*pair, stage.collision) for stage in stages for pair in parts)

    def _finished(self, timed: Schedule, choice: _Choice, width: float) -> Plan:
        context, (grasp, held, _, X_WO_placed) = self._context, choice
        forces = [
            context.options.safety_factor * timed.required_force,
            grip_force.force_if_off_center(context, held),
        ]
        if X_WO_placed is None:
            forces.append(grip_force.force_for_any_carry(context, held))
        force = min(max(*forces, context.hand.min_force), self._max_force)
        grip = Grip(
            dataclasses.replace(held, hold=dataclasses.replace(held.holding, grip_force=force)),
            opens_on_the_way=self._has_room_to_open(timed, grasp, held, width),
        )
        return Plan(
            steps=tuple(grip if isinstance(step, Grip) else step for step in timed.steps),
            grasp=grasp,
            X_WG=self._goal.X_WO @ grasp.X_OG,
            required_force=timed.required_force,
            grip_force=force,
            X_WO_placed=X_WO_placed,
            landing=None if X_WO_placed is None else place.landing(context, held, X_WO_placed),
        )
