"""Plans a pick, alone or with its place: one grasp, with its motion, timing and grip force."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.mechanics import Candidate
from grasp_planner.pick_place import carry, placing
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Pick, PickGoal
from grasp_planner.pick_place.keyframes import UP, arching_to, moved, rising_to, turned_poses
from grasp_planner.pick_place.moving import SLIPS
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Grip, Plan
from grasp_planner.pick_place.route import Fault, Route, Stage, no_motion
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_MOST_ROUTES = 120
_SAME_SPOT = 0.015  # m between two grasps that would fail alike
_FAILED_BEFORE = 2.0  # the cost of being such a grasp
_DEEPEST_SEAT = 0.01  # m: an object that seems to be deeper in something was not merely seen a little off


class Picking:
    def __init__(self, context: Context, goal: Pick, max_force: float) -> None:
        self._context, self._goal, self._max_force = context, goal, max_force
        overlap = -Probe(goal.shape, context.obstacles).distances(goal.X_WO, 0.0).min(initial=0.0)
        self._contact_depth = min(float(overlap), _DEEPEST_SEAT)
        self._places: list[Array] = []
        if isinstance(goal, PickGoal):
            self._places = [goal.X_WO_placed]
            if goal.allow_turn:
                self._places = turned_poses(goal.shape.hull_points(), goal.X_WO, goal.X_WO_placed)

    def plan(self, q: Array, propose: Callable[[], GraspPlan], failed: Sequence[Grasp]) -> Plan:
        """Grasps unlike the `failed` ones come first."""
        context, goal, faults = self._context, self._goal, list[Fault]()
        for grasp in self._ranked(propose, failed):
            held = carry.held_body(goal, grasp, self._max_force, self._contact_depth)
            for route, X_WO_placed in self._routes(q, grasp, held):
                if route.fault is None:
                    timed = carry.time_for_grasp(context, route.steps, held, self._max_force)
                    if timed.required_force <= self._max_force or not context.options.slow_for_grasp:
                        return self._finished(timed, grasp, held, X_WO_placed)
                elif route.fault.phase == "place" and route.fault.is_objects_own:
                    self._places = [X_WO for X_WO in self._places if X_WO is not X_WO_placed]
                faults.append(route.fault or SLIPS)
            if len(faults) > _MOST_ROUTES or (isinstance(goal, PickGoal) and not self._places):
                break
        raise no_motion("grasps hold, but ", faults)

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
        at_place = [carry.resting_wrench(goal.mass, X_WO[:3, :3]) for X_WO in self._places[:1]]
        scores = context.services.score(
            candidates, carry.load_of(goal.mass, goal.p_OM, goal.X_WO, at_place), max_force
        )
        costs = {}
        for score in (score for score in scores if score.feasible):
            grasp = proposed.grasps[score.place]
            repeats = sum(np.linalg.norm((grasp.X_OG - old.X_OG)[:3, 3]) < _SAME_SPOT for old in failed)
            own = (
                score.place / len(scores)
                if goal.grasps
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

    def _routes(self, q: Array, grasp: Grasp, held: Body) -> Iterator[tuple[Route, Array | None]]:
        """The whole motion with one grasp, for each height of carry and place pose."""
        context, goal, options = self._context, self._goal, self._context.options
        X_WG = goal.X_WO @ grasp.X_OG
        X_WB = moved(X_WG, -goal.approach.vector(X_WG[:3, 2], options.approach_distance))
        beside = Stage(context, grasp.opening, Body(held.name, goal.shape, goal.X_WO))
        route = Route(q).through(beside, rising_to(context.arm.tool_pose(q), "pre_pick", X_WB))
        # The grasp's own way in was checked on the object as it was sampled. Another way has not been.
        around = Stage(context, grasp.opening) if goal.approach.direction is None else beside
        route = route.straight(around, "pick", X_WG, is_close=True).then(Grip(held))
        carrying = Stage(context, grasp.width, held)
        for lift in (options.lift_height, 2 * options.lift_height):
            X_WA = moved(X_WG, goal.retreat.vector(UP, lift))
            lifted = route.straight(carrying, "post_pick", X_WA, is_close=True)
            if lifted.fault or not isinstance(goal, PickGoal):
                yield lifted, None
                return
            for X_WO in self._places:
                X_WB = placing.above_place(context, held, X_WO, goal.place, lift)
                carried = lifted.through(carrying, arching_to(X_WA, "pre_place", X_WB, lift))
                yield placing.set_down(carrying, carried, held, X_WO, goal.place), X_WO

    def _finished(self, timed: carry.Timed, grasp: Grasp, held: Body, X_WO_placed: Array | None) -> Plan:
        context = self._context
        forces = [
            context.options.safety_factor * timed.required_force,
            carry.force_if_off_center(context, held),
        ]
        if X_WO_placed is None:
            forces.append(carry.force_for_any_carry(context, held))
        grip_force = min(max(*forces, context.hand.min_force), self._max_force)
        grip = Grip(dataclasses.replace(held, hold=dataclasses.replace(held.holding, grip_force=grip_force)))
        return Plan(
            steps=tuple(grip if isinstance(step, Grip) else step for step in timed.steps),
            grasp=grasp,
            X_WG=self._goal.X_WO @ grasp.X_OG,
            required_force=timed.required_force,
            grip_force=grip_force,
            X_WO_placed=X_WO_placed,
            landing=None if X_WO_placed is None else placing.landing(context, held, X_WO_placed),
        )
