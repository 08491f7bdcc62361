"""The stream of commands to a controller: where it starts, how it goes on after missed steps, and its end."""

import math
from collections.abc import Callable

from grasp_planner.motion.options import ServoOptions
from grasp_planner.motion.servo.feedback import JointFeedback
from grasp_planner.motion.servo.guard import CommandGuard
from grasp_planner.motion.servo.output import JointCommand
from grasp_planner.motion.servo.reference import Reference
from grasp_planner.motion.solver import braking
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

REST_TIME = 0.1  # s for which the command to stay at rest is repeated, before silence
_LONGEST_STEP = 0.025  # s, or two periods if that is more: lost time is not made up with a jump
_WAKING = 0.05  # s after a stall, in which what arrived meanwhile is heard before anything is sent
_DOUBTING = 0.5  # s, on top of a stop's own time, to wait for the watchdog or for queued joint states
_STEADY = 0.1  # s for which an arm must have been still, before position commands start from there


class Stream:
    """Before each `send`, call `start` if it was silent, and else `go_on`.

    If the guard then has a `violation`, send nothing.
    Set `watchdog_stopped` when the watchdog has brought the arm to rest while steps were missed.
    """

    def __init__(self, arm: Arm, options: ServoOptions, feedback: JointFeedback) -> None:
        self._arm, self._options, self._feedback = arm, options, feedback
        self.reference, self.guard = Reference(arm, options), CommandGuard(arm, options)
        self.period, self._is_velocity = 1 / options.rate, options.output == "velocity"
        self.longest_step = max(_LONGEST_STEP, 2 * self.period)
        self._rest_time = max(REST_TIME, 3 * self.period)
        self.silent_from = self._reconciled = self._woke = -math.inf
        self.velocity_before, self.watchdog_stopped = self.guard.velocity, False
        self.last_step = self.period

    def keep_up(self, now: float) -> None:
        """Do not fall silent yet."""
        self.silent_from = now + self._rest_time

    def may_start(self, now: float) -> bool:
        """Not while a first command could be a step to where the arm is not."""
        feedback = self._feedback
        if not self.reference.would_move_to(feedback.positions, feedback.measured_at):
            return self.reference.has_started
        return self._is_velocity or now - feedback.shifted_at >= _STEADY

    def start(self, now: float) -> None:
        """Begin at rest, after a silence."""
        self.reference.resume(self._feedback.positions, self._feedback.measured_at, now)
        self._reconciled, self.watchdog_stopped = self._feedback.complete_at, False
        self._restart_guard(0.0, now)

    def move_to_measured(self, now: float) -> None:
        """At rest, once a jump in the joint states has been believed."""
        self.reference.start(self._feedback.positions, now)
        self._restart_guard(0.0, now)

    def go_on(
        self, now: float, elapsed: float, dt: float, stop_time: Callable[[Array, Array], float]
    ) -> float:
        """Bring the reference up to date. Returns how much longer than planned the arm has coasted."""
        feedback, reference = self._feedback, self.reference
        coasted = reference.correct_for(dt) if self._is_velocity else 0.0
        if reference.is_moving and elapsed > self.longest_step:
            # From the velocity that the arm now has, since any other would be a jolt.
            if self._is_velocity and (self.watchdog_stopped or not self._has_coasted(now - elapsed)):
                reference.start(feedback.positions, now)
            else:
                coasted += reference.catch_up(elapsed - self.period, stop_time(reference.q, reference.v), now)
            self._restart_guard(elapsed, now)
        elif reference.has_started and feedback.complete_at > self._reconciled:
            reference.reconcile(feedback.positions, feedback.measured_at)
        self._reconciled, self.watchdog_stopped = feedback.complete_at, False
        return coasted

    def send(self, wanted: Array, dt: float, now: float) -> JointCommand:
        """Pass the velocity `wanted` through the guard, and record the command that comes out."""
        guard, reference, self.velocity_before = self.guard, self.reference, self.guard.velocity
        guard.step(reference.q, wanted, dt)
        self.last_step = dt
        reference.advance(guard.position, guard.velocity, dt, now)
        if reference.is_moving:
            self.keep_up(now)
        return JointCommand(guard.position, guard.velocity, self.period)

    def is_waking(self, now: float, last_step: float, has_watchdog: bool) -> bool:
        """After a stall: whether it is still unknown what velocity the controller holds."""
        if not (self._is_velocity and self.reference.is_moving):
            return False
        if self._woke <= last_step:
            self._woke = now
        patience = _WAKING
        if not self.watchdog_stopped and (has_watchdog or not self._has_coasted(last_step)):
            patience = _DOUBTING + braking.least_stop_time(self.reference.v, self._arm.limits.acceleration)
        return now - self._woke < patience

    def _has_coasted(self, since: float) -> bool:
        return self.reference.has_coasted(self._feedback.positions, self._feedback.complete_at - since)

    def _restart_guard(self, gap: float, now: float) -> None:
        if not self.guard.restart(self.reference.q, self.reference.v, self._feedback.positions, gap):
            self.reference, self.silent_from = Reference(self._arm, self._options), now
