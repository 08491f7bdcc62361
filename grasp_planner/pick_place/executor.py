"""Carry a plan out, watch the fingers, and try again when the object is lost."""

import dataclasses
from collections.abc import Callable

import numpy as np

from grasp_planner.errors import InputError, SolverError
from grasp_planner.grasping import Grasp
from grasp_planner.motion.move import Move
from grasp_planner.motion.tracker import Tracker
from grasp_planner.pick_place.cell import Cell
from grasp_planner.pick_place.goal import PickGoal
from grasp_planner.pick_place.keyframes import CARRYING
from grasp_planner.pick_place.outcome import Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.planner import PickPlan, PickPlanner

_LANDINGS = ("pick", "place")
_MAX_DELAY = 0.15  # s from a twist to its effect in the joint states
_EXACT = 0.0003  # m from a keyframe at which the gripper acts
_NEAR = 0.004  # m from any other, and from one that contact keeps the tool from
_SETTLING = 0.5  # s to get from near to exact
_HEADWAY_TIME, _HEADWAY = 0.02, 0.0005  # s on a move's clock, or m of catching up with it
_STILL_WIDTH, _STILL_TIME = 0.0002, 0.1  # fingers that move less than this far in this long have stopped
_WIDTH_TOLERANCE = 0.003  # m
_LET_GO = 0.001  # m wider than the object


