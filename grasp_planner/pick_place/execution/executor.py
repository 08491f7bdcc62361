"""Carries a goal out: plans, runs, plans again when the plan no longer holds, and retries a lost object."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grasp_planner.errors import InputError, SolverError
from grasp_planner.grasping import Grasp
from grasp_planner.grasping.mass import assumption
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.execution.runner import Diverged, Runner
from grasp_planner.pick_place.goal import MoveTo, Pick, PickGoal, Place
from grasp_planner.pick_place.outcome import Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.plan import Plan
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.robot.hands import HandError
from grasp_planner.world import Body, BodyState
from grasp_planner.world.edit import UPDATE, Edit, Key

AnyGoal = MoveTo | Pick | Place
_MOST_PLANS = 6  # for one attempt, in a world that will not keep still


class Hooks(NamedTuple):
    """What may differ from one goal to the next."""

    services: Services = Services()
    observe: Callable[[Pick], Pick | None] = lambda goal: None
    """The goal with the object as it lies now, or None when that cannot be seen."""
    report: Callable[[Progress[Plan]], None] = lambda progress: None


class Executor:
    """Runs one goal at a time. What it knows between goals, such as what is held, is all in the world."""

    def __init__(self, planner: PickPlanner, ports: Ports) -> None:
        self._planner, self._ports, self._runner = planner, ports, Runner(planner, ports)
        self._hooks, self._progress = Hooks(), Progress[Plan]("planning", 0, 0.0, None)

    def run(self, goal: AnyGoal, hooks: Hooks | None = None, plan_only: bool = False) -> PickResult[Plan]:
        """However it ends, the arm is at rest, and an object in the gripper stays there."""
        self._hooks, self._progress = hooks or Hooks(), Progress[Plan]("planning", 0, 0.0, None)
        try:
            self._runner.notice_emptied_hand()
            outcome, message = (
                Outcome.SUCCEEDED,
                self._preview(goal) if plan_only else self._attempt_all(goal),
            )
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
        is_holding = self._runner.held is not None
        return PickResult(outcome, message, self._progress.attempt, is_holding, self._progress.plan)

    def make_plan(self, goal: AnyGoal, failed: Sequence[Grasp]) -> Plan:
        """From where the arm is now."""
        arm, hand, surroundings = self._ports
        planner = self._planner if arm.follows_joints else self._planner.with_options(motion="straight")
        return planner.plan_goal(
            surroundings.world,
            arm.read().q,
            goal,
            width=hand.read().width,
            failed=failed,
            services=self._hooks.services,
        )

    def _preview(self, goal: AnyGoal) -> str:
        self._report("planning", 0.0)
        plan = self.make_plan(self._as_it_lies(goal), ())
        self._progress = dataclasses.replace(self._progress, plan=plan)
        return f"planned {plan.duration:.1f} s of motion, and moved nothing{self._drop(plan, 'would fall')}"

    def _attempt_all(self, goal: AnyGoal) -> str:
        failed: list[Grasp] = []
        while True:
            try:
                plan = self._attempt(goal, failed)
                break
            except Stop as stop:
                lost = self._progress.plan
                if stop.outcome not in (Outcome.MISSED, Outcome.DROPPED) or not isinstance(goal, Pick):
                    raise
                assert lost and lost.grasp
                failed.append(lost.grasp)
                self._ports.arm.halt()
                self._report("recover", self._progress.share)
                self._runner.back_away(lost)
                if len(failed) == self._planner.options.max_attempts:
                    raise
                seen = self._hooks.observe(goal)
                if seen is None and stop.outcome is Outcome.DROPPED:
                    raise Stop(stop.outcome, f"{stop}, and where it fell is not known") from None
                goal = self._noted(seen) if seen else goal
        if isinstance(goal, MoveTo):
            return "arrived"
        attempt = f", on attempt {len(failed) + 1}" if isinstance(goal, Pick) else ""
        done = (
            "picked" + attempt if plan.X_WO_placed is None else f"placed{attempt}{self._drop(plan, 'fell')}"
        )
        if isinstance(goal, Pick) and goal.mass_is_assumed and plan.required_force:
            return f"{done}; {assumption(goal.mass, goal.mass * plan.grip_force / plan.required_force)}"
        return done

    def _attempt(self, goal: AnyGoal, failed: Sequence[Grasp]) -> Plan:
        self._report("planning", 0.0)
        plan = self.make_plan(self._as_it_lies(goal), failed)
        for plans_left in reversed(range(_MOST_PLANS)):
            self._progress = Progress[Plan]("planning", len(failed) + 1, 0.0, plan)
            try:
                self._runner.run(plan, self._report)
                break
            except Diverged as why:
                self._ports.arm.halt()
                if not plans_left or (rest := self._rest_of(goal, why)) is None:
                    raise
                self._report("planning", 0.0)
                try:
                    again = self.make_plan(self._as_it_lies(rest), failed)
                except Stop as stop:
                    raise Stop(stop.outcome, f"{why}; {stop}") from None
                plan = again if again.grasp else dataclasses.replace(again, grasp=plan.grasp, X_WG=plan.X_WG)
        return plan

    def _rest_of(self, goal: AnyGoal, why: Diverged) -> AnyGoal | None:
        """What is left to do. None when that is only a lift or a retreat, which cannot go another way."""
        if self._runner.phase == "post_place":
            return None
        if isinstance(goal, Pick) and self._runner.held:
            return goal.place if isinstance(goal, PickGoal) else None
        return goal

    def _as_it_lies(self, goal: AnyGoal) -> AnyGoal:
        """The world knows best where a body of its own is."""
        if isinstance(goal, Pick) and goal.body:
            for body in self._ports.surroundings.world.obstacles:
                if body.name == goal.body:
                    return dataclasses.replace(goal, shape=body.shape, X_WO=body.X_WO)
        return goal

    def _noted(self, seen: Pick) -> Pick:
        if seen.body:
            known = (body for body in self._ports.surroundings.world.obstacles if body.name == seen.body)
            found = Body(seen.body, seen.shape, seen.X_WO, BodyState.FREE, UPDATE)
            self._ports.surroundings.edit(Edit(remove=tuple(map(Key.of, known)), add=(found,)))
        return seen

    def _drop(self, plan: Plan, verb: str) -> str:
        if plan.landing is None or plan.landing.height <= self._planner.options.max_drop:
            return ""
        height, below = plan.landing
        return f", but with a drop: it {verb} {height * 1000:.0f} mm onto {below.name}"

    def _report(self, phase: str, share: float) -> None:
        self._progress = dataclasses.replace(self._progress, phase=phase, share=share)
        self._hooks.report(self._progress)
