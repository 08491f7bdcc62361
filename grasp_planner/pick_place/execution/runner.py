"""Runs one plan's steps through the ports."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable

import numpy as np

from grasp_planner import spatial
from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.motion.following.execution import Ending
from grasp_planner.motion.move import pose_distance
from grasp_planner.motion.touch.contact import ContactPolicy
from grasp_planner.pick_place.execution.compliant import drag
from grasp_planner.pick_place.execution.holding import EMPTY_HAND, Holding
from grasp_planner.pick_place.execution.inserting import insert
from grasp_planner.pick_place.execution.motion import Diverged, Mover, Pause
from grasp_planner.pick_place.execution.ports import MotionEnd, Ports
from grasp_planner.pick_place.execution.turns import Turns
from grasp_planner.pick_place.execution.weighing import Weighing
from grasp_planner.pick_place.goal import Pick
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import (
    Drag,
    Follow,
    Grip,
    Guard,
    Insertion,
    Part,
    Plan,
    Release,
    Site,
    Step,
)
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.robot import Arm
from grasp_planner.world.finger_grip import Posture
from grasp_planner.world.placed import with_free_names

_AT_WORK = 0.004  # m of the tool from where the gripper should act, and of an object from where it was
_PUT_BACK_FORCE = 10.0  # N with which an object that is put back may be pressed down
_LEAST_RELEASE = 0.003  # m by which a jaw opens, where there is no room for more
_LOST_TURN = "the world no longer has this arm's reservation"
_READY = 0.15  # s before its approach by which a hand must be open, which leaves the arm time to stop

Report = Callable[[str, float, Site], None]
"""Gets each phase, the share of the plan that is done, and where in the goal that is."""


class Runner:
    """`row` is that of the step which is under way, or which failed. `grip_limit` is in N on each pad."""

    def __init__(
        self,
        planner: PickPlanner,
        ports: Ports,
        holding: Holding,
        plan: Plan,
        grip_limit: float,
        report: Report,
    ) -> None:
        self._planner, self._ports, self._holding = planner, ports, holding
        self.plan, self._grip_limit, self._report = plan, grip_limit, report
        self._mover, self._turns = Mover(planner, ports), Turns(planner, ports)
        self.row, self._phase, self._elapsed = 0, "", 0.0
        self.weighing: Weighing | None = None
        self.is_felt = False
        """Whether a touch has shown where the arm is, since its last free motion."""
        self._grazed: tuple[str, ...] = ()  # what was just released, which the fingers must slide off
        self._q_planned, self._world_at_stage = ports.arm.read().q, plan.start.world

    @property
    def done(self) -> tuple[Step, ...]:
        return self.plan.steps[: self.row]

    def run(self, at_stage: Callable[[Pick], None] = lambda goal: None) -> None:
        """Raises `Diverged`, `Stop` or `HandError`.

        `at_stage` gets the goal that is left, after a set-down or a push.
        """
        site = Site.TRANSFER
        self._turns.reserve(self.plan.motions, self.plan.end_positions)
        for row, step in enumerate(self.plan.steps):
            self.row = row
            if row in self.plan.stages:
                at_stage(self.plan.stages[row])
                self._world_at_stage = self._ports.surroundings.world
            if isinstance(step, Follow):
                self._move(step)
                self._q_planned, site = step.trajectory.end, step.parts[-1].site
                self._elapsed += step.trajectory.duration
            elif isinstance(step, Release):
                self._release(step)
            else:
                self._enter(step.phase, 0.0, site)
                self._grip(step)

    def back_away(self) -> None:
        """After a miss or a drop: open, and after a miss retrace the approach, which is known to be free."""
        grip = self.last_grip
        self._holding.control.start_opening(grip.grasp, grip.force)
        self._holding.control.finish_opening(grip.grasp, grip.force)
        if self.plan.steps[self.row] is grip and self.done and isinstance(approach := self.done[-1], Follow):
            self._recover(self._from_here(approach.retraced("recover")), is_exact=False)

    def put_back(self) -> None:
        """During a lift: lower the object to where it lay, release it, and retrace the approach."""
        grip, lift, held = self.last_grip, self.plan.steps[self.row], self._holding.held
        assert isinstance(lift, Follow)
        back = lift.rewound(lift.trajectory.nearest_time(self._ports.arm.read().q), "recover")
        weight = held.holding.mass * -GRAVITY[2] if held else 0.0
        contact = ContactPolicy(max_force=math.inf, stop_at=weight + _PUT_BACK_FORCE)
        self._recover(dataclasses.replace(back, contact=contact), is_exact=True)
        self._let_go(grip)
        self.row = self.plan.steps.index(grip)
        self.back_away()

    @property
    def last_grip(self) -> Grip:
        return [step for step in self.plan.steps[: self.row + 1] if isinstance(step, Grip)][-1]

    def _recover(self, step: Follow, is_exact: bool) -> None:
        self._turns.reserve([step])
        self._wait_for(step)
        self._mover.run(step, is_exact, lambda step, time: None)

    def _wait_for(self, step: Follow) -> None:
        def while_waiting() -> None:
            self._enter("waiting", 0.0, Site.TRANSFER)
            self._holding.check(self._phase)

        if not self._turns.wait_for(step, while_waiting):
            raise Diverged(Outcome.WORLD_UNAVAILABLE, _LOST_TURN)

    def _grip(self, step: Grip) -> None:
        self._mover.check_arm(self._q_planned, _AT_WORK, step.phase)
        carry = itertools.takewhile(lambda each: isinstance(each, Follow), self.plan.steps[self.row + 1 :])
        needs = [each.required_force for each in carry if isinstance(each, Follow)]
        if needs:
            self._ports.arm.start_weighing()
        if not self._holding.grip(step) and step.grasp.contacts:
            raise Stop(Outcome.MISSED, self._planner.gripper.words_for_miss)
        if needs and (force := self._jamming_force()):
            self._let_go(step)
            raise Stop(Outcome.MISSED, f"closing jammed the object against something, with {force:.0f} N")
        given = self._ports.arm, self._planner.arm, self._holding
        self.weighing = Weighing(*given, step, max(needs), self._grip_limit) if needs else None

    def _jamming_force(self) -> float:
        """N on a hand that has closed among loose things, if that is too much to lift against. Else 0."""
        brush_force, wrench = self._planner.options.brush_force, self._ports.arm.read().wrench
        force = float(np.linalg.norm(wrench[:3])) if brush_force and wrench is not None else 0.0
        return force if force > brush_force + self._planner.gripper.pressing_force else 0.0

    def _let_go(self, grip: Grip) -> None:
        """Of an object that is where it lay."""
        effect = dataclasses.replace(EMPTY_HAND, add=grip.taken)
        self._holding.release(Release(None, grip.grasp.open_posture, None, effect))

    def _release(self, step: Release) -> None:
        self._holding.check(self._phase, is_last_look=True)
        self._enter(step.phase, 0.0, Site.TRANSFER if step.X_WO is None else Site.PLACE)
        if self.is_felt:
            X_WA, X_WB = map(self._planner.arm.tool_pose, (self._q_planned, self._ports.arm.read().q))
            step = step.moved(X_WB @ spatial.invert(X_WA))
            step = dataclasses.replace(step, opening=self._widest_opening(step))
        elif self.done:
            self._holding.check_unmoved()
            try:
                self._mover.check_arm(self._q_planned, _AT_WORK, step.phase)
            except Diverged as why:
                raise Diverged(Outcome.NOT_SEATED, str(why)) from None
        step = dataclasses.replace(step, effect=with_free_names(step.effect, self._ports.surroundings.world))
        self._holding.release(step)
        self._grazed = tuple(body.name for body in step.effect.add)

    def _widest_opening(self, step: Release) -> Posture:
        """A touch may have come lower than was planned, between walls."""
        if not isinstance(before := self.done[-1], Follow):
            return step.opening
        closed = self._ports.hand.read().posture
        least = self._planner.gripper.loosened(closed, step.opening, _LEAST_RELEASE)
        openings = list(np.linspace(step.opening, least, 5))
        return self._mover.widest_opening(before.margins.overlay, closed, openings)

    def _move(self, step: Follow) -> None:
        arm, how, kinematics = self._ports.arm, step.by_touch, self._planner.arm
        self._wait_for(step)
        if isinstance(how, Insertion | Drag):
            self._enter(step.phase, 0.0, step.parts[0].site)
            if isinstance(how, Insertion):
                insert(arm, kinematics, step, how)
            else:
                drag(arm, kinematics, step, how)
        else:
            motion, self._grazed = _past(how.motion if how else step, self._grazed), ()
            end = self._follow(self._from_here(motion) if self.is_felt else motion)
            if how and how.must_touch and end.ending is not Ending.TOUCHED:
                self._holding.check(self._phase, is_last_look=True)
                raise Stop(
                    Outcome.NOT_SEATED,
                    f"nothing was touched during {step.phase}, {_overrun(kinematics, step, how)}",
                )
        self.is_felt = how is not None
        if step.effect.add:
            self._ports.surroundings.edit(step.effect)
        if self.weighing:
            if step is self.plan.steps[-1]:
                self.weighing.settle(self._ports.hand.wait)
            self.weighing.declare()

    def _from_here(self, step: Follow) -> Follow:
        start = step.trajectory.start
        return step.rejoined(start + self._planner.arm.difference(self._ports.arm.read().q, start))

    def _follow(self, step: Follow) -> MotionEnd:
        """An approach to a grip begins only with the hand open and the object where it was."""
        following = next(iter(self.plan.steps[self.row + 1 :]), None)
        grip, control = following if isinstance(following, Grip) else None, self._holding.control
        is_plain_move = len(self.plan.motions) == len(self.plan.steps)
        is_felt_next = isinstance(following, Follow) and following.by_touch is not None
        is_exact = (
            isinstance(following, Grip | Release) or is_felt_next or (following is None and is_plain_move)
        )
        self._prepare_hand()
        approaching = (
            control.approaching(grip.grasp, grip.force) if grip else contextlib.nullcontext(lambda: None)
        )
        entered = 0

        def pass_through(parts_left: int) -> None:
            nonlocal entered
            for part in step.parts[entered : len(step.parts) - parts_left]:
                entered += 1
                self._enter(part.phase, part.start, part.site)
                if part is step.parts[-1]:
                    begin_approach()

        def watch(rest: Follow, time: float) -> Pause | None:
            if grip and entered < len(step.parts) and self._is_late(grip, rest, time):
                return open_hand
            pass_through(sum(part.start > time for part in rest.parts))
            self._holding.check(self._phase)
            if self._holding.held and control.is_slipping():  # so that it falls near where it lay, if at all
                return lambda: self._holding.check(self._phase, is_last_look=True)
            self._check_object(grip)
            if not self._turns.note(self._mover.progress):
                raise Diverged(Outcome.WORLD_UNAVAILABLE, _LOST_TURN)
            return self.weighing.watch() if self.weighing else None

        def open_hand() -> None:
            assert grip is not None
            control.finish_opening(grip.grasp, grip.force)

        with approaching as begin_approach:
            if grip and len(step.parts) == 1:
                open_hand()
            try:
                end = self._mover.run(step, is_exact, watch)
            except Stop as stop:
                if stop.outcome is Outcome.CONTACT:  # the loss of a load feels like one
                    self._holding.check(self._phase, is_last_look=True)
                raise
            pass_through(0)
        return end

    def _prepare_hand(self) -> None:
        """As the arm sets out for a grip, the hand begins to open."""
        ahead = next((step for step in self.plan.steps[self.row :] if not isinstance(step, Follow)), None)
        if isinstance(ahead, Grip) and self.row in (0, *self.plan.stages):
            self._holding.control.start_opening(ahead.grasp, ahead.force)
            if not ahead.opens_on_the_way:
                self._holding.control.finish_opening(ahead.grasp, ahead.force)

    def _is_late(self, grip: Grip, step: Follow, time: float) -> bool:
        """Whether the hand might not be open by the approach."""
        return self._holding.control.time_to_open(grip.grasp) > max(step.parts[-1].start - _READY - time, 0.0)

    def _enter(self, phase: str, time: float, site: Site) -> None:
        if phase != self._phase:
            self._phase = phase
            self._report(phase, (self._elapsed + time) / (self.plan.duration or 1.0), site)

    def _check_object(self, grip: Grip | None) -> None:
        world = self._ports.surroundings.world
        if grip is None or not grip.held.holding.stays or world is self._world_at_stage:
            return
        before, now = (
            [b for b in w.obstacles if b.name == grip.held.name] for w in (self._world_at_stage, world)
        )
        if any(pose_distance(a.X_WO, b.X_WO) > _AT_WORK for a, b in zip(before, now, strict=False)):
            raise Diverged(Outcome.NO_MOTION, f"{grip.held.name} has moved")


def _past(step: Follow, names: tuple[str, ...]) -> Follow:
    """The motion, with those bodies left out of its checks."""

    def hiding(part: Part) -> Part:
        overlay = part.margins.overlay._replace(hidden=part.margins.overlay.hidden + names)
        return part._replace(margins=part.margins._replace(overlay=overlay))

    return dataclasses.replace(step, parts=tuple(map(hiding, step.parts))) if names else step


def _overrun(arm: Arm, step: Follow, guard: Guard) -> str:
    past = pose_distance(arm.tool_pose(step.trajectory.end), arm.tool_pose(guard.motion.trajectory.end))
    return f"up to {past * 1000:.0f} mm past the pose" if past > 1e-3 else "up to the pose"
