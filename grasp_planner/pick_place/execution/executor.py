"""Carries a goal out: plans, runs, plans again when the plan no longer holds, and retries a lost object."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError, SolverError
from grasp_planner.grasping import Grasp
from grasp_planner.motion.move import pose_distance
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.execution import messages
from grasp_planner.pick_place.execution.holding import Holding
from grasp_planner.pick_place.execution.motion import Diverged
from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.execution.runner import Runner
from grasp_planner.pick_place.execution.target import TargetBody
from grasp_planner.pick_place.execution.turns import Turns
from grasp_planner.pick_place.execution.weighing import Heavier
from grasp_planner.pick_place.goal import AnyGoal, Goal, MoveTo, OpenHand, Pick, PickGoal, Place
from grasp_planner.pick_place.outcome import Attempt, Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.placement.release import placed_in_the_way
from grasp_planner.pick_place.plan import CellState, Plan, Site
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.robot.hands import HandError
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState, World
from grasp_planner.world.edit import UPDATE, Edit, Key

_AS_EXPECTED = 0.003  # m from where it was left
_PUSHED = 0.3  # of the way that it was meant to go, short of which a push has failed
_MOST_PLANS = 6  # for one attempt, in a world that will not keep still


class Hooks(NamedTuple):
    """What may differ from one goal to the next."""

    services: Services = Services()
    observe: Callable[[Pick], Pick | None] = lambda goal: None
    """The goal with the object as it lies now, or None when that cannot be seen."""
    report: Callable[[Progress], None] = lambda progress: None


def state_of(planner: PickPlanner, ports: Ports) -> CellState:
    """As it is now."""
    arm = ports.arm.read()
    state = planner.state(ports.surroundings.world, arm.q, ports.hand.read().posture, arm.least_force)
    return state._replace(positions={**arm.others, **state.positions})


def _places_of(goal: AnyGoal) -> list[Array]:
    """Where it sends the hand, as far as it says."""
    if isinstance(goal, Pick):
        return [spatial.transform_points(goal.X_WO, goal.p_OM)]
    X_W = goal.X_WO if isinstance(goal, Place) else goal.X_WG if isinstance(goal, MoveTo) else None
    return [] if X_W is None else [X_W[:3, 3]]


class Executor:
    """Runs one goal at a time. What it knows between goals, such as what is held, is all in the world."""

    def __init__(self, planner: PickPlanner, ports: Ports) -> None:
        self._planner, self._ports, self._holding = planner, ports, Holding(planner, ports)
        self._hooks, self._progress, self._turns = Hooks(), Progress(), Turns(planner, ports)
        self._goal: AnyGoal = OpenHand()  # what is left of it, with the object as it was last known
        self._target = TargetBody(self._goal, World())
        self._planning: Attempt | None = None
        self._runner: Runner | None = None  # of the last plan with a grip

    def run(
        self, goal: AnyGoal, hooks: Hooks | None = None, plan_only: bool = False, plan: Plan | None = None
    ) -> PickResult:
        """However it ends, the arm is at rest, and an object in the gripper stays there.

        `plan` is one that was made for this goal already. It is tried first.
        """
        self._hooks, self._progress, self._planning, self._runner = hooks or Hooks(), Progress(), None, None
        self._target = TargetBody(goal, self._ports.surroundings.world)
        try:
            if (
                (field := goal.needs_touch)
                and self._ports.arm.read().least_force == math.inf
                and not plan_only
            ):
                raise Stop(
                    Outcome.SENSOR_UNAVAILABLE, f"{field} needs a force sensor, and the arm reports none"
                )
            self._holding.notice_emptied_hand()
            outcome = Outcome.SUCCEEDED
            message = self._preview(goal) if plan_only else self._carry_out(goal, plan)
        except (Stop, Diverged) as stop:
            outcome, message = stop.outcome, str(stop)
        except HandError as error:
            outcome, message = Outcome.GRIPPER_UNAVAILABLE, str(error)
        except InputError as error:
            outcome, message = Outcome.INVALID_GOAL, str(error)
        except SolverError as error:
            outcome, message = Outcome.INTERNAL_ERROR, str(error)
        finally:
            if self._progress.attempt:
                self._ports.arm.halt()
            self._turns.release()
        progress, is_holding = self._progress, self._holding.held is not None
        return PickResult(
            outcome, message, progress.attempt, is_holding, progress.plan, self._planning, self._mass
        )

    def _plan(self, goal: AnyGoal, failed: Sequence[Grasp] = ()) -> Plan:
        """From where the arm is now."""
        self._report("planning", 0.0, None)
        self._turns.release()
        for p_W in _places_of(goal):
            self._turns.wait_for_room(p_W)
        for _ in range(_MOST_PLANS):  # until no other arm has planned meanwhile
            outlook, state = self._turns.look(), state_of(self._planner, self._ports)
            state = state._replace(positions={**state.positions, **outlook.ends})
            lying = self._target.as_it_lies(goal, state.world)
            self._planning = self._planner.attempt(state, lying, failed, self._hooks.services)
            if self._turns.look().ticket == outlook.ticket:
                break
        assert self._planning is not None
        return self._planning.planned()

    def _preview(self, goal: AnyGoal) -> str:
        self._progress = Progress(plan=(plan := self._plan(goal)))
        return messages.previewed(plan, self._planner.options)

    def _carry_out(self, goal: AnyGoal, plan: Plan | None) -> str:
        if isinstance(goal, Pick):
            self._holding.notice_unknown_hold(self._planner.grip_limit(goal))
            plan = None if self._holding.held else plan  # planning then refuses it
        elif isinstance(goal, OpenHand) and not goal.allow_drop:
            self._holding.notice_unknown_hold(self._planner.gripper.max_force)
        failed: list[Grasp] = []
        self._goal, weighed = goal, ""
        while True:
            try:
                first = plan or self._plan(self._goal, failed)
            except Stop as stop:
                raise Stop(stop.outcome, weighed + str(stop), stop.faults) from None
            try:
                last = self._attempt(first, failed)
                break
            except Heavier as load:
                assert isinstance(self._goal, Pick)
                self._goal, weighed = self._put_back(self._goal, load, failed), f"{load}, and was put back; "
            except Stop as stop:
                if stop.outcome not in (Outcome.MISSED, Outcome.DROPPED) or not isinstance(self._goal, Pick):
                    raise
                self._goal = self._recover(self._goal, stop, failed)
            plan = None
        success = messages.Success(first, last, len(failed) + 1, self._holding.held is not None, self._mass)
        return messages.succeeded(goal, success, self._planner.options)

    @property
    def _mass(self) -> float:
        """kg, as last weighed."""
        return self._runner.weighing.mass if self._runner and self._runner.weighing else 0.0

    def _attempt(self, plan: Plan, failed: Sequence[Grasp]) -> Plan:
        """Returns the plan that ended it, which differs if the world changed on the way."""
        goal, hand = self._goal, self._planner.gripper
        limit = self._planner.grip_limit(goal) if isinstance(goal, Pick) else hand.max_force
        for plans_left in reversed(range(_MOST_PLANS)):
            if not plan.start.can_feel and any(step.contact.needs_wrench for step in plan.motions):
                raise Stop(
                    Outcome.SENSOR_UNAVAILABLE, "a push needs a force sensor, and the arm reports none"
                )
            self._progress = Progress(attempt=len(failed) + 1, plan=plan)
            runner = Runner(self._planner, self._ports, self._holding, plan, limit, self._report)
            self._runner = runner if plan.grips else self._runner
            try:
                runner.run(self._look_again)
                break
            except Diverged as why:
                self._ports.arm.halt()
                if runner.weighing:
                    runner.weighing.declare()
                is_slipping = isinstance(why, Heavier) and why.is_slipping
                if not plans_left or is_slipping or (rest := self._rest_of(self._goal, runner, why)) is None:
                    raise
                try:
                    plan = self._plan(rest, failed)
                except Stop as stop:
                    if isinstance(why, Heavier) and stop.is_refusal:
                        raise why from None
                    raise Stop(stop.outcome, f"{why}; {stop}", stop.faults) from None
        return plan

    def _look_again(self, expected: Pick) -> None:
        """After a set-down or a push. Raises `Diverged` if the object is not where the plan has it."""
        before, self._goal = self._goal, expected
        if (seen := self._hooks.observe(expected)) is None:
            return
        was, meant, now = (
            spatial.transform_points(g.X_WO, g.p_OM)
            for g in (before if isinstance(before, Pick) else expected, expected, seen)
        )
        if seen.shape is expected.shape and pose_distance(seen.X_WO, expected.X_WO) < _AS_EXPECTED:
            return
        is_unmoved = np.linalg.norm(now - was) < _PUSHED * np.linalg.norm(meant - was)
        failed = [
            *expected.failed_pushes,
            *([(meant - was) / np.linalg.norm(meant - was)] if is_unmoved else []),
        ]
        self._goal = dataclasses.replace(seen, failed_pushes=failed)
        self._note_seen(
            seen,
            placed_in_the_way(
                self._planner.context(state_of(self._planner, self._ports), Goal()),
                expected.shape,
                expected.X_WO,
            ),
        )
        raise Diverged(Outcome.NO_MOTION, "the object is not where it was left")

    def _note_seen(self, seen: Pick, stale: Sequence[Body] = ()) -> None:
        known = [
            body for body in self._ports.surroundings.world.obstacles if seen.body and body.name == seen.body
        ]
        found = (Body(seen.body, seen.shape, seen.X_WO, BodyState.FREE, UPDATE),) if seen.body else ()
        self._ports.surroundings.edit(Edit(remove=tuple(map(Key.of, [*known, *stale])), add=found))

    def _put_back(self, goal: Pick, load: Heavier, failed: list[Grasp]) -> Pick:
        """After a weighing that this grasp cannot bear: the goal with the true load. Raises `Stop`."""
        assert self._runner is not None
        hold = load.held.holding
        failed.append(self._runner.last_grip.grasp)
        self._report("recover", self._progress.share, None)
        self._runner.put_back()
        if len(failed) == self._planner.options.max_attempts:
            raise Stop(Outcome.NO_GRASP, f"{load}, which the grasp cannot bear, and was put back")
        seen = self._hooks.observe(goal) or goal
        p_OM = spatial.transform_points(spatial.invert(seen.X_WO) @ goal.X_WO, hold.p_OM)
        p_OM = hold.p_OM if seen.shape is goal.shape else p_OM
        return dataclasses.replace(seen, mass=hold.mass, mass_is_assumed=False, center_of_mass=p_OM)

    def _recover(self, goal: Pick, stop: Stop, failed: list[Grasp]) -> Pick:
        """After a miss or a drop: the goal to try next. Raises `Stop` if there is none."""
        assert self._runner is not None
        failed.append(self._runner.last_grip.grasp)
        self._ports.arm.halt()
        self._report("recover", self._progress.share, None)
        self._runner.back_away()
        if len(failed) == self._planner.options.max_attempts:
            raise stop
        seen = self._hooks.observe(goal)
        if seen is None and stop.outcome is Outcome.DROPPED:
            raise Stop(stop.outcome, f"{stop}, and where it fell is not known")
        if seen:
            self._note_seen(seen)
        return seen or goal

    def _rest_of(self, goal: AnyGoal, runner: Runner, why: Diverged) -> AnyGoal | None:
        """What is left to do. None when that is only a lift or a retreat, which cannot go another way."""
        if runner.plan.X_WO_placed is not None and any(
            step is runner.plan.releases[-1] for step in runner.done
        ):
            return None
        if isinstance(goal, Pick) and self._holding.held:
            if isinstance(goal, PickGoal):
                return goal.place
            X_WG = self._planner.arm.tool_pose(runner.plan.motions[-1].trajectory.end)
            return MoveTo(X_WG=X_WG, **goal.settings) if isinstance(why, Heavier) else None
        return goal

    def _report(self, phase: str, share: float, site: Site | None) -> None:
        self._progress = dataclasses.replace(self._progress, phase=phase, share=share, site=site)
        self._hooks.report(self._progress)
