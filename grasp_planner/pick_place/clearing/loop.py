"""Empties a bin: looks, picks, places and looks again. See docs/jobs/empty_a_bin.md."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import PointCloud
from grasp_planner.grasping import Grasp
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.perception import Heap, HeapOptions, View
from grasp_planner.perception.updates import view_edit
from grasp_planner.pick_place.clearing.goal import ClearBin, ClearProgress, ClearResult, Leftover, area_named
from grasp_planner.pick_place.clearing.planner import BRUSH_FORCE, ClearPlanner, NextPick, Survey
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.execution.executor import Executor, Hooks, state_of
from grasp_planner.pick_place.execution.holding import Holding
from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.goal import MoveTo, OpenHand, PickGoal, Straight
from grasp_planner.pick_place.outcome import Attempt, Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.plan import Plan, Site
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes.keyframes import UP, turn_between
from grasp_planner.robot.hands import HandError
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState, World
from grasp_planner.world.edit import PLACED, VIEW, Edit, Key

_MOST_FAILURES = 6  # in a row
_LOOKS = 2  # that must each find no pick, since the noise differs from frame to frame
_ASIDE = 0.2  # m above the destination's rim or contents, where the hand waits out of the view
_FEELING = 0.07  # m down, in which an object that has bumped must meet something
_FEELING_SPEED = 0.05  # m/s
_SEEN_LOOSE = f"{VIEW}/object", f"{VIEW}/points"
_UNLIFTED = 0.006  # m from its grasp, within which an object still rests where it lay
_LOST = (Outcome.MISSED, Outcome.DROPPED)


def at_once(work: Callable[[], Survey]) -> "Future[Survey]":
    done = Future[Survey]()
    try:
        done.set_result(work())
    except (Stop, InputError) as error:
        done.set_exception(error)
    return done


def _without_underside(held: Body, X_WG: Array) -> Body:
    """A touch that never came has shown that the object does not reach as low as it seemed to."""
    points = spatial.transform_points(X_WO := X_WG @ held.X_WO, held.shape.hull_points())
    points[:, 2] = np.maximum(points[:, 2], min(X_WG[2, 3], points[:, 2].max()) - _UNLIFTED)
    return dataclasses.replace(held, shape=PointCloud(spatial.transform_points(spatial.invert(X_WO), points)))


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
        self._executor = Executor(planner.with_options(max_attempts=1), ports)
        self._planner = ClearPlanner(
            planner, goal, hooks.services, options or HeapOptions(), density or DensityOptions()
        )
        self._failed, self._progress = list[Grasp](), ClearProgress()
        self._planning: Attempt | None = None
        self._is_mass_assumed = False
        self._ahead: Future[Survey] | None = None
        self._left: list[Leftover] = []
        self._pushed: list[Array] = []
        self._full: Stop | None = None
        self._fallen = 0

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
        return Outcome.SUCCEEDED, placed + self._assumption()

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
        self._full = survey.full
        self._left = survey.left or [Leftover(p, "too many picks have failed") for p in survey.waiting]
        self._update_world(survey.heap)
        return None

    def _note(self, survey: Survey) -> None:
        self._progress = dataclasses.replace(self._progress, in_view=len(survey.waiting))
        self._is_mass_assumed |= not self._goal.mass and not all(thing.mass for thing in survey.heap.objects)

    def _push(self, pick: NextPick) -> None:
        """One that is stopped by contact is only a push that failed."""
        assert pick.push is not None
        self._pushed.append(pick.push)
        self._ports.surroundings.edit(pick.surroundings)
        hooks = Hooks(
            self._hooks.services, report=lambda progress: self._report(progress.phase, progress.plan)
        )
        result = Executor(pick.planner, self._ports).run(pick.attempt.goal, hooks, plan=pick.attempt.plan)
        if result.outcome not in (Outcome.SUCCEEDED, Outcome.CONTACT, Outcome.NOT_SEATED):
            raise Stop(result.outcome, result.message)

    def _carry(self, pick: NextPick) -> tuple[Outcome, str]:
        plan, surroundings, sites = pick.attempt.planned(), self._ports.surroundings, set[Site | None]()
        last: list[Site | None] = [None]
        looks_ahead = self._goal.look_from is None and self._progress.cleared + 1 != self._goal.max_picks

        def report(progress: Progress) -> None:
            sites.add(progress.site)
            last.extend(filter(None, [progress.site]))
            self._report(progress.phase, progress.plan)
            if looks_ahead and not self._ahead and progress.plan and progress.site is Site.PLACE:
                placed = progress.plan.releases[-1].effect.applied_to(surroundings.world)
                state, failed = progress.plan.end._replace(world=placed), tuple(self._failed)
                self._ahead = self._hooks.submit(lambda: self._planner.survey(self._look(), state, failed))

        surroundings.edit(pick.surroundings)
        self._progress = dataclasses.replace(self._progress, attempts=self._progress.attempts + 1)
        executor = Executor(pick.planner.with_options(max_attempts=1), self._ports)
        result = executor.run(pick.attempt.goal, Hooks(self._hooks.services, report=report), plan=plan)
        self._planning = result.planning or pick.attempt
        if (
            result.outcome is not Outcome.SUCCEEDED and self._ahead
        ):  # it was planned from where the arm will not be
            self._ahead.exception()
            self._ahead = None
        if result.outcome is Outcome.CONTACT and result.holding and last[-1] is Site.TRANSFER:
            looks_ahead = False
            result = self._carry_higher(pick, report) or result
        is_bumped = result.outcome in (Outcome.CONTACT, Outcome.ARM_BLOCKED, Outcome.NOT_SEATED)
        if is_bumped and result.holding and Site.PLACE in sites:
            result = self._set_down_here(executor, result)
        is_only_hemmed_in = result.outcome in (Outcome.ARM_BLOCKED, Outcome.NO_MOTION) and not result.holding
        if result.outcome is Outcome.SUCCEEDED or (is_only_hemmed_in and Site.PLACE in sites):
            self._progress = dataclasses.replace(self._progress, cleared=self._progress.cleared + 1)
            return Outcome.SUCCEEDED, result.message
        self._failed.append(plan.grips[0].grasp)
        self._fallen += result.outcome is Outcome.DROPPED and last[-1] is not Site.PICK
        if Site.PLACE in sites and not result.holding:  # it may have fallen there
            surroundings.edit(plan.releases[-1].effect)
        is_wedged = result.outcome is Outcome.NO_MOTION and result.holding
        if (
            (is_bumped or is_wedged)
            and last[-1] is Site.PICK
            and (not result.holding or self._set_down_here(executor, result).outcome is Outcome.SUCCEEDED)
        ):
            return Outcome.MISSED, f"the hand met something: {result.message}"
        if result.outcome is Outcome.NO_GRASP and not result.holding:  # it was weighed, and put back
            return Outcome.MISSED, result.message
        return result.outcome, result.message

    def _carry_higher(self, pick: NextPick, report: Callable[[Progress], None]) -> PickResult | None:
        """Once, after a bump on the way: an object may hang lower than it seemed to reach."""
        goal, lift = pick.attempt.goal, pick.planner.options.lift_height + _ASIDE / 2
        if not isinstance(goal, PickGoal) or not self._feel_way_up():
            return None
        executor = Executor(pick.planner.with_options(lift_height=lift), self._ports)
        return executor.run(goal.place, Hooks(self._hooks.services, report=report))

    def _set_down_here(self, executor: Executor, stopped: PickResult) -> PickResult:
        """After a bump in a bin: lower the object until it touches, and release it. Else it stays held."""
        hooks, settings = Hooks(self._hooks.services), self._goal.settings
        X_WG = self._planner.planner.arm.tool_pose(self._ports.arm.read().q)
        if stopped.outcome is Outcome.NOT_SEATED and (held := self._ports.surroundings.world.held):
            self._ports.surroundings.edit(Edit(add=(_without_underside(held, X_WG),)))
        X_WD, way = spatial.pose(-_FEELING * UP) @ X_WG, Straight(-UP, _FEELING)
        down = MoveTo(X_WG=X_WD, approach=way, until_contact=True, **settings)
        X_WP = stopped.plan.X_WG if stopped.plan else None
        is_unlifted = X_WP is not None and np.linalg.norm((X_WG - X_WP)[:3, 3]) < _UNLIFTED
        if not is_unlifted and executor.run(down, hooks).outcome is not Outcome.SUCCEEDED:
            return stopped
        return executor.run(OpenHand(allow_drop=True, **settings), hooks)

    def _step_aside(self) -> None:
        """To `look_from`, or else over the destination, where the arm hides least."""
        shared = self._goal.settings
        if self._goal.look_from is not None:
            goals = [MoveTo(joints=self._goal.look_from, **shared)]
        else:
            world = World([*self._ports.surroundings.world.bodies, *self._goal.obstacles])
            room, X_WG = area_named(self._goal.destination, world, "destination"), self._planner.home_pose
            placed = (body for body in world.obstacles if body.state is BodyState.FREE)
            tops = (
                spatial.transform_points(body.X_WO, body.shape.hull_points())[:, 2].max() for body in placed
            )
            target = np.r_[room.X_WC[:2, 3], max([room.X_WC[2, 3] + room.rim, *tops]) + _ASIDE]
            pivot = self._planner.planner.arm.pivot(self._ports.arm.read().q)
            turn = spatial.rotation_from_rpy([0, 0, turn_between(X_WG[:3, 3], target, pivot)])
            goals = [MoveTo(X_WG=spatial.pose(target, turn @ X_WG[:3, :3]), **shared)]
            goals.append(MoveTo(named="home", **shared))
        if self._progress.attempts or self._pushed:  # the hand may be among the objects
            goals.insert(0, dataclasses.replace(goals[0], retreat=Straight(UP, _ASIDE / 2)))
        result = self._first_that_moves(goals)
        is_caught = result.outcome in (Outcome.NO_MOTION, Outcome.CONTACT) and self._progress.attempts
        if is_caught and self._feel_way_up():
            result = self._first_that_moves(goals)
        if result.outcome is not Outcome.SUCCEEDED:
            self._planning = result.planning
            raise Stop(result.outcome, f"on the way out of the camera's view: {result.message}")

    def _first_that_moves(self, goals: list[MoveTo]) -> PickResult:
        def report(progress: Progress) -> None:
            self._report(progress.phase if progress.site is None else "step_aside", progress.plan)

        for goal in goals:
            result = self._executor.run(goal, Hooks(self._hooks.services, report=report))
            if result.outcome is not Outcome.NO_MOTION:
                break
        return result

    @property
    def _brushing(self) -> float:
        return self._goal.max_force or BRUSH_FORCE

    def _feel_way_up(self) -> bool:
        """Rise slowly out of loose objects, whose shapes are estimates. The force sensor guards it."""
        surroundings, state = self._ports.surroundings, state_of(self._planner.planner, self._ports)
        if not state.can_feel:
            return False
        loose = tuple(
            body
            for body in surroundings.world.obstacles
            if body.owner == PLACED or body.name.startswith(_SEEN_LOOSE)
        )
        X_WG = spatial.pose(_ASIDE / 2 * UP) @ self._planner.planner.arm.tool_pose(self._ports.arm.read().q)
        rise = MoveTo(X_WG=X_WG, retreat=Straight(UP, _ASIDE / 2), **self._goal.settings)
        rise = dataclasses.replace(rise, speed=_FEELING_SPEED, max_force=self._brushing)
        surroundings.edit(Edit(remove=tuple(map(Key.of, loose))))
        try:
            risen = self._first_that_moves([rise])
        finally:
            surroundings.edit(Edit(add=loose))
        return risen.outcome is Outcome.SUCCEEDED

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
