"""Empties a bin: looks, picks, places and looks again. See docs/jobs/empty_a_bin.md."""

import dataclasses
import statistics
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.grasping import Grasp
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.perception import Heap, HeapOptions, View
from grasp_planner.perception.updates import view_edit
from grasp_planner.pick_place.clearing.goal import ClearBin, ClearProgress, ClearResult, Leftover
from grasp_planner.pick_place.clearing.planner import ClearPlanner, NextPick, Survey
from grasp_planner.pick_place.clearing.recovery import RISE, Recovery
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.execution.executor import Executor, Hooks, state_of
from grasp_planner.pick_place.execution.holding import Holding
from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.goal import AnyGoal, MoveTo, Straight
from grasp_planner.pick_place.outcome import Attempt, Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.plan import Plan, Site
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes.keyframes import UP
from grasp_planner.robot.hands import HandError
from grasp_planner.spatial import Array
from grasp_planner.world.edit import VIEW, Edit

_MOST_FAILURES = 6  # in a row
_LOOKS = 2  # that must each find no pick, since the noise differs from frame to frame
_RISES = 2  # by touch, to be clear of the guessed shapes round the hand
_PARTLY_SEEN = 1.5  # times the most that what was seen could weigh
_HIGH = 0.04  # m above its spot, where a bump is no set-down
_NOTABLE = 0.03  # of a bin's floor
_SAME_THING = 0.15  # m from a grasp, within which a thing that was seen earlier may be what it took
_VANISHED = "a flat thing was seen there and not picked, and the camera's noise may now hide it"
_HEMMED_IN = (Outcome.ARM_BLOCKED, Outcome.NO_MOTION, Outcome.CONTACT)
_BUMPED = (Outcome.CONTACT, Outcome.ARM_BLOCKED, Outcome.NOT_SEATED)
_LOST = (Outcome.MISSED, Outcome.DROPPED)


def at_once(work: Callable[[], Survey]) -> "Future[Survey]":
    done = Future[Survey]()
    try:
        done.set_result(work())
    except (Stop, InputError) as error:
        done.set_exception(error)
    return done


class ClearHooks(NamedTuple):
    look: Callable[[], View | Heap]
    """A frame taken after the call, with the robot removed. It raises `Stop` or `InputError` without one."""
    services: Services = Services()
    report: Callable[[ClearProgress, Plan | None], None] = lambda progress, plan: None
    submit: Callable[[Callable[[], Survey]], "Future[Survey]"] = at_once
    """Starts a look and its planning, as `ThreadPoolExecutor.submit` does, while the arm goes on."""


