"""Runs one plan's steps through the ports."""

import contextlib
from collections.abc import Callable

from grasp_planner.motion.move import pose_distance
from grasp_planner.pick_place.execution.holding import Holding
from grasp_planner.pick_place.execution.motion import Diverged, Mover, Pause
from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Follow, Grip, Plan, Release, Site, Step
from grasp_planner.pick_place.planner import PickPlanner

_AT_WORK = 0.004  # m of the tool from where the gripper should act, and of an object from where it was
_READY = 0.15  # s before its approach by which a hand must be open, which leaves the arm time to stop

Report = Callable[[str, float, Site], None]
"""Gets each phase, the share of the plan that is done, and where in the goal that is."""


class Runner:
    """`row` is that of the step which is under way, or which failed."""

    def __init__(
        self, planner: PickPlanner, ports: Ports, holding: Holding, plan: Plan, report: Report
    ) -> None:
        self._planner, self._ports, self._holding, self._mover = (
            planner,
            ports,
            holding,
            Mover(planner, ports),
        )
        self.plan, self._report = plan, report
        self.row, self._phase, self._elapsed = 0, "", 0.0

    @property
    def done(self) -> tuple[Step, ...]:
        return self.plan.steps[: self.row]

    def run(self) -> None:
        """Raises `Diverged`, `Stop` or `HandError`."""
        q, site = self._ports.arm.read().q, Site.TRANSFER
        for row, step in enumerate(self.plan.steps):
            self.row = row
            if isinstance(step, Follow):
                self._follow(step)
                q, site = step.trajectory.end, step.parts[-1].site
                self._elapsed += step.trajectory.duration
                continue
            if isinstance(step, Release):
                self._holding.check(self._phase, is_last_look=True)
            self._enter(step.phase, 0.0, Site.PLACE if isinstance(step, Release) else site)
            self._mover.check_arm(q, _AT_WORK, step.phase)
            if isinstance(step, Release):
                self._holding.release(step)
            elif not self._holding.grip(step) and step.grasp.contacts:
                raise Stop(Outcome.MISSED, self._planner.gripper.words_for_miss)

    def back_away(self) -> None:
        """After a miss or a drop: open, and after a miss retrace the approach, which is known to be free."""
        grip = [step for step in self.plan.steps[: self.row + 1] if isinstance(step, Grip)][-1]
        self._holding.control.start_opening(grip.grasp, grip.force)
        self._holding.control.finish_opening(grip.grasp, grip.force)
        if self.plan.steps[self.row] is grip and self.done and isinstance(approach := self.done[-1], Follow):
            self._mover.run(approach.retraced("recover"), False, lambda step, time: None)

    def _follow(self, step: Follow) -> None:
        """An approach to a grip begins only with the hand open and the object where it was."""
        following = next(iter(self.plan.steps[self.row + 1 :]), None)
        grip, control = following if isinstance(following, Grip) else None, self._holding.control
        is_plain_move = len(self.plan.motions) == len(self.plan.steps)
        is_exact = isinstance(following, Grip | Release) or (following is None and is_plain_move)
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
            self._check_object(grip)
            return None

        def open_hand() -> None:
            assert grip is not None
            control.finish_opening(grip.grasp, grip.force)

        with approaching as begin_approach:
            if grip and len(step.parts) == 1:
                open_hand()
            self._mover.run(step, is_exact, watch)
            pass_through(0)

    def _prepare_hand(self) -> None:
        """As the arm sets out for a grip, the hand begins to open."""
        ahead = next((step for step in self.plan.steps[self.row :] if not isinstance(step, Follow)), None)
        last = self.done[-1] if self.done else None
        # After a release, the first motion is the retreat, for which the hand stays as it is.
        is_setting_out = last is None or (len(self.done) > 1 and isinstance(self.done[-2], Release))
        if isinstance(ahead, Grip) and is_setting_out:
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
        if grip is None or not (hold := grip.held.holding).stays:
            return
        if (world := self._ports.surroundings.world) is not self.plan.start.world:
            for body in (body for body in world.obstacles if body.name == grip.held.name):
                if pose_distance(body.X_WO, hold.X_WO_picked) > _AT_WORK:
                    raise Diverged(Outcome.NO_MOTION, f"{body.name} has moved")