class PickExecutor:
    """Runs one goal at a time. It waits only inside the cell's methods."""

    def __init__(self, planner: PickPlanner, cell: Cell) -> None:
        self._planner, self._cell, self._options = planner, cell, planner.options
        self._held_width: float | None = None
        self.tracker: Tracker | None = None  # of the latest move

    @property
    def is_holding(self) -> bool:
        return self._held_width is not None

    def run(self, goal: PickGoal) -> PickResult:
        """However it ends, the arm is at rest, and an object in the gripper stays there."""
        self._progress = Progress("planning", 0, 0.0, None)
        try:
            self._refuse_if_holding()
            outcome, message = Outcome.SUCCEEDED, self._try_grasps(goal)
        except Stop as stop:
            outcome, message = stop.outcome, str(stop)
        except InputError as error:
            outcome, message = Outcome.INVALID_GOAL, str(error)
        except SolverError as error:
            outcome, message = Outcome.INTERNAL_ERROR, str(error)
        finally:
            if self._progress.attempt:
                self._cell.halt()
        return PickResult(outcome, message, self._progress.attempt, self.is_holding, self._progress.plan)

    def _refuse_if_holding(self) -> None:
        width = self._cell.read().width
        if self._held_width is not None and self._options.empty_width < width < self._held_width + _LET_GO:
            raise Stop(Outcome.STILL_HOLDING, "the gripper still holds the last object; open it first")
        self._held_width = None

    def _try_grasps(self, goal: PickGoal) -> str:
        failed: list[Grasp] = []
        while True:
            self._report("planning")
            plan = self._planner.plan(goal, self._cell, failed)
            self._progress = Progress("planning", len(failed) + 1, 0.0, plan)
            try:
                self._pick(plan)
                self._place(plan)
                return f"placed, on attempt {len(failed) + 1}"
            except Stop as stop:
                failed.append(plan.grasp)
                if stop.outcome not in (Outcome.MISSED, Outcome.DROPPED):
                    raise
                self._back_away(plan)
                if len(failed) == self._options.max_attempts:
                    raise
                seen = self._cell.observe(goal)
                if seen is None and stop.outcome is Outcome.DROPPED:
                    raise Stop(stop.outcome, f"{stop}, and where it fell is not known") from None
                goal = seen or goal

    def _pick(self, plan: PickPlan) -> None:
        self._cell.grip(plan.grasp.opening, plan.grip_force)
        for phase in ("rise", "pre_pick"):
            if phase in plan.moves:
                self._follow(phase, plan.moves[phase])
        self._await_opening(plan)
        self._follow("pick", plan.moves["pick"])
        self._report("grasp")
        self._held_width = plan.grasp.width  # from here on, a cancel may leave it holding
        self._cell.grip(0.0, plan.grip_force)
        width = self._await_fingers()
        # An object that nearly fills the opening leaves the fingers no room to show that they work.
        if width > max(plan.grasp.opening - 2 * _STILL_WIDTH, plan.grasp.width + _WIDTH_TOLERANCE):
            self._held_width = None
            raise Stop(Outcome.GRIPPER_UNAVAILABLE, "the fingers did not close: they are dead or jammed")
        self._check_hold(width, Outcome.MISSED, "the fingers closed on nothing")

    def _place(self, plan: PickPlan) -> None:
        def check_hold(width: float) -> None:
            self._check_hold(width, Outcome.DROPPED, f"the object fell during {self._progress.phase}")

        for phase in CARRYING:
            self._follow(phase, plan.moves[phase], check_hold)
        check_hold(self._await_fingers())  # they are still closing, if it has only just fallen
        self._report("release")
        self._cell.grip(plan.grasp.opening, plan.grip_force)
        self._await_opening(plan)
        self._held_width = None
        self._follow("post_place", plan.moves["post_place"])

    def _back_away(self, plan: PickPlan) -> None:
        """Open, and after a miss retrace the approach, which is known to be free."""
        missed = self._progress.phase == "grasp"
        self._report("recover")
        self._cell.grip(plan.grasp.opening, plan.grip_force)
        self._await_opening(plan)
        if missed:
            approach = plan.moves["pick"]
            self._follow("recover", Move(approach.X_WB, approach.X_WA, approach.duration))

    def _check_hold(self, width: float, outcome: Outcome, message: str) -> None:
        self._held_width = width if width > self._options.empty_width else None
        if self._held_width is None:
            raise Stop(outcome, message)

    def _follow(self, phase: str, move: Move, check_hold: Callable[[float], None] | None = None) -> None:
        self._report(phase)
        lands, reading = phase in _LANDINGS, self._cell.read()
        self.tracker = tracker = Tracker(move, self._cell.period, max_delay=_MAX_DELAY, lands=lands)
        clock, error, marked_at = 0.0, np.inf, reading.time
        while True:
            twist = tracker.step(self._planner.arm.tool_pose(reading.q), reading.time)
            is_under_way = not tracker.at_end and tracker.time > clock + _HEADWAY_TIME
            if is_under_way or _NEAR < tracker.error < error - _HEADWAY:
                clock, error, marked_at = tracker.time, tracker.error, reading.time
            stalled = reading.time - marked_at
            if tracker.at_end and tracker.error < (_EXACT if lands and stalled < _SETTLING else _NEAR):
                return
            if stalled > self._options.blocked_timeout:
                behind = f"{tracker.error * 1000:.0f} mm behind during {phase}"
                raise Stop(
                    Outcome.ARM_BLOCKED, f"the arm stuck {behind}; the servo is {self._cell.servo_status()}"
                )
            reading = self._cell.move(twist)
            if check_hold:
                check_hold(reading.width)

    def _await_opening(self, plan: PickPlan) -> None:
        opening, width = plan.grasp.opening, self._await_fingers()
        if width < opening - _WIDTH_TOLERANCE:
            # A driver may take any narrowing for a grasp and shut, or refuse more than its calibrated stroke.
            self._cell.grip(min(opening, self._planner.gripper.max_opening - _LET_GO), plan.grip_force)
            width = self._await_fingers()
        if width < opening - _WIDTH_TOLERANCE:
            raise Stop(
                Outcome.GRIPPER_UNAVAILABLE,
                f"the gripper opened to {width * 1000:.0f} mm, not to {opening * 1000:.0f} mm",
            )

    def _await_fingers(self) -> float:
        """The width, once it is steady. Drivers call a stall on an object a failure, so only this counts."""
        start = mark = reading = self._cell.read()
        while reading.gripper_busy or reading.time - mark.time < _STILL_TIME:
            reading = self._cell.move(np.zeros(6))
            if abs(reading.width - mark.width) > _STILL_WIDTH:
                mark = reading
            elif (
                reading.time - mark.time > 5 * _STILL_TIME
                and abs(reading.width - start.width) > _WIDTH_TOLERANCE
            ):
                break  # some drivers keep the goal open for as long as they squeeze
            if reading.time - start.time > self._options.gripper_timeout:
                raise Stop(
                    Outcome.GRIPPER_UNAVAILABLE, f"the gripper took over {self._options.gripper_timeout:g} s"
                )
        return reading.width

    def _report(self, phase: str) -> None:
        plan, share = self._progress.plan, 0.0 if phase == "planning" else self._progress.share
        if plan and phase in plan.moves:
            durations = [move.duration for move in plan.moves.values()]
            share = sum(durations[: list(plan.moves).index(phase)]) / sum(durations)
        self._progress = dataclasses.replace(self._progress, phase=phase, share=share)
        self._cell.report(self._progress)
