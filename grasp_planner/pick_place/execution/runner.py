"""Runs a plan's steps through the ports, and checks before and during each that the plan still holds."""

import dataclasses
from collections.abc import Callable, Mapping

import numpy as np

from grasp_planner.errors import GraspPlannerError
from grasp_planner.motion.following.validation import START_TOLERANCE
from grasp_planner.motion.tracker import pose_distance
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.pick_place.execution.ports import Interrupted, Ports
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Follow, Grip, Plan, Release
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes.route import obstruction
from grasp_planner.robot import Arm
from grasp_planner.robot.hands import HandError
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState, World
from grasp_planner.world.edit import HAND, UPDATE, Edit, Key

_ASTRAY = 0.008  # m of the tool from where a motion assumes that it is
_AT_WORK = 0.004  # m of the tool from where the gripper should act, and of an object from where it was
_HEADWAY = 0.005  # rad
_RETRY_WAIT = 0.1  # s
_READY = 0.15  # s before its approach by which a hand must be open, which leaves the arm time to stop


class Diverged(GraspPlannerError):
    """The arm or the world is not as the plan assumes. `outcome` is the goal's, if no other plan is found."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


class _Odometer:
    """How far along a trajectory the arm is. It looks only ahead, since a path may pass a posture twice."""

    def __init__(self, arm: Arm, trajectory: Trajectory) -> None:
        self._arm, self._times, self._row = arm, trajectory.sample_times(), 0
        self._path = trajectory.positions(self._times)

    def time_at(self, q: Array) -> float:
        ahead = self._path[self._row :]
        distances = np.abs(ahead - ahead[0] - self._arm.difference(q, ahead[0])).max(axis=1)
        passed = np.flatnonzero(distances > np.minimum.accumulate(distances) + START_TOLERANCE)
        self._row += int(distances[: passed[0] if len(passed) else None].argmin())
        return float(self._times[self._row])


class Runner:
    """It keeps the world true as the hand grips and lets go. It waits only inside the ports' methods."""

    def __init__(self, planner: PickPlanner, ports: Ports) -> None:
        self._planner, (self._arm, self._hand_port, self._surroundings) = planner, ports
        self._hand = planner.gripper.control(ports.hand, planner.options)
        self._collision = planner.collision
        self._report: Callable[[str, float], None] = lambda phase, share: None
        self.phase = ""

    @property
    def held(self) -> Body | None:
        return self._surroundings.world.held

    def notice_emptied_hand(self) -> None:
        """Someone may have opened the gripper since the last goal."""
        if self.held and self.held.hold and not self._hand.holds(self.held.hold):
            self._surroundings.edit(Edit(clear=frozenset([HAND])))

    def run(self, plan: Plan, report: Callable[[str, float], None]) -> None:
        """`report` gets each phase, and the share of the plan that is done. Raises `Diverged` or `Stop`."""
        self._report, self.phase = report, ""
        grip = next((step for step in plan.steps if isinstance(step, Grip)), None)
        if grip:
            self._hand.start_opening(grip.held.holding, plan.grip_force)
        is_plain_move = len(plan.motions) == len(plan.steps)
        done, q = 0.0, self._arm.read().q
        for step, following in zip(plan.steps, (*plan.steps[1:], None), strict=True):
            if grip and step is plan.steps[0] and not grip.opens_on_the_way:
                self._hand.finish_opening(grip.held.holding, plan.grip_force)
            if isinstance(step, Release):
                self._check_hold(is_last_look=True)
            if isinstance(step, Follow):
                shares = {part.phase: (done + part.start) / plan.duration for part in step.parts}
                is_exact = isinstance(following, Grip | Release) or (following is None and is_plain_move)
                if grip and following is grip:
                    with self._hand.approaching(grip.held.holding, plan.grip_force) as begin:
                        self.move(step, is_exact, grip, shares, begin)
                else:
                    self.move(step, is_exact, None, shares)
                done, q = done + step.trajectory.duration, step.trajectory.end
            else:
                self._enter(step.phase, done / plan.duration)
                self._check_arm(q, _AT_WORK)
                if isinstance(step, Grip):
                    self._grip(step)
                else:
                    self._release(step)

    def back_away(self, plan: Plan) -> None:
        """Open, and after a miss retrace the approach, which is known to be free."""
        assert plan.grasp is not None
        self._hand.start_opening(plan.grasp, plan.grip_force)
        self._hand.finish_opening(plan.grasp, plan.grip_force)
        for step in plan.steps if self.phase == "grasp" else ():
            if isinstance(step, Follow) and step.parts[-1].phase == "pick":
                self.move(step.retraced("recover"))

    def move(
        self,
        step: Follow,
        is_exact: bool = False,
        grip: Grip | None = None,
        shares: Mapping[str, float] = {},
        at_last_part: Callable[[], None] = lambda: None,
    ) -> None:
        """A motion that the servo breaks off, as for a pause, goes on from there until `blocked_timeout`.

        One that ends at `grip` begins its last part only with the hand open and the object where it was.
        The phases in `shares` are reported as it enters them.
        """
        arm, mark, unreported = self._arm, self._arm.read(), dict(shares)

        def pass_through(time: float) -> None:
            for part in step.parts:
                if part.start <= time and part.phase in unreported:
                    self._enter(part.phase, unreported.pop(part.phase))
                    if part.phase == step.parts[-1].phase:
                        at_last_part()

        if grip and self._is_late(grip, step, 0.0):
            self._hand.finish_opening(grip.held.holding, grip.held.holding.grip_force)
        pass_through(0.0)
        self._check_arm(step.trajectory.start, _ASTRAY)
        while True:
            checked, odometer = self._check_path(step, 0.0), _Odometer(self._planner.arm, step.trajectory)
            self._check_object(grip)
            try:
                arm.start(step, is_exact)
                while not arm.advance():
                    if np.abs((reading := arm.read()).q - mark.q).max() > _HEADWAY:
                        mark = reading
                    pass_through(time := odometer.time_at(reading.q))
                    self._check_hold()
                    if self._surroundings.world is not checked:
                        checked = self._check_path(step, time)
                        self._check_object(grip)
                    if grip and time < step.parts[-1].start and self._is_late(grip, step, time):
                        arm.halt()
                        self._hand.finish_opening(grip.held.holding, grip.held.holding.grip_force)
                        mark = arm.read()
                        raise Interrupted("the gripper opened late")
                return pass_through(np.inf)
            except Interrupted as why:
                arm.halt()
                until = arm.read().time + _RETRY_WAIT
                while (reading := arm.read()).time < until:
                    self._hand_port.wait()
                time = odometer.time_at(reading.q)
                self._check_arm(step.trajectory.positions(time), _ASTRAY)
                self._check_path(step, time)
                if reading.time - mark.time > self._planner.options.blocked_timeout:
                    raise Stop(Outcome.ARM_BLOCKED, f"the arm stuck during {self.phase}: {why}") from None
                step = step.resumed(time) if time else step

    def _enter(self, phase: str, share: float) -> None:
        self.phase = phase
        self._report(phase, share)

    def _is_late(self, grip: Grip, step: Follow, time: float) -> bool:
        """Whether the hand might not be open by the approach. With no time to tell, it might not."""
        left = step.parts[-1].start - _READY - time
        return self._hand.time_to_open(grip.held.holding) > max(left, 0.0) or (left <= 0 and not time)

    def _check_arm(self, planned: Array, tolerance: float) -> None:
        arm, q = self._planner.arm, self._arm.read().q
        distance = pose_distance(arm.tool_pose(q), arm.tool_pose(planned))
        turned = np.abs(arm.difference(q, planned)).max() * self._arm.follows_joints
        if distance > tolerance or turned > START_TOLERANCE:
            how_far = f"{distance * 1000:.0f} mm" if distance > tolerance else f"{turned:.2f} rad"
            raise Diverged(Outcome.ARM_BLOCKED, f"the arm is {how_far} from where {self.phase} assumes")

    def _check_path(self, step: Follow, since: float) -> World:
        """Returns the world in which the rest of the path is free."""
        world = self._surroundings.world
        for part in (part for part in step.parts if part.end >= since):
            fingers = self._planner.gripper.posture(part.margins.width)
            self._collision = self._collision.in_world(part.margins.overlay.over(world), fingers)
            if hit := obstruction(step, part, self._collision, since):
                raise Diverged(Outcome.NO_MOTION, f"the world has changed, and during {part.phase} {hit}")
        return world

    def _check_object(self, grip: Grip | None) -> None:
        for body in self._named(grip.held) if grip else ():
            if grip and pose_distance(body.X_WO, grip.held.holding.X_WO_picked) > _AT_WORK:
                raise Diverged(Outcome.NO_MOTION, f"{body.name} has moved")

    def _check_hold(self, is_last_look: bool = False) -> None:
        held = self.held
        if (
            held
            and held.hold
            and (not self._hand.holds(held.hold) if is_last_look else self._hand.has_lost())
        ):
            self._surroundings.edit(Edit(clear=frozenset([HAND])))
            raise Stop(Outcome.DROPPED, f"the object fell during {self.phase}")

    def _named(self, held: Body) -> list[Body]:
        """The world's own copy of an object that is about to be picked."""
        return [b for b in self._surroundings.world.obstacles if held.holding.stays and b.name == held.name]

    def _grip(self, step: Grip) -> None:
        hold, lying = step.held.holding, self._named(step.held)
        # From here on, a cancel may leave it holding.
        self._surroundings.edit(Edit(remove=tuple(map(Key.of, lying)), add=(step.held,)))
        put_back = Edit(clear=frozenset([HAND]), add=tuple(lying))
        try:
            width = self._hand.grip(hold, hold.grip_force)
        except HandError:
            self._surroundings.edit(put_back)
            raise
        if width is None:
            self._surroundings.edit(put_back)
            raise Stop(Outcome.MISSED, self._planner.gripper.words_for_miss)
        self._surroundings.edit(
            Edit(add=(dataclasses.replace(step.held, hold=dataclasses.replace(hold, width=width)),))
        )

    def _release(self, step: Release) -> None:
        if (held := self.held) is None:
            raise Stop(Outcome.DROPPED, "the held object was removed from the world")
        self._hand.start_opening(held.holding, held.holding.grip_force)
        left = (Body(held.name, held.shape, step.X_WO, BodyState.FREE, UPDATE),) if held.holding.stays else ()
        let_go = Edit(clear=frozenset([HAND]), add=left)
        try:
            self._hand.finish_opening(held.holding, held.holding.grip_force)
        except Stop as stop:
            if stop.outcome is Outcome.CANCELED:  # the fingers go on opening
                self._surroundings.edit(let_go)
            raise
        self._surroundings.edit(let_go)