class Clearing:
    """One goal, for any kind of hand. However it ends, the arm is at rest and a held object stays held."""

    def __init__(
        self,
        planner: PickPlanner,
        ports: Ports,
        goal: ClearBin,
        hooks: ClearHooks,
        options: HeapOptions | None = None,
        density: DensityOptions | None = None,
    ) -> None:
        self._ports, self._goal, self._hooks = ports, goal, hooks
        self._recovery = Recovery(planner, ports, goal)
        self._planner = ClearPlanner(
            planner, goal, hooks.services, options or HeapOptions(), density or DensityOptions()
        )
        self._failed, self._progress = list[Grasp](), ClearProgress()
        self._planning: Attempt | None = None
        self._is_mass_assumed = False
        self._ahead: Future[Survey] | None = None
        self._left: list[Leftover] = []
        self._pushed: list[Array] = []
        self._flat: list[Array] = []  # where flat things were seen, and no pick has been since
        self._full: Stop | None = None
        self._fallen, self._hidden = 0, 0.0
        self._excesses: list[float] = []  # each weighed mass, over the assumed one

    def run(self) -> ClearResult:
        try:
            outcome, message = self._clear()
        except Stop as stop:
            outcome, message = stop.outcome, str(stop)
        except InputError as error:
            outcome, message = Outcome.INVALID_GOAL, str(error)
        except HandError as error:
            outcome, message = Outcome.GRIPPER_UNAVAILABLE, str(error)
        if self._ahead:
            self._ahead.exception()  # so that no planning outlives the goal
        done, is_holding = self._progress, self._ports.surroundings.world.held is not None
        return ClearResult(
            outcome, message, done.cleared, done.attempts, is_holding, self._left, self._planning
        )

    def _clear(self) -> tuple[Outcome, str]:
        planner = self._planner.planner
        if planner.robot.neighbours:  # its picks rest on a view that the other arm would not share
            raise InputError("clear_bin is for an arm that works alone; look, and pick each thing")
        holding = Holding(planner, self._ports)
        holding.notice_emptied_hand()
        holding.notice_unknown_hold(min(planner.gripper.max_force, self._goal.max_grip_force or np.inf))
        if holding.held:
            raise Stop(
                Outcome.STILL_HOLDING, "the gripper still holds an object; place it, or send open_hand"
            )
        if (field := self._goal.needs_touch) and not state_of(planner, self._ports).can_feel:
            raise Stop(Outcome.SENSOR_UNAVAILABLE, f"{field} needs a force sensor, and the arm reports none")
        self._update_world(self._first_look())
        failures, is_aside = 0, False
        while self._progress.cleared != self._goal.max_picks:
            if not (pick := self._planned_ahead()):
                if not is_aside or self._goal.look_from is not None:
                    self._step_aside()
                if not (pick := self._planned_now()):
                    break
            if pick.push is not None:
                self._push(pick)
                is_aside = False
                continue
            outcome, message = self._carry(pick)
            is_aside = self._ahead is not None
            failures = 0 if outcome is Outcome.SUCCEEDED else failures + 1
            is_holding = self._ports.surroundings.world.held is not None
            if failures and (outcome not in (*_LOST, Outcome.NO_MOTION) or is_holding):
                return outcome, message
            if failures == _MOST_FAILURES:
                self._step_aside()
                self._planned_now(may_pick=False)
                return outcome, f"{failures} picks in a row failed; the last: {message}"
        placed = f"placed {self._progress.cleared} in {self._progress.attempts} attempts"
        placed += f"; {self._fallen} fell on the way, and may lie outside both bins" if self._fallen else ""
        if self._full:
            return Outcome.CONTAINER_FULL, f"{placed}; {len(self._left)} left, since {self._full}"
        if self._left:
            return Outcome.NO_GRASP, f"{placed}; {len(self._left)} left. The first: {self._left[0].reason}"
        if self._hidden > _NOTABLE:
            placed += f"; {self._hidden:.0%} of the floor is out of the camera's sight, and may not be empty"
        return Outcome.DROPPED if self._fallen else Outcome.SUCCEEDED, placed + self._assumption()

    def _assumption(self) -> str:
        low, high = self._planner.density.density_range
        words = f"; no mass was given, so it gripped for {high:g} kg/m³, of {low:g} to {high:g}"
        return words if self._is_mass_assumed else ""

    def _first_look(self) -> Heap:
        """Before anything moves, so that a bad camera moves nothing and the first move avoids the heap."""
        self._report("looking")
        return self._planner.heap_of(
            self._look(), self._ports.surroundings.world, is_aimed=self._goal.look_from is None
        )

    def _planned_ahead(self) -> NextPick | None:
        """With none, the arm may have hidden something, so the caller looks again."""
        ahead, self._ahead = self._ahead, None
        if ahead is None:
            return None
        self._report("planning")
        survey = ahead.result()
        self._note(survey)
        return survey.pick if survey.pick and survey.pick.push is None else None

    def _planned_now(self, may_pick: bool = True) -> NextPick | None:
        for _ in range(_LOOKS):
            self._report("looking")
            sight = self._look()
            self._report("planning")
            survey = self._planner.survey(
                sight, state_of(self._planner.planner, self._ports), self._failed, self._pushed
            )
            self._note(survey)
            if survey.pick and may_pick:
                return survey.pick
            if survey.pick or not survey.left:
                break
        self._full, self._hidden = survey.full, survey.heap.hidden_share
        self._left = survey.left or [Leftover(p, "too many picks have failed") for p in survey.waiting]
        self._left = self._left or [Leftover(p, _VANISHED) for p in self._flat[-1:]]
        self._update_world(survey.heap)
        return None

    def _note(self, survey: Survey) -> None:
        self._progress = dataclasses.replace(self._progress, in_view=len(survey.waiting))
        self._flat += survey.flat
        self._is_mass_assumed |= not self._goal.mass and not all(thing.mass for thing in survey.heap.objects)

    def _push(self, pick: NextPick) -> None:
        """One that is stopped or blocked is only a push that failed."""
        assert pick.push is not None
        self._pushed.append(pick.push)
        self._ports.surroundings.edit(pick.surroundings)
        hooks = Hooks(
            self._hooks.services, report=lambda progress: self._report(progress.phase, progress.plan)
        )
        result = Executor(pick.planner, self._ports).run(pick.attempt.goal, hooks, plan=pick.attempt.plan)
        if result.outcome not in (Outcome.SUCCEEDED, *_BUMPED):
            raise Stop(result.outcome, result.message)

    def _carry(self, pick: NextPick) -> tuple[Outcome, str]:
        self._ports.surroundings.edit(pick.surroundings)
        self._progress = dataclasses.replace(self._progress, attempts=self._progress.attempts + 1)
        sites = [Site.TRANSFER]  # where the hand has been, in order
        result = self._execute(pick, sites)
        self._planning = result.planning or pick.attempt
        if result.outcome is not Outcome.SUCCEEDED and self._ahead:  # it started where the arm will not be
            self._ahead.exception()
            self._ahead = None
        result = self._finish_by_touch(pick, result, sites)
        self._fallen += result.outcome is Outcome.DROPPED and sites[-1] is not Site.PICK
        if Site.PICK in sites and sites[-1] is not Site.PICK:
            p_WG = pick.attempt.planned().grips[0].grasp.X_OG[:3, 3]
            self._flat = [p for p in self._flat if np.linalg.norm(p - p_WG) > _SAME_THING]
        if self._fallen or self._recovery.has_left_a_stray:
            self._planner = dataclasses.replace(self._planner, has_strays=True)
        is_only_hemmed_in = result.outcome in _HEMMED_IN and not result.holding
        if result.outcome is Outcome.SUCCEEDED or (is_only_hemmed_in and Site.PLACE in sites):
            self._progress = dataclasses.replace(self._progress, cleared=self._progress.cleared + 1)
            return Outcome.SUCCEEDED, result.message
        return self._give_up(pick, result, sites)

    def _execute(self, pick: NextPick, sites: list[Site]) -> PickResult:
        """It stops after the lift if the object is larger than it seemed, and looks ahead as it places."""
        plan = pick.attempt.planned()
        looks_ahead = self._goal.look_from is None and self._progress.cleared + 1 != self._goal.max_picks

        def report(progress: Progress) -> None:
            if progress.site is Site.TRANSFER and self._is_partly_seen(plan):
                raise Stop(Outcome.NO_MOTION, "the object is larger than it seemed")
            sites.extend(filter(None, [progress.site]))
            self._report(progress.phase, progress.plan)
            if looks_ahead and not self._ahead and progress.site is Site.PLACE and progress.plan:
                self._look_ahead(progress.plan)

        executor = Executor(pick.planner.with_options(max_attempts=1), self._ports)
        return executor.run(pick.attempt.goal, Hooks(self._hooks.services, report=report), plan=plan)

    def _look_ahead(self, plan: Plan) -> None:
        """Start to plan the next pick, from where that plan ends."""
        if plan.releases:
            placed = plan.releases[-1].effect.applied_to(self._ports.surroundings.world)
            state, failed = plan.end._replace(world=placed), tuple(self._failed)
            self._ahead = self._hooks.submit(lambda: self._planner.survey(self._look(), state, failed))

    def _finish_by_touch(self, pick: NextPick, result: PickResult, sites: list[Site]) -> PickResult:
        """For an object that was too large for its plan, or that bumped at the destination."""
        plan, recovery = pick.attempt.planned(), self._recovery
        is_larger = result.outcome is Outcome.NO_MOTION and self._is_partly_seen(plan)
        if result.measured_mass:
            self._excesses.append(result.measured_mass / plan.grips[0].held.holding.mass)
        if result.outcome is Outcome.CONTACT and result.holding and self._is_aloft(sites[-1], result):
            is_larger = recovery.feel_way_up(self._step)
        if not is_larger and result.outcome in _BUMPED and result.holding and Site.PLACE in sites:
            result = recovery.set_down_here(pick, result, self._step)
            # At a wall the hand may lack the room to follow it down.
            is_cramped = result.outcome in _BUMPED and result.holding and not self._goal.pattern
            is_larger = is_cramped and recovery.feel_way_up(self._step)
        if not is_larger:
            return result
        sites.append(Site.TRANSFER)
        return recovery.place_in_the_middle(pick, self._step)

    def _give_up(self, pick: NextPick, result: PickResult, sites: list[Site]) -> tuple[Outcome, str]:
        """Note a failed pick. It is only a miss if the object is back in the heap."""
        plan, is_in_heap = pick.attempt.planned(), sites[-1] is Site.PICK
        self._failed.append(plan.grips[0].grasp)
        if Site.PLACE in sites and not result.holding:  # it may have fallen there
            self._ports.surroundings.edit(plan.releases[-1].effect)
        is_wedged = result.outcome is Outcome.NO_MOTION and result.holding
        if is_in_heap and (result.outcome in _BUMPED or is_wedged):
            put_back = self._recovery.set_down_here(pick, result, self._step) if result.holding else result
            if put_back.holding:
                return put_back.outcome, put_back.message
            return Outcome.MISSED, f"the hand met something: {result.message}"
        if result.outcome is Outcome.NO_GRASP and not result.holding:  # it was weighed, and put back
            return Outcome.MISSED, result.message
        return result.outcome, result.message

    def _is_partly_seen(self, plan: Plan) -> bool:
        """Whether what is held weighs far more for its seen volume than was assumed, and than others did."""
        held, assumed = self._ports.surroundings.world.held, plan.grips[0].held.holding.mass
        usual = max(statistics.median_low(self._excesses or [1.0]), 1.0) * assumed
        return bool(held and not self._goal.mass and held.holding.mass > _PARTLY_SEEN * usual)

    def _is_aloft(self, site: Site, stopped: PickResult) -> bool:
        """On the way, or still well above its spot, as on a rim."""
        if site is not Site.PLACE or stopped.plan is None:
            return site is Site.TRANSFER
        tool_pose, lowest = self._planner.planner.arm.tool_pose, stopped.plan.motions[-1].trajectory.start
        return bool((tool_pose(self._ports.arm.read().q) - tool_pose(lowest))[2, 3] > _HIGH)

    def _step_aside(self) -> None:
        """To `look_from`, or else over the destination, where the arm hides least."""
        shared = self._goal.settings
        if self._goal.look_from is not None:
            goals = [MoveTo(joints=self._goal.look_from, **shared)]
        else:
            X_WG = self._recovery.over_destination(self._planner.home_pose)
            goals = [MoveTo(X_WG=X_WG, **shared), MoveTo(named="home", **shared)]
        if self._progress.attempts or self._pushed:  # the hand may be among the objects
            goals.insert(0, dataclasses.replace(goals[0], retreat=Straight(UP, RISE)))
        result = self._first_that_moves(goals)
        for _ in range(_RISES if self._progress.attempts else 0):
            is_caught = result.outcome in (Outcome.NO_MOTION, Outcome.CONTACT)
            if not (is_caught and self._recovery.feel_way_up(self._step)):
                break
            result = self._first_that_moves(goals)
        if result.outcome is not Outcome.SUCCEEDED:
            self._planning = result.planning
            raise Stop(result.outcome, f"on the way out of the camera's view: {result.message}")

    def _first_that_moves(self, goals: list[MoveTo]) -> PickResult:
        for goal in goals:
            if (result := self._step(goal, self._planner.planner)).outcome is not Outcome.NO_MOTION:
                break
        return result

    def _step(self, goal: AnyGoal, planner: PickPlanner) -> PickResult:
        def report(progress: Progress) -> None:
            self._report(progress.phase if progress.site is None else "step_aside", progress.plan)

        return Executor(planner, self._ports).run(goal, Hooks(self._hooks.services, report=report))

    def _look(self) -> View | Heap:
        try:
            return self._hooks.look()
        except InputError as error:
            raise Stop(Outcome.CAMERA_UNAVAILABLE, str(error)) from None

    def _update_world(self, heap: Heap) -> None:
        surroundings = self._ports.surroundings
        surroundings.edit(view_edit(Edit(clear=frozenset([VIEW])).applied_to(surroundings.world), heap))

    def _report(self, phase: str, plan: Plan | None = None) -> None:
        self._progress = dataclasses.replace(self._progress, phase=phase)
        self._hooks.report(self._progress, plan)
